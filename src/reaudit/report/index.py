"""reports/index.html: every month, and the findings that are open."""

from typing import Any
from urllib.parse import quote

from reaudit.report.page import document, render


def render_index(summaries: list[dict[str, Any]], problems: dict[str, str]) -> str:
    """`summaries` run oldest first. `problems` says why a snapshot has no current report."""
    title = summaries[-1]["title"] if summaries else "Fairness audits"
    body = render(
        "index",
        title=title,
        summaries=summaries,
        problems=problems,
        link=lambda snapshot: f"./{quote(snapshot, safe='')}/report.html",
    )
    return document(f"{title}: all snapshots", body)
