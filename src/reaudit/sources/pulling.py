"""Finds the periods that are due, and fetches each into data/ atomically."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from reaudit.base.calendar import Period
from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.reading.account import Account
from reaudit.reading.origin import Origin
from reaudit.records.archive import Archive
from reaudit.records.inbox import Inbox
from reaudit.records.storage import flush_to_disk, locked
from reaudit.settings.params import Params
from reaudit.settings.source import Feed
from reaudit.sources.bucket import download, file_batches, patterns_for
from reaudit.sources.database import query_batches
from reaudit.sources.freezing import freeze


def pull(
    project: Project, params: Params, only: str | None = None, today: date | None = None
) -> list[Path]:
    """Fetch the missing periods, and return the new files. No file is ever replaced.

    `only` names one period, even a published one. A period that fails does not stop the others,
    unless its source is unreachable. The error is raised at the end, and may quote a cell.
    """
    today = today or datetime.now(ZoneInfo(params.schedule.timezone)).date()
    periods = [_asked_for(only, params, today)] if only else list(_periods(params, today))
    pulled, faults, is_transient = [], [], False
    with locked(project.state / "pull.lock"), locked(project.state / "stages.lock", shared=True):
        for role, feed in params.source.feeds.items():
            ripe = [period for period in periods if _is_ripe(period, feed, today)]
            missing = (
                _missing_rows(project, ripe, is_asked=bool(only))
                if role == "rows"
                else _missing_labels(project, ripe)
            )
            for period, target in missing.items():
                where = f"{period.name} was not pulled from source.{role}"
                try:
                    rows = _fetch(project, params, role, period, target)
                except InputError as error:
                    faults.append(f"{where}: {error}")
                except OSError as error:
                    faults.append(f"{where}: {str(error).rstrip('.')}. The next run tries again.")
                    is_transient = True
                    break
                else:
                    pulled.append(target)
                    print(f"Pulled {target.relative_to(project.root)}: {rows:,} rows", flush=True)
    if faults:
        raise (OSError if is_transient else InputError)("\n".join(faults))
    return pulled


def _periods(params: Params, today: date) -> Iterator[Period]:
    period = Period.named(params.source.first or "")
    while period.end <= today:
        if period.name not in params.source.skip:
            yield period
        period = period.next


def _asked_for(name: str, params: Params, today: date) -> Period:
    try:
        period, first = Period.named(name), Period.named(params.source.first or "")
    except ValueError as error:
        raise InputError(f"{error}.") from None
    if period.unit != first.unit:
        raise InputError(f"{name} is a {period.unit}, and source.first is a {first.unit}.")
    if not _is_ripe(period, next(iter(params.source.feeds.values())), today):
        raise InputError(f"{name} has not ended, or its wait_days have not passed.")
    return period


def _is_ripe(period: Period, feed: Feed, today: date) -> bool:
    return (today - period.end).days >= feed.wait_days


def _missing_rows(project: Project, periods: list[Period], *, is_asked: bool) -> dict[Period, Path]:
    """The periods to fetch, with their paths. Published ones may have been deleted on purpose."""
    archive = Archive(project)
    past = [*archive.names(), *archive.ledger.published, *archive.ledger.withdrawn]
    known = [*Inbox(project).names, *([] if is_asked else past)]
    return {
        period: project.snapshots / f"{next(filter(period.is_named_by, past), period.name)}.parquet"
        for period in periods
        if not any(map(period.is_named_by, known))
    }


def _missing_labels(project: Project, periods: list[Period]) -> dict[Period, Path]:
    inbox, archive, missing = Inbox(project), Archive(project), {}
    published = archive.names()
    for period in periods:
        present = list(filter(period.is_named_by, inbox.names))
        if present and inbox.joined(present[0])[0] is None:
            missing[period] = project.labels / f"{present[0]}.parquet"
        for name in () if present else filter(period.is_named_by, published):
            if (record := archive.record(name)) and not record.data.snapshot.labels:
                print(
                    f"The labels of {name} are due, but its snapshot is not here. Restore it, run "
                    f"`reaudit pull {period.name}`, or list {period.name} in source.skip."
                )
    return missing


def _fetch(project: Project, params: Params, role: str, period: Period, target: Path) -> int:
    feed, decimal = params.source.feeds[role], params.ingest.decimal
    pattern, *_ = patterns = patterns_for(feed, period)
    source = feed.database or pattern
    origin = Origin(source=source, query=feed.query, start=str(period.start), end=str(period.end))
    with _drafts(project) as drafts:
        if feed.query:
            batches = query_batches(feed, period, project.root, decimal)
        else:
            settings = params.ingest if role == "rows" else params.ingest.for_joined_file
            copy, account, batches = drafts / period.name, Account(), iter(())
            if found := download(patterns, feed.endpoint, project.root, copy, account):
                origin.source = found
                batches = file_batches(copy, params.columns, settings, origin, account)
        if not (rows := freeze(batches, origin, drafts / "whole", decimal)):
            raise InputError(
                f"{'the query' if feed.query else pattern} gave no rows. The next run tries again. "
                f"If there are none to come, list {period.name} in source.skip."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        # The folder may be on another disk, where only the second step is atomic.
        hidden = Path(shutil.move(drafts / "whole", target.with_name(".pull.partial")))
        flush_to_disk(hidden)
        hidden.rename(target)
    return rows


@contextmanager
def _drafts(project: Project) -> Iterator[Path]:
    """A temporary folder for downloads. After a kill, the next pull, audit or purge clears it."""
    folder = project.work / ".partial" / "pull"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
