"""Copies the finished audit into reports/, outside DVC's outputs, and keeps the index current."""

import json
import os
from contextlib import suppress

from reaudit.base.errors import InputError
from reaudit.base.matching import counted
from reaudit.base.project import Project
from reaudit.reading.names import EVERY_SNAPSHOT
from reaudit.records.archive import RECORD
from reaudit.records.backlog import Backlog
from reaudit.records.hashing import digest
from reaudit.records.history import History
from reaudit.records.kept_rules import kept_notice
from reaudit.records.plan import Plan
from reaudit.records.publishing import publish
from reaudit.records.record import Record
from reaudit.records.restatements import restatements
from reaudit.records.selection import Selection
from reaudit.records.storage import locked
from reaudit.report.pages.index import restatement_sentence
from reaudit.report.pages.revisions import notice
from reaudit.settings.loading import load_params
from reaudit.tasks.alerts import send_alerts
from reaudit.tasks.overview import write_index
from reaudit.tasks.select import is_experiment, params_for

FLOW_VARIABLE = "REAUDIT_IN_FLOW"
"""Set by the flow, which prints one ending for all its snapshots."""


def run(project: Project) -> None:
    finished = project.work / "report" / "published"
    name, history = _checked_audit(project)
    if is_experiment():
        headline = json.loads((finished / "summary.json").read_bytes())["headline"]
        print(*headline, "An experiment publishes nothing.", sep="\n")
        return
    backlog = Backlog(project)
    with locked(project.state / "reports.lock"):
        publish(backlog.archive, finished, history, notice)
        backlog.note_success(name)
        write_index(backlog)
    if FLOW_VARIABLE not in os.environ:
        print(ending(backlog, [name]))
        send_alerts(project, [name])


def ending(backlog: Backlog, audited: list[str]) -> str:
    """What the terminal shows last. The report's path is the last line, for scripts."""
    lines = [f"Not used: {path} has no snapshot of its name." for path in backlog.inbox.unmatched()]
    lines += [f"A file of labels for several months must be named {EVERY_SNAPSHOT}."] * any(
        "labels/" in line for line in lines
    )
    if waiting := backlog.waiting():
        lines.append(f"Waiting for `reaudit run`: {', '.join(waiting)}")
    least = load_params(backlog.project.params).report.suppress_below
    if older := backlog.archive.unredacted(least):
        lines.append(
            f"{counted(len(older), 'older audit')} in reports/ may show the amounts or scores of "
            f"fewer than {least} people. `reaudit redact` removes them."
        )
    lines += [kept_notice(n, kept) for n in audited if (kept := params_for(backlog, n)[1])]
    restated = restatements(backlog.archive, audited, since=-1)
    lines += [*map(restatement_sentence, restated), ""]
    if any(month.unseen_by == audited[-1] for month in restated):
        lines.append(f"The report of {audited[-1]}, which is now out of date, says:")
    lines += backlog.archive.summary(audited[-1])["headline"]
    return "\n".join([*lines, str(backlog.archive.folder / audited[-1] / "report.html")])


def report_failure(project: Project, name: str | None, stage: str) -> None:
    """Show in the index that a snapshot, by default the newest, has no current report."""
    # A full disk may prevent this too, and must not hide the first cause.
    with suppress(OSError, InputError), locked(project.state / "reports.lock"):
        if not is_experiment():
            backlog = Backlog(project)
            backlog.note_failure(name or backlog.inbox.newest(), stage)
            write_index(backlog)


def _checked_audit(project: Project) -> tuple[str, History]:
    """Refuse a report left by another run, as `dvc repro --single-item publish` could offer."""
    selected = project.work / "select"
    selection = Selection.model_validate_json((selected / "snapshot.json").read_bytes())
    history = History.model_validate_json((selected / "history.json").read_bytes())
    plan = Plan.read(selected)
    record = Record.model_validate_json((project.work / "report/published" / RECORD).read_bytes())
    made_from = (record.data, record.history_sha256, record.params_sha256, record.code)
    is_answered_alike = all(response in plan.responses for response in record.responses)
    selected_now = (selection, history.sha256, digest(plan.params), plan.code)
    if made_from != selected_now or not is_answered_alike:
        raise InputError("The report in data/work is not of the selected audit. Run `dvc repro`.")
    return selection.snapshot.name, history
