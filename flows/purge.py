"""Forgets a snapshot's rows, and keeps its published aggregates."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from reaudit.base.errors import InputError
from reaudit.base.matching import counted
from reaudit.base.project import Project
from reaudit.flows.repository import open_repository
from reaudit.records.archive import Archive
from reaudit.records.inbox import Inbox
from reaudit.records.purging import purge_cache, purge_places, selected_files
from reaudit.records.selection import SourceFile
from reaudit.records.storage import locked


def purge(project: Project, snapshot: str) -> list[str]:
    """Remove a snapshot's rows, and return messages on what was done and what is left to do."""
    with (
        open_repository(project) as repo,
        locked(project.state / "stages.lock"),
        locked(project.state / "verify.lock"),
    ):
        inbox, archive = Inbox(project), Archive(project)
        delivered = inbox.delivery(snapshot).files() if snapshot in inbox.names else []
        audited = [file for r in archive.records(snapshot) for file in r.data.snapshot.files()]
        raw_sha256 = [file.sha256 for file in (*delivered, *audited)]
        raw_sha256 += selected_files(project).get(snapshot, [])
        had_originals = snapshot in [path.name for path in project.unredacted.glob("*")]
        outputs = purge_places(project.root, snapshot)
        cache = Path(repo.cache.local.path).resolve()
        is_own = project.root.resolve() in cache.parents
        cached, spared = purge_cache(cache, snapshot, raw_sha256, is_own=is_own)
        has_remote = bool(repo.config["remote"])
    if not (raw_sha256 or outputs or cached):
        raise InputError(f"This project holds nothing of a snapshot named {snapshot!r}.")
    lines = [f"Removed {outputs} folders from data/ and {cached} files from DVC's cache."]
    if had_originals:
        lines.append(f"That includes data/unredacted/{snapshot}, the originals of a redaction.")
    if spared:
        lines.append(
            f"The cache holds {counted(spared, 'more item')} named {snapshot}, which cannot be "
            "shown to be this project's. To remove all that no project uses, name every project "
            "that shares the cache: dvc gc --workspace --projects DIR"
        )
    if audited:
        lines.append(f"reports/{snapshot} is kept. It holds aggregates only.")
    lines += [f"{file.path} is still there: delete it yourself." for file in delivered]
    if has_remote:
        others = set(inbox.names) - {snapshot}
        commands = _clearing_the_remote(project, delivered, audited, is_last=not others)
        lines.append(
            "DVC's remote holds its rows if you added them to DVC, or pushed with a release before "
            "0.3.0, and `dvc pull` would bring them back. These "
            "commands, run in the project's folder, remove them. The last deletes every file that "
            "the project no longer uses: if other projects share the remote or the cache, add "
            "--projects and their folders, or it deletes their files too."
        )
        lines += [f"    {command}" for command in commands]
    return lines


def _clearing_the_remote(
    project: Project, delivered: list[SourceFile], audited: list[SourceFile], *, is_last: bool
) -> Iterator[str]:
    """The commands that clear the remote. `dvc gc` keeps what a .dvc file or dvc.lock names."""
    paths = sorted({Path(file.path) for file in (*delivered, *audited)})
    yield from (f"rm -r {shlex.quote(file.path)}" for file in delivered)
    for path in paths:
        if (project.root / f"{path}.dvc").exists():
            yield f"dvc remove {shlex.quote(f'{path}.dvc')}"
    for folder in sorted({path.parent for path in paths}):
        if (project.root / f"{folder}.dvc").exists():
            yield f"dvc add {folder}"
    yield "rm -f dvc.lock"
    if not is_last:
        yield "reaudit run --no-prefect"
    yield "dvc push"
    yield "dvc gc --workspace --cloud"
