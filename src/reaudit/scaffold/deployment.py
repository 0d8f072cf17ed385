"""Writes the prefect.yaml from which `prefect deploy` puts a project on a work pool."""

from pathlib import Path

import yaml

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.records.storage import write_atomically
from reaudit.settings.operation import Schedule

HEADING = """\
# Written by `reaudit deployment`, and yours to edit. Apply it with `prefect deploy --all`.
# The pull step must leave the worker in the project's folder.
# Keep parameters.name: your automations match on it.
"""


def write_deployment(project: Project, schedule: Schedule, pool: str, target: Path) -> None:
    deployment = {
        "name": project.label,
        "entrypoint": "reaudit.flows.flow.audit_flow",
        "parameters": {"root": ".", "name": project.label},
        "work_pool": {"name": pool},
        "schedules": [{"cron": schedule.cron, "timezone": schedule.timezone}],
    }
    folder = {"prefect.deployments.steps.set_working_directory": {"directory": str(project.root)}}
    content = {"name": project.label, "pull": [folder], "deployments": [deployment]}
    text = HEADING + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
    if target.exists() and target.read_bytes() != text.encode():
        raise InputError(
            f"{target} exists, with other content. Remove it, or write another file with --out."
        )
    write_atomically(target, text)
