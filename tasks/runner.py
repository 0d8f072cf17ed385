"""Runs one stage, so that its output is whole, current and made from unchanged inputs."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

from reaudit.base.environment import with_room_for_frames
from reaudit.base.errors import OUT_OF_MEMORY, InputError
from reaudit.base.project import Project
from reaudit.base.workers import Workers
from reaudit.records.backlog import Backlog
from reaudit.records.code import installed_code, loaded_code
from reaudit.records.hashing import digest, files_in, sha256_of
from reaudit.records.plan import Plan
from reaudit.records.publishing import recover
from reaudit.records.purging import MADE_FROM, made_from
from reaudit.records.run_cache import drop_empty_runs
from reaudit.records.storage import locked
from reaudit.settings.params import Params
from reaudit.settings.stages import STAGE_PARAMS, restricted
from reaudit.tasks import overview, publish, select
from reaudit.tasks.stage import Stage

BAD_INPUT = 2
VERDICT = "verdict"
"""Not a stage of the graph. It has no output, and only prints."""


def run_stage(project: Project, name: str, item: str = "") -> None:
    # A stage outlives a killed `dvc`. The next run's select waits here for any such orphan.
    with locked(
        project.state / "stages.lock",
        shared=name != "select",
        on_wait=lambda: print("  waiting for a stage of another run to end", flush=True),
    ):
        try:
            if name == "select":
                _select(project)
            elif name == "publish":
                publish.run(project)
            elif name == VERDICT:
                _say_verdict(project)
            else:
                _compute(project, name, item)
        except Exception:
            publish.report_failure(project, os.environ.get(select.SNAPSHOT_VARIABLE), name)
            raise


@with_room_for_frames
def main(arguments: list[str]) -> int:
    if not 1 <= len(arguments) <= 2:
        print("usage: python -m reaudit.tasks STAGE [METHOD]", file=sys.stderr)
        return BAD_INPUT
    try:
        run_stage(Project.find(), *arguments)
    except (InputError, OSError) as error:
        print(f"reaudit: {error}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print(f"reaudit: {OUT_OF_MEMORY}", file=sys.stderr)
        return BAD_INPUT
    return 0


def _select(project: Project) -> None:
    shutil.rmtree(project.work / ".partial", ignore_errors=True)
    drop_empty_runs(project.root / ".dvc/cache/runs")
    backlog = Backlog(project)
    if not select.is_experiment():
        with locked(project.state / "reports.lock"):
            recover(backlog.archive)
            # Should this run be killed, the index already says what it has not audited.
            if backlog.waiting():
                overview.write_index(backlog)
    with _output(project, "select") as out:
        select.run(project, out)


def _compute(project: Project, name: str, item: str) -> None:
    keys = STAGE_PARAMS.get(item or name)
    if keys is None:
        raise InputError(f"reaudit has no stage named {item or name!r}.")
    selected = project.work / "select"
    before = _state_of(selected)
    plan = Plan.read(selected)
    if loaded_code() != plan.code:
        raise InputError("reaudit has changed since this run began. Run it again.")
    params = Params.model_validate(plan.params)
    device = params.compute.device if "compute.device" in keys else "cpu"
    with _output(project, name, item) as out, closing(_workers(plan, device)) as workers:
        stage = Stage(project, item, restricted(params, keys), out, workers)
        import_module(f"reaudit.tasks.{name}").run(stage)
        # DVC hashes inputs after a stage ends, and would file this result under the new ones.
        if _state_of(selected) != before or installed_code() != plan.code:
            raise InputError(f"The inputs of {name} changed while it ran. Run it again.")
        selection = stage.selection()
        champion = selection.champion if name == "measure" else None
        if champion and sha256_of(project.root / champion.path) != champion.sha256:
            raise InputError(f"{champion.path} changed during the audit. Run it again.")
        (out / MADE_FROM).write_text(made_from(selection), encoding="utf-8")


def _say_verdict(project: Project) -> None:
    plan = Plan.read(project.work / "select")
    params = Params.model_validate(plan.params)
    # With no models, the report itself follows at once.
    if params.models.enabled:
        import_module("reaudit.tasks.verdict").say(Stage(project, "", params, Path(), Workers()))


def _workers(plan: Plan, device: str) -> Workers:
    if plan.scheduler is None:
        return Workers(device)
    from reaudit.tasks.cluster import Cluster

    return Cluster(device, plan.scheduler)


def _state_of(folder: Path) -> str:
    return digest([(p.name, p.stat().st_ino, p.stat().st_mtime_ns) for p in files_in(folder)])


@contextmanager
def _output(project: Project, *parts: str) -> Iterator[Path]:
    """A scratch folder that becomes data/work/<parts> if the block ends well."""
    draft = project.work / ".partial" / "-".join([*parts, str(os.getpid())])
    target = project.work.joinpath(*parts)
    draft.mkdir(parents=True)
    try:
        yield draft
        shutil.rmtree(target, ignore_errors=True)
        target.parent.mkdir(exist_ok=True)
        draft.rename(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
