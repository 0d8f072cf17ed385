"""The Markdown artifact that each run leaves on the Prefect server."""

import re

from prefect.artifacts import create_markdown_artifact

from reaudit.base.project import Project
from reaudit.flows.audit import RunResult
from reaudit.records.archive import Archive

KEY = "reaudit-summary"


def leave_summary(project: Project, name: str, outcome: RunResult) -> None:
    lines = [f"**{_as_text(f'{what}: {why}')}.**" for what, why in outcome.failures.items()]
    for snapshot in reversed(outcome.audited):
        lines.append(f"## {_as_text(snapshot)}")
        lines += map(_as_text, Archive(project).summary(snapshot)["headline"])
        lines.append(_as_text(f"reports/{snapshot}/report.html"))
    if not lines:
        return
    key = "-".join([KEY, *re.findall("[a-z0-9]+", name.lower())])
    create_markdown_artifact("\n\n".join(lines), key=key, description="Audit summary")


def _as_text(text: str) -> str:
    """Escape text, so that group names cannot become Markdown links or HTML."""
    return re.sub(r"([\\`*_\[\]<>!#|&~])", r"\\\1", " ".join(text.split()))
