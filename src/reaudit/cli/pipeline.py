"""Commands that run and keep audits."""

import os
import shlex
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reaudit.base.environment import NO_TELEMETRY, RESTATE_VARIABLE
from reaudit.base.errors import InputError
from reaudit.base.project import Project

if TYPE_CHECKING:
    from reaudit.flows.audit import RunResult

app = typer.Typer()

FAULT, BAD_INPUT, OPEN_BREACH = 1, 2, 3
MISMATCH = 1

Snapshot = Annotated[str, typer.Argument(help="A snapshot's name, such as 2026-03.")]
Server = Annotated[
    str | None,
    typer.Option(
        envvar="PREFECT_API_URL",
        help="A Prefect server's API address. Default: a local one, if any is needed.",
    ),
]


class Gate(StrEnum):
    breach = "breach"


@app.command()
def run(
    snapshot: Annotated[
        str | None, typer.Argument(envvar="REAUDIT_SNAPSHOT", help="Audit only this snapshot.")
    ] = None,
    fail_on: Annotated[
        Gate | None,
        typer.Option(help="Exit with status 3 while a breach is open and not accepted."),
    ] = None,
    restate: Annotated[
        bool,
        typer.Option(
            "--restate", help="Audit SNAPSHOT again with the current settings and history."
        ),
    ] = False,
    server: Server = None,
    prefect: Annotated[
        bool | None,
        typer.Option(
            "--prefect/--no-prefect",
            help="Run under Prefect, which adds retries, artifacts and events. Default: only if "
            "you name a server.",
        ),
    ] = None,
) -> None:
    """Audit every new or changed snapshot, oldest first."""
    from reaudit.flows.pool import WORKERS

    project = _project()
    if restate and not snapshot:
        raise InputError("--restate needs a snapshot's name, as in: reaudit run 2026-01 --restate")
    if restate and snapshot:
        os.environ[RESTATE_VARIABLE] = snapshot
    WORKERS.start()
    try:
        outcome = _audit(project, snapshot, server, prefect)
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise InputError(
            "the run stopped because its output was closed, as `head` does. Send the output to a "
            "file, and run it again to continue."
        ) from None
    if outcome.failures:
        is_bug = any(failure.cause == "fault" for failure in outcome.failures.values())
        raise typer.Exit(FAULT if is_bug else BAD_INPUT)
    if fail_on and _has_breach(project, outcome, snapshot):
        raise typer.Exit(OPEN_BREACH)


@app.command()
def serve(
    server: Server = None,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, help="The local Prefect server's port. With 0, any free port is used."
        ),
    ] = 4200,
) -> None:
    """Audit now, and then on the schedule in params.yaml. It runs until stopped."""
    from reaudit.flows.server import prefect_server
    from reaudit.settings.loading import load_params

    project = _project()
    params = load_params(project.params)
    # Started in the background by a script, it inherits "ignore", and could not be stopped cleanly.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "WARNING")
    with prefect_server(project, url=server, port=port) as ready:
        from reaudit.flows.schedule import serve_project

        serve_project(project, params, ready)


@app.command()
def deployment(
    pool: Annotated[str, typer.Option(help="The name of a Prefect work pool.")],
    out: Annotated[
        Path | None, typer.Option(help="The file to write. Default: the project's prefect.yaml.")
    ] = None,
) -> None:
    """Write a prefect.yaml for scheduled runs on a work pool."""
    from reaudit.scaffold.deployment import write_deployment
    from reaudit.settings.loading import load_params

    project = _project()
    target = out or project.root / "prefect.yaml"
    write_deployment(project, load_params(project.params).schedule, pool, target)
    option = f" --prefect-file {shlex.quote(str(out))}" if out else ""
    print(f"Wrote {target}. Next: prefect deploy --all{option}")


@app.command()
def pull(
    period: Annotated[
        str | None,
        typer.Argument(help="Fetch only this period, even if its audit has been published."),
    ] = None,
) -> None:
    """Fetch missing periods from the source in params.yaml. Only finished ones are due."""
    from reaudit.settings.loading import load_params
    from reaudit.sources import pulling

    project = _project()
    params = load_params(project.params)
    if not params.source.feeds:
        raise InputError("params.yaml names no source. Give source.first and source.rows.")
    if not pulling.pull(project, params, period):
        print("Nothing is due. A file is never replaced: to pull one again, delete it first.")


@app.command()
def verify(
    snapshot: Snapshot,
    revision: Annotated[
        int | None, typer.Option(help="An earlier revision's number. Default: the current audit.")
    ] = None,
) -> None:
    """Check a published audit, and recompute it from its record. Exit with 1 on a mismatch."""
    from reaudit.flows.verify import verify as recompute
    from reaudit.records.record import METHODS

    found = recompute(_project(), snapshot, revision)
    print("", *found.remarks, *found.problems, sep="\n")
    if not found.is_intact:
        print(f"Mismatch: the published audit of {snapshot} does NOT match.")
        raise typer.Exit(MISMATCH)
    if found.is_reproduced:
        print(f"Reproduced: the published audit of {snapshot} matches in {found.tables} tables.")
        return
    if found.is_redacted:
        print(
            f"Files intact, but redacted: `reaudit redact` removed small cells from {snapshot}. "
            "Its figures were checked by their hashes only, and publication.json has those from "
            "before."
        )
        return
    print(
        f"Files intact, but methods differ: {snapshot} was audited with version {found.methods} of "
        f"the methods, and today's is {METHODS}. Its figures were checked by their hashes only.\n"
        f"To reproduce it exactly, run this command with the release that has methods version "
        f"{found.methods} (see reaudit's CHANGELOG.md) and the library versions in record.json."
    )


@app.command()
def purge(snapshot: Snapshot) -> None:
    """Remove a snapshot's rows from data/work and DVC's cache. Its report is kept."""
    from reaudit.flows.purge import purge as forget

    print(*forget(_project(), snapshot), sep="\n")


@app.command()
def redact() -> None:
    """Remove small groups' amounts and scores from older audits.

    It rewrites the files in reports/, records their new hashes, and moves the originals to
    data/unredacted.
    """
    from reaudit.base.matching import counted
    from reaudit.records.backlog import Backlog
    from reaudit.settings.loading import load_params
    from reaudit.tasks.redact import redact as remove_small_cells

    project = _project()
    least = load_params(project.params).report.suppress_below
    changed = {
        p: files for p, files in remove_small_cells(Backlog(project), least).items() if files
    }
    for place, files in changed.items():
        print(f"reports/{place}: {', '.join(files)}")
    if not changed:
        print(f"Nothing to remove: no audit shows the amounts or scores of under {least} people.")
        return
    print(
        f"Redacted {counted(len(changed), 'audit')}. No status or verdict has changed. The "
        "originals are in data/unredacted, which git ignores: archive or delete them.\n"
        "Files that you added to reports/, earlier commits and DVC's remote are not changed."
    )


@app.command()
def withdraw(snapshot: Snapshot) -> None:
    """Exclude a published audit from history. Its folder is kept, and later reports note it."""
    from reaudit.records import publishing
    from reaudit.records.backlog import Backlog
    from reaudit.records.storage import locked
    from reaudit.tasks.overview import write_index

    backlog = Backlog(_project())
    with locked(backlog.project.state / "reports.lock"):
        publishing.withdraw(backlog.archive, snapshot, backlog.inbox.names)
        write_index(backlog)
    print(f"{snapshot} is withdrawn. `reaudit run` brings the latest audit up to date.")


@app.command()
def refresh() -> None:
    """Update the DVC files after an upgrade or a killed run."""
    from reaudit.flows.repository import open_repository
    from reaudit.scaffold.project import refresh_project

    project = _project()
    earlier = refresh_project(project)
    with open_repository(project):
        print(
            f"dvc.yaml is rewritten; the old one is {earlier}"
            if earlier
            else "dvc.yaml is current."
        )


def _project() -> Project:
    os.environ.update(NO_TELEMETRY)
    return Project.find()


def _has_breach(project: Project, outcome: "RunResult", snapshot: str | None) -> bool:
    """Whether an unaccepted breach is open, or a restatement has revealed a new one.

    A breach from a restatement counts even if a later month has closed it.
    """
    from reaudit.records.archive import Archive
    from reaudit.records.restatements import restatements
    from reaudit.tasks.overview import open_findings

    archive = Archive(project)
    restated = restatements(archive, outcome.audited, since=-1)
    still_open = (
        archive.summary(snapshot)["open_findings"] if snapshot else open_findings(archive, restated)
    )
    needs_action = any(finding.get("response") != "accepted" for finding in still_open)
    return needs_action or any(month.gained for month in restated)


def _audit(
    project: Project, snapshot: str | None, server: str | None, prefect: bool | None
) -> "RunResult":
    from reaudit.flows.pool import WORKERS
    from reaudit.flows.server import prefect_server, url_in_profile
    from reaudit.records.backlog import Backlog

    if not (bool(server or url_in_profile()) if prefect is None else prefect):
        # The workers import their libraries while this process imports DVC.
        if Backlog(project).waiting():
            WORKERS.warm_up()
        from reaudit.flows.audit import audit, print_outcome, with_alerts

        outcome = with_alerts(project, audit(project, snapshot))
        print_outcome(project, outcome)
        return outcome
    from reaudit.flows.audit import snapshots_due

    # Bad params should not have to wait for a server.
    snapshots_due(project, snapshot)
    # The report's path must be the last line.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with prefect_server(project, url=server) as ready:
        print("Starting Prefect", flush=True)
        if Backlog(project).waiting():
            WORKERS.warm_up()
        from reaudit.flows.flow import run_flow

        ready()
        return run_flow(project, snapshot)
