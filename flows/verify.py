"""Recomputes a published audit in a scratch project, from its record and its raw files."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import yaml

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.flows.audit import audit
from reaudit.records.archive import Archive
from reaudit.records.hashing import sha256_of
from reaudit.records.record import Record
from reaudit.records.storage import locked, write_atomically
from reaudit.records.verification import Verification, compare_audits, unpublished_history
from reaudit.scaffold.project import create_project
from reaudit.settings.responses import as_yaml
from reaudit.tasks.select import PINNED_HISTORY


def verify(project: Project, snapshot: str, revision: int | None = None) -> Verification:
    """Neither the project's params nor its cache is used, and nothing in it changes."""
    archive = Archive(project)
    published = archive.locate(snapshot, revision)
    record = archive.record(published)
    assert record is not None
    _check_raw_files(project, record)
    with locked(project.state / "verify.lock"):
        shutil.rmtree(project.scratch, ignore_errors=True)
        project.scratch.mkdir()
        with tempfile.TemporaryDirectory(dir=project.scratch) as folder:
            scratch = create_project(Path(folder), yaml.safe_dump(record.params, sort_keys=False))
            for file in record.data.files():
                (scratch.root / file.path).parent.mkdir(parents=True, exist_ok=True)
                _link(project.root / file.path, scratch.root / file.path)
            scratch.responses.write_text(as_yaml(record.responses), "utf-8")
            history = archive.history_used(published)
            write_atomically(scratch.state / PINNED_HISTORY, history.model_dump_json())
            for failure in audit(scratch, snapshot).failures.values():
                raise InputError(f"{snapshot} could not be recomputed. {failure.detail}")
            found = compare_audits(project.reports / published, scratch.reports / snapshot)
    return replace(found, problems=[*found.problems, *unpublished_history(archive, history)])


def _check_raw_files(project: Project, record: Record) -> None:
    for file in record.data.files():
        path = project.root / file.path
        if Path(file.path).is_absolute() or ".." in Path(file.path).parts:
            raise InputError(f"The record names {file.path}, which is outside the project.")
        remedy = f"Put back the file with SHA-256 {file.sha256}; `dvc pull` may have it."
        if not path.exists():
            raise InputError(f"{file.path} is gone, so the audit cannot be recomputed. {remedy}")
        if sha256_of(path) != file.sha256:
            raise InputError(f"{file.path} is not the file that was audited. {remedy}")


def _link(source: Path, target: Path) -> None:
    """Folders are made anew, since DVC does not follow a link to one."""
    if source.is_dir():
        shutil.copytree(source, target, copy_function=lambda old, new: Path(new).symlink_to(old))
    else:
        target.symlink_to(source)
