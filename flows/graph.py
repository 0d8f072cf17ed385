"""Runs dvc.yaml stage by stage, with the same lock file and cache as `dvc repro`.

This uses DVC's internal API. tests/pipeline alternates the two runners to check that they agree.
"""

import re
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, TypeVar

from dvc.dvcfile import Lockfile
from dvc.repo import Repo
from dvc.stage import PipelineStage
from dvc.stage.cache import RunCacheNotFoundError
from dvc.stage.run import cmd_run
from fsspec.implementations.memory import MemoryFileSystem
from networkx import dfs_postorder_nodes

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.flows.repository import as_input_error, open_repository

Result = TypeVar("Result")
_LISTING = re.compile(r"/\.[\w-]{22}\.tmp(\.with_meta)?")
STAGE_COMMAND = re.compile(r"python -m reaudit\.tasks (\w+(?: \w+)?)")


@dataclass(frozen=True)
class Step:
    name: str
    after: list[str]
    arguments: list[str] | None
    """The arguments of a reaudit stage, or None for a stage that the user added to dvc.yaml."""
    run_as_dvc_does: Callable[..., None]
    """Runs the stage's command through DVC. Its `run_env` argument adds environment variables."""


class Graph:
    """A thread-safe view of the DVC graph. Every call to DVC is made on one dedicated thread."""

    def __init__(self, project: Project, repo: Repo, thread: ThreadPoolExecutor) -> None:
        self._project, self._repo, self._thread = project, repo, thread
        self._stages: dict[str, Any] = {}
        self._unrecorded: list[Any] = []

    def steps(self) -> list[Step]:
        """Read the graph afresh. Each step comes after those that it needs."""
        return self._call(self._load)

    def begin(self, name: str) -> Literal["unchanged", "restored", "due"]:
        """Skip or restore a stage if possible. If it is "due", run it and then call `end`."""
        return self._call(self._begin, self._stages[name])

    def end(self, name: str) -> None:
        self._call(self._end, self._stages[name])

    def record(self) -> None:
        """Write dvc.lock, in one step. Until then the run cache holds what has finished."""
        self._call(self._record)

    def changed(self) -> list[str]:
        """The stages that `dvc repro` would run, other than those that always run."""
        with chdir(self._project.root):
            self.steps()
            stages = [s for s in self._stages.values() if s.cmd and not s.always_changed]
            return self._call(lambda: [stage.addressing for stage in stages if stage.changed()])

    def _call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        with as_input_error():
            return self._thread.submit(function, *arguments).result()

    def _load(self) -> list[Step]:
        self._repo._reset()
        _forget_listings()
        graph = self._repo.index.graph
        # As under `dvc repro`: this dvc.yaml and what it needs, not pipelines in other folders.
        needed = (s for own in graph if self._is_ours(own) for s in dfs_postorder_nodes(graph, own))
        self._stages = {stage.addressing: stage for stage in needed}
        if "publish" not in self._stages:
            raise InputError(
                f"DVC finds no publish stage in {self._project.root / 'dvc.yaml'}, so nothing "
                "would be audited. `reaudit refresh` writes that file anew."
            )
        # DVC may replace added files with links, which must not happen while they are read.
        added = [name for name, stage in self._stages.items() if not stage.cmd and not stage.deps]
        return [
            Step(
                name=name,
                after=[*(upstream.addressing for upstream in graph.successors(stage))]
                + (added if name == "select" else []),
                arguments=_arguments(stage.cmd),
                run_as_dvc_does=partial(cmd_run, stage),
            )
            for name, stage in sorted(self._stages.items(), key=lambda item: item[0] not in added)
        ]

    def _is_ours(self, stage: Any) -> bool:
        return bool(stage.path == str(self._project.root / "dvc.yaml"))

    def _begin(self, stage: Any) -> Literal["unchanged", "restored", "due"]:
        if not stage.changed():
            return "unchanged"
        if stage.frozen or not stage.cmd:
            # Such as data/snapshots.dvc: there is nothing to run, only new hashes to note.
            stage.run()
            self._unrecorded.append(stage)
            return "restored"
        stage.remove_outs(ignore_remove=False, force=False)
        try:
            self._repo.stage_cache.restore(stage)
        except RunCacheNotFoundError:
            stage.save_deps()
            return "due"
        self._end(stage)
        return "restored"

    def _end(self, stage: Any) -> None:
        if not stage.always_changed and any(dep.workspace_status() for dep in stage.deps):
            raise InputError(f"An input of {stage.addressing} changed while it ran. Run it again.")
        stage.save()
        stage.commit()
        self._unrecorded.append(stage)

    def _record(self) -> None:
        stages, self._unrecorded = self._unrecorded, []
        ours = [s for s in self._stages.values() if s in stages and self._is_ours(s)]
        for stage in set(stages) - set(ours):
            stage.dump(**({"update_pipeline": False} if isinstance(stage, PipelineStage) else {}))
        if ours:
            lock, draft = self._project.root / "dvc.lock", self._project.root / ".lock.partial"
            draft.unlink(missing_ok=True)
            if lock.exists():
                shutil.copyfile(lock, draft)
            Lockfile(self._repo, str(draft)).dump_stages(ours)
            draft.replace(lock)


def _arguments(command: str | list[str] | None) -> list[str] | None:
    found = STAGE_COMMAND.fullmatch(command.strip()) if isinstance(command, str) else None
    return found[1].split() if found else None


def _forget_listings() -> None:
    """Clear the folder listings that DVC keeps in memory, which would slow a long-lived process."""
    for name in filter(_LISTING.fullmatch, list(MemoryFileSystem.store)):
        del MemoryFileSystem.store[name]


@contextmanager
def open_graph(project: Project) -> Iterator[Graph]:
    """Open the project's DVC graph, waiting until no other run is using it."""
    with open_repository(project) as repo, ThreadPoolExecutor(1, "dvc") as thread:
        yield Graph(project, repo, thread)
