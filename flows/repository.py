"""Opens a project's DVC repository for one run alone, and mends what a killed run left."""

import json
import logging
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.lock import LockError
from dvc.repo import Repo, lock_repo

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.records.run_cache import drop_empty_runs
from reaudit.records.storage import locked
from reaudit.scaffold.project import match_git_setting

WAITING = "Another run is using this project. Waiting for it to end."


@contextmanager
def open_repository(project: Project) -> Iterator[Repo]:
    if not (project.root / "dvc.yaml").is_file() or not (project.root / ".dvc").is_dir():
        raise InputError(f"{project.root} lacks dvc.yaml or .dvc/. Run `reaudit refresh`.")
    logging.getLogger("dvc").setLevel(logging.ERROR)
    with (
        locked(project.state / "run.lock", on_wait=lambda: print(WAITING, flush=True)),
        as_input_error(),
    ):
        match_git_setting(project)
        # DVC needs the folder, and git does not keep empty ones.
        project.snapshots.mkdir(parents=True, exist_ok=True)
        with Repo(str(project.root)) as repo, _alone(project, repo):
            _drop_broken_lock_file(project, repo)
            drop_empty_runs(Path(repo.stage_cache.cache_dir))
            yield repo


@contextmanager
def as_input_error() -> Iterator[None]:
    try:
        yield
    except DvcException as error:
        causes = [str(cause) for cause in (error, error.__cause__) if cause]
        raise InputError(f"DVC stopped: {': '.join(causes)}") from error
    except sqlite3.OperationalError as error:
        raise OSError(f"DVC cannot write its database: {error}. Is the disk full?") from error


@contextmanager
def _alone(project: Project, repo: Repo) -> Iterator[None]:
    """Wait for sole use of the project, including for stages that `dvc repro` runs unlocked."""
    has_waited = False
    while True:
        with ExitStack() as stack:
            if not _is_claimed(project) and _try_lock(stack, repo) and not _is_claimed(project):
                # Whatever is left is a dead run's, and may be cut short or name a reused pid.
                (project.root / ".dvc/tmp/rwlock").unlink(missing_ok=True)
                yield
                return
        if not has_waited:
            print(WAITING, flush=True)
        has_waited = True
        time.sleep(0.5)


def _try_lock(stack: ExitStack, repo: Repo) -> bool:
    try:
        stack.enter_context(lock_repo(repo))
    except LockError:
        return False
    return True


def _is_claimed(project: Project) -> bool:
    path = project.root / ".dvc/tmp/rwlock"
    try:
        written, claims = path.stat().st_mtime, json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return False
    readers = [claim for several in claims.get("read", {}).values() for claim in several]
    pids = {claim["pid"] for claim in (*readers, *claims.get("write", {}).values())}
    return any(_ran_at(pid, written) for pid in pids - {os.getpid()})


def _ran_at(pid: int, moment: float) -> bool:
    """Whether the process that has this pid now is alive, and had it at that moment."""
    try:
        process = psutil.Process(pid)
        # Start times are known only to about a second.
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < moment + 2
    except psutil.Error:
        return False


def _drop_broken_lock_file(project: Project, repo: Repo) -> None:
    """Move an unreadable dvc.lock aside. Finished stages are then restored from the run cache."""
    path = project.root / "dvc.lock"
    try:
        Lockfile(repo, str(path)).load()
    except DvcException:
        if not path.exists():
            raise
        path.replace(project.state / "dvc.lock.broken")
        print("dvc.lock could not be read. It will be written afresh.", flush=True)
