"""What a run tells Prefect: a summary artifact, and an event for each new breach."""

import json
import re
from pathlib import Path

from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event
from prefect.settings import get_current_settings

from reaudit.base.project import Project
from reaudit.flows.audit import RunResult
from reaudit.records.archive import Archive
from reaudit.records.hashing import digest
from reaudit.records.storage import write_atomically

BREACH_EVENT = "reaudit.breach.opened"
FINDING_KEYS = ("subject", "attribute", "group", "metric")


def leave_summary(project: Project, outcome: RunResult) -> None:
    lines = [f"**{_as_text(f'{name}: {why}')}.**" for name, why in outcome.failures.items()]
    for name in reversed(outcome.audited):
        lines.append(f"## {_as_text(name)}")
        lines += map(_as_text, Archive(project).summary(name)["headline"])
        lines.append(_as_text(f"reports/{name}/report.html"))
    create_markdown_artifact("\n\n".join(lines), key="reaudit-summary", description="Audit summary")


def announce_breaches(project: Project, outcome: RunResult) -> None:
    """Each breach is announced once, though the newest snapshot is audited again every day."""
    ledger = Path(get_current_settings().home) / "reaudit-announced.json"
    announced = set(json.loads(ledger.read_bytes())) if ledger.exists() else set()
    for name in outcome.audited:
        for breach in Archive(project).summary(name)["new_breaches"]:
            key = digest([project.label, name, *(breach.get(key) for key in FINDING_KEYS)])
            if key not in announced:
                announced.add(key)
                emit_event(
                    BREACH_EVENT,
                    resource={
                        "prefect.resource.id": f"reaudit.project.{project.label}",
                        "prefect.resource.name": project.root.name,
                    },
                    payload={"snapshot": name, **breach},
                )
    write_atomically(ledger, json.dumps(sorted(announced)))


def _as_text(text: str) -> str:
    """Group names must not turn into Markdown links or HTML."""
    return re.sub(r"([\\`*_\[\]<>!#|&~])", r"\\\1", " ".join(text.split()))
