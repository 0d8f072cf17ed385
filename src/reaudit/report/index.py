"""reports/index.html: every month, the findings that are open, and what was restated."""

from typing import Any
from urllib.parse import quote

from reaudit.records.restatements import Breach, Restatement
from reaudit.report.page import document, render
from reaudit.report.words import listed, who


def render_index(
    summaries: list[dict[str, Any]],
    problems: dict[str, str],
    restated: list[Restatement],
    open_findings: list[dict[str, str]] | None,
    withdrawn: list[str],
) -> str:
    """`summaries` run oldest first. `problems` says why a snapshot has no current report."""
    title = summaries[-1]["title"] if summaries else "Fairness audits"
    if open_findings is None:
        open_findings = summaries[-1]["open_findings"] if summaries else []
    body = render(
        "index",
        title=title,
        summaries=summaries,
        problems=problems,
        open_findings=open_findings,
        restated={month.snapshot: restatement_sentence(month) for month in restated},
        unseen=[month.snapshot for month in restated if month.unseen_by],
        withdrawn=withdrawn,
        link=lambda snapshot: f"./{quote(snapshot, safe='')}/report.html",
    )
    return document(f"{title}: all snapshots", body)


def restatement_sentence(month: Restatement) -> str:
    changes = [
        f"{words} a breach for {listed(map(_whose, breaches))}"
        for words, breaches in (("now has", month.gained), ("no longer has", month.lost))
        if breaches
    ]
    sentence = f"{month.snapshot} was restated, and {' and '.join(changes)}."
    if month.unseen_by:
        sentence += (
            f" The report of {month.unseen_by} was made before that; to renew it, "
            f"run: reaudit run {month.unseen_by} --restate"
        )
    return sentence


def _whose(breach: Breach) -> str:
    return who(breach, breach["metric"].replace("_", " "))
