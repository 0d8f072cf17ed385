"""Lets a command read data/work, knowing that it is whole and current."""

from collections.abc import Iterator
from contextlib import contextmanager

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.flows.graph import open_graph
from reaudit.records.backlog import Backlog
from reaudit.records.code import installed_code
from reaudit.records.plan import PLAN, Plan
from reaudit.records.selection import Selection
from reaudit.tasks.select import params_for

UP_TO_MEASURE = ("ingest", "normalize", "represent", "classify", "train_fair", "measure")


@contextmanager
def current_audit(project: Project, stages: tuple[str, ...] = UP_TO_MEASURE) -> Iterator[Selection]:
    """Lock the project, check that data/work is current, and yield the files it was made from."""
    remedy = "Run `reaudit run` or `dvc repro` first."
    selected = project.work / "select"
    with open_graph(project) as graph:
        if not (selected / PLAN).exists():
            raise InputError(f"data/work holds no audit. {remedy}")
        plan = Plan.read(selected)
        selection = Selection.model_validate_json((selected / "snapshot.json").read_bytes())
        name, backlog = selection.snapshot.name, Backlog(project)
        params, inbox = params_for(backlog, name)[0], backlog.inbox
        now = Plan.of(
            params,
            installed_code(),
            plan.responses,
            plan.scopes,
            must_match=plan.responses_must_match,
        )
        if plan.fingerprints != now.fingerprints:
            raise InputError(f"params.yaml or reaudit has changed since the last audit. {remedy}")
        if name in inbox.names and inbox.delivery(name).hashes() != selection.snapshot.hashes():
            raise InputError(f"The files of {name} have changed since its audit. {remedy}")
        if changed := [stage for stage in graph.changed() if stage.split("@")[0] in stages]:
            raise InputError(f"The audit of {name} has not finished {changed[0]}. {remedy}")
        yield selection
