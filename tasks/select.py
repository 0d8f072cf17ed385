"""Decides what this run audits: which files, with which params and code, after which history."""

import os
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from reaudit.base.environment import RESTATE_VARIABLE
from reaudit.base.errors import InputError
from reaudit.base.matching import name_key
from reaudit.base.periods import time_order
from reaudit.base.project import Project
from reaudit.records.answered import published_scopes
from reaudit.records.backlog import Backlog
from reaudit.records.code import installed_code
from reaudit.records.history import History
from reaudit.records.inbox import Inbox
from reaudit.records.kept_rules import kept_notice, with_kept_rules
from reaudit.records.plan import Plan
from reaudit.records.purging import note_selection
from reaudit.records.recall import history_for, require_former_names
from reaudit.records.scopes import Scopes
from reaudit.records.selection import Delivery, Selection, SourceFile
from reaudit.records.unit_key import WHERE, UnitKey
from reaudit.scaffold.project import require_current_graph
from reaudit.settings.loading import load_params
from reaudit.settings.params import Params
from reaudit.settings.responses import Response, load_responses

SNAPSHOT_VARIABLE = "REAUDIT_SNAPSHOT"
PINNED = "pinned.json"
"""In the state folder of a scratch project, which recomputes a record."""


class Pinned(BaseModel):
    """What an audit takes from the published ones."""

    history: History
    scopes: Scopes


def run(project: Project, out: Path) -> None:
    require_current_graph(project)
    _provide_joined_folders(project)
    backlog = Backlog(project)
    name = chosen_snapshot(backlog.inbox)
    params, kept = params_for(backlog, name)
    if kept and name in backlog.waiting():
        # Its new files may not fit the old rule, and the error would not say why that is used.
        print(f"  {kept_notice(name, kept)}", flush=True)
    if not os.environ.get(SNAPSHOT_VARIABLE):
        # With two files of one name, it is not plain which snapshot the user means.
        for waiting in backlog.waiting():
            backlog.inbox.delivery(waiting)
    selection = Selection(
        snapshot=backlog.inbox.delivery(name),
        earlier=[backlog.inbox.delivery(other) for other in _window(backlog, name, params)],
        champion=_champion(project, backlog.inbox, params),
        unit_key=_unit_key(backlog).id if params.columns.units else "",
    )
    if is_experiment():
        _require_joined_files(backlog, selection.snapshot)
    note_selection(project, selection)
    is_newest = name == max([*backlog.inbox.names, *backlog.archive.names()], key=time_order)
    responses = _responses(backlog, name, is_newest=is_newest)
    past = _past(backlog, selection.snapshot, params, responses)
    history = _without_small_cells(past.history, params)
    Plan.of(params, installed_code(), responses, past.scopes, must_match=is_newest).write(out)
    for stem, content in {"snapshot": selection, "history": history}.items():
        (out / f"{stem}.json").write_text(content.model_dump_json(indent=1), encoding="utf-8")


def chosen_snapshot(inbox: Inbox) -> str:
    return os.environ.get(SNAPSHOT_VARIABLE) or os.environ.get(RESTATE_VARIABLE) or inbox.newest()


def is_experiment() -> bool:
    return "DVC_EXP_BASELINE_REV" in os.environ


def params_for(backlog: Backlog, name: str) -> tuple[Params, list[str]]:
    """A snapshot's params, and in words what they keep of its published audit's."""
    params = load_params(backlog.project.params)
    if is_experiment() or os.environ.get(RESTATE_VARIABLE) == name:
        return params.at(name), []
    return with_kept_rules(params, name, backlog.archive, backlog.inbox.names)


def _past(
    backlog: Backlog, delivery: Delivery, params: Params, responses: list[Response]
) -> Pinned:
    if (pinned := backlog.project.state / PINNED).exists():
        return Pinned.model_validate_json(pinned.read_bytes())
    history = history_for(
        backlog.archive,
        delivery,
        backlog.inbox.names,
        baseline=params.monitor.baseline,
        afresh=os.environ.get(RESTATE_VARIABLE) == delivery.name,
    )
    require_former_names(backlog.archive, delivery.name, params.columns, history)
    renamed = cache(params.columns.group_name)
    scopes = published_scopes(backlog.archive, delivery.name, responses, renamed)
    return Pinned(history=history, scopes=scopes)


def _without_small_cells(history: History, params: Params) -> History:
    """The history is published with the audit, and older months may still hold small cells."""
    min_people = params.report.suppress_below
    if all(month.suppress_below >= min_people for month in history.months):
        return history
    from reaudit.disclosure.stored import Redactor

    return Redactor(min_people, params).history(history)


def _responses(backlog: Backlog, name: str, *, is_newest: bool) -> list[Response]:
    """Once a later month has come, a published one keeps the responses that it had."""
    is_kept = not is_newest and os.environ.get(RESTATE_VARIABLE) != name
    if is_kept and name in backlog.archive.names() and (record := backlog.archive.record(name)):
        return record.responses
    return load_responses(backlog.project.responses)


def _provide_joined_folders(project: Project) -> None:
    """The graph depends on them, and git does not keep empty folders."""
    for folder in (project.labels, project.decisions):
        for pointer in (folder.with_suffix(".dvc"), *folder.glob("?*.dvc")):
            if pointer.exists() and not pointer.with_suffix("").exists():
                raise InputError(
                    f"{pointer.relative_to(project.root)} stands for data that is not here, and "
                    "the audit would lack it. Fetch it with `dvc pull --allow-missing`, or "
                    "`dvc remove` that file."
                )
        folder.mkdir(parents=True, exist_ok=True)


def _require_joined_files(backlog: Backlog, delivery: Delivery) -> None:
    """An experiment's copy of the project lacks what git ignores, unless told to copy it."""
    record = backlog.archive.record(delivery.name)
    for role in ("labels", "decisions"):
        if record and getattr(record.data.snapshot, role) and not getattr(delivery, role):
            raise InputError(
                f"The published audit of {delivery.name} has {role} that this experiment lacks. "
                f"Add `-C data/{role}` to the command."
            )


def _window(backlog: Backlog, name: str, params: Params) -> list[str]:
    """The earlier snapshots that models also train on. A refused month must not block this one."""
    end = backlog.inbox.names.index(name)
    start = max(0, end + 1 - params.normalize.window)
    refused = backlog.refused()
    return [
        other
        for other in backlog.inbox.names[start:end]
        if other not in refused and _is_read_alike(params_for(backlog, other)[0], params)
    ]


def _is_read_alike(one: Params, other: Params) -> bool:
    """One reader takes the whole window. It can apply another cut-off, but no other column."""
    first, second = (
        [
            (name_key(rule.name), rule.meaning.get("favourable"))
            for rule in (*columns.outcomes.values(), *columns.steps)
        ]
        for columns in (one.columns, other.columns)
    )
    return first == second


def _unit_key(backlog: Backlog) -> UnitKey:
    """The project's key, which is made for the first audit that has units."""
    if key := UnitKey.find(backlog.project):
        return key
    records = map(backlog.archive.record, reversed(backlog.archive.names()))
    used = next((r.data.unit_key for r in records if r and r.data.unit_key), None)
    if used and is_experiment():
        raise InputError(
            "This experiment lacks the units' key. Add `-C data/units.key` to the command."
        )
    if used:
        raise InputError(
            f"Earlier audits used the units' key with the id {used}, which is not here. Put it in "
            f"{WHERE}. If it is lost, `reaudit units --new-key` starts again with new pseudonyms, "
            "and without the units' earlier months."
        )
    print(
        "  Made data/units.key. Keep a private copy: later audits need it, and git ignores it.",
        flush=True,
    )
    return UnitKey.create(backlog.project)


def _champion(project: Project, inbox: Inbox, params: Params) -> SourceFile | None:
    if params.measure.champion is None:
        return None
    folder = Path(os.path.normpath(project.root / params.measure.champion))
    if project.root not in folder.parents or not folder.is_dir():
        raise InputError(
            f"params.yaml: measure.champion is {params.measure.champion!r}, which is not a folder "
            "inside the project. Make one with `reaudit export`, or set it to null."
        )
    return inbox.source(folder)
