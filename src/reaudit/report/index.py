"""The index of a project's audits, and the same page across several projects."""

import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from markupsafe import Markup, escape

from reaudit.records.restatements import Breach, Restatement
from reaudit.report.page import document, render
from reaudit.report.response_words import response_status
from reaudit.report.sketches import sparkline
from reaudit.report.words import about, listed, setting_changes, who

_GRAVITY = ["action", "warning", "inconclusive", "not_assessable", "accepted", "cleared"]


@dataclass(frozen=True)
class Overview:
    summaries: list[dict[str, Any]]
    """Oldest first."""
    revisions: dict[str, list[int]]
    """Each snapshot's earlier ones."""
    problems: dict[str, str]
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
        return bool(self.summaries) and not (self.problems or self.unseen)

    @property
    def verdict(self) -> str:
        if any(finding.get("response") != "accepted" for finding in self.open_findings):
            return "action"
        if self.unseen:
            return "inconclusive"
        return str(self.summaries[-1]["verdict"]) if self.summaries else "not_assessable"

    @property
    def findings(self) -> list[dict[str, Any]]:
        """The open ones with their age in audits, less those that fold under another."""
        names = [summary["snapshot"] for summary in self.summaries]
        return [
            finding | {"age": len(names) - names.index(since) if since in names else None}
            for finding in unfolded(self.open_findings)
            if (since := finding["open_since"])
        ]


def finding_key(finding: dict[str, Any]) -> tuple[str, ...]:
    return tuple(finding[name] for name in ("subject", "attribute", "group", "metric", "stratum"))


def unfolded(findings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    within = {finding_key(child) for finding in findings for child in finding.get("within", [])}
    return [finding for finding in findings if finding_key(finding) not in within]


def render_index(overview: Overview) -> str:
    restated = {month.snapshot: restatement_sentence(month) for month in overview.restated}
    body = _render("index", overview=overview, restated=restated, unfolded=unfolded)
    return document(f"{overview.title}: all snapshots", body)


def render_projects(projects: dict[str, tuple[str, Overview]]) -> str:
    """By the address of its reports folder, each project's name and how it stands."""

    def gravity(address: str) -> tuple[bool, bool, int]:
        overview = projects[address][1]
        return overview.verdict != "action", overview.is_current, _GRAVITY.index(overview.verdict)

    ordered = {address: projects[address] for address in sorted(projects, key=gravity)}
    return document("Fairness audits: all projects", _render("projects", projects=ordered))


def render_signpost(snapshot: str) -> str:
    return document(f"{snapshot}: earlier revisions", render("signpost", snapshot=snapshot))


def restatement_sentence(month: Restatement) -> str:
    changes = [
        f"{words} a breach for {listed(map(_whose, breaches))}"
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
        about=about,
        sparkline=sparkline,
        response_status=response_status,
        with_commands=lambda text: Markup(re.sub("`(.+?)`", r"<code>\1</code>", str(escape(text)))),
    )


def _link(snapshot: str, revision: int | None = None, folder: str = ".") -> str:
    earlier = f"revisions/{revision}/" if revision else ""
    return f"{folder}/{quote(snapshot, safe='')}/{earlier}report.html"


def _whose(breach: Breach) -> str:
    return who(breach, breach["metric"].replace("_", " "))
