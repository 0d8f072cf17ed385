"""The index of a project's audits, and the same page across several projects."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from markupsafe import Markup, escape

from reaudit.records.restatements import Restatement
from reaudit.report.pages.rendering import document, render
from reaudit.report.sentences.names import label, setting_changes
from reaudit.report.sentences.text import listed

_SERIOUSNESS = ["action", "warning", "inconclusive", "not_assessable", "accepted", "cleared"]


@dataclass(frozen=True)
class Overview:
    summaries: list[dict[str, Any]]
    """Oldest first."""
    revisions: dict[str, list[int]]
    """The numbers of each snapshot's earlier revisions."""
    failures: dict[str, str]
    """Why a snapshot has no current report."""
    restated: list[Restatement]
    open_findings: list[dict[str, Any]]
    withdrawn: list[str]

    @property
    def title(self) -> str:
        return str(self.summaries[-1]["title"]) if self.summaries else "Fairness audits"

    @property
    def unseen(self) -> list[str]:
        """Months that were restated after the latest report was made."""
        return [month.snapshot for month in self.restated if month.unseen_by]

    @property
    def is_current(self) -> bool:
        return bool(self.summaries) and not (self.failures or self.unseen)

    @property
    def verdict(self) -> str:
        if any(finding.get("response") != "accepted" for finding in self.open_findings):
            return "action"
        if self.unseen:
            return "inconclusive"
        return str(self.summaries[-1]["verdict"]) if self.summaries else "not_assessable"

    @property
    def problems(self) -> list[dict[str, Any]]:
        return open_problems(self.summaries[-1], self.open_findings) if self.summaries else []


def finding_key(finding: dict[str, Any]) -> tuple[str, ...]:
    return tuple(finding[name] for name in ("subject", "attribute", "group", "metric", "stratum"))


def open_problems(summary: dict[str, Any], findings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An audit's problems that have one of these open findings, and then each finding they lack.

    Audits before 0.3.0 list no problems, and a restated month can open a finding after an audit.
    """
    keys = set(map(finding_key, findings))
    problems = [
        p for p in summary.get("problems", []) if keys & set(map(finding_key, p["findings"]))
    ]
    covered = [
        *(f for p in problems for f in p["findings"]),
        *(w for f in findings for w in f.get("within", [])),
    ]
    return problems + [f for f in findings if finding_key(f) not in map(finding_key, covered)]


def render_index(overview: Overview) -> str:
    restated = {month.snapshot: restatement_sentence(month) for month in overview.restated}
    body = _render("index", overview=overview, restated=restated, open_problems=open_problems)
    return document(f"{overview.title}: all snapshots", body)


def render_projects(projects: dict[str, tuple[str, Overview]]) -> str:
    """By the address of its reports folder, each project's name and how it stands."""

    def seriousness(address: str) -> tuple[bool, bool, int]:
        overview = projects[address][1]
        return (
            overview.verdict != "action",
            overview.is_current,
            _SERIOUSNESS.index(overview.verdict),
        )

    ordered = {address: projects[address] for address in sorted(projects, key=seriousness)}
    return document("Fairness audits: all projects", _render("projects", projects=ordered))


def restatement_sentence(month: Restatement) -> str:
    changes = [
        f"{words} a breach for {listed(map(label, breaches))}"
        for words, breaches in (("now has", month.gained), ("no longer has", month.lost))
        if breaches
    ]
    sentence = f"{month.snapshot} was restated, and {' and '.join(changes)}."
    if month.settings:
        sentence += f" Its settings were changed too: {setting_changes(month.settings)}."
    if month.unseen_by:
        sentence += (
            f" The report of {month.unseen_by} was made before that; to renew it, "
            f"run: reaudit run {month.unseen_by} --restate"
        )
    return sentence


def _render(template: str, **values: Any) -> Markup:
    return render(
        template,
        **values,
        link=_link,
        sparkline=_sparkline,
        with_commands=lambda text: Markup(re.sub("`(.+?)`", r"<code>\1</code>", str(escape(text)))),
    )


def _link(snapshot: str, revision: int | None = None, folder: str = ".") -> str:
    earlier = f"revisions/{revision}/" if revision else ""
    return f"{folder}/{quote(snapshot, safe='')}/{earlier}report.html"


def _sparkline(values: list[float | None], limit: float | None) -> dict[str, Any] | None:
    """The coordinates of a small trend line. A snapshot with no figure has the value None."""
    known = [(at, value) for at, value in enumerate(values) if value is not None]
    if len(known) < 2:
        return None
    heights = [value for _, value in known] + ([] if limit is None else [limit])
    low, span = min(heights), (max(heights) - min(heights)) or 1
    y = [round(21 - 18 * (height - low) / span, 1) for height in heights]
    x = [round(3 + 66 * at / (len(values) - 1), 1) for at, _ in known]
    return {"points": list(zip(x, y, strict=False)), "limit": None if limit is None else y[-1]}
