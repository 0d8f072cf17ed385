"""Gathers the history for an audit from reports/, and refuses one that is not whole."""

import json

from reaudit.base.errors import InputError
from reaudit.base.matching import match_key
from reaudit.base.periods import in_time_order, time_order
from reaudit.records.archive import RECORD, Archive
from reaudit.records.history import (
    COMPARED_MONTH_FILES,
    EVERY_MONTH_FILES,
    FURTHER_MONTH_FILES,
    SEALED_UNIT_SUMS,
    UNIT_MONTHS,
    History,
    Month,
)
from reaudit.records.selection import Delivery
from reaudit.settings.columns import Columns


def history_for(
    archive: Archive,
    delivery: Delivery,
    delivered: list[str],
    *,
    baseline: str | None = None,
    afresh: bool = False,
) -> History:
    """Load the earlier months as published now, or as this delivery's audit first saw them.

    Keeping the first view means that restating one month does not revise later ones.
    """

    def is_earlier(name: str) -> bool:
        return time_order(name) < time_order(delivery.name)

    published, ledger = archive.names(), archive.ledger
    in_time_order([*published, *delivered])
    for name in archive.lost():
        if is_earlier(name) or name not in delivered:
            raise _lost(name, is_delivered=name in delivered)
    history = History(
        months=[_month(archive, name) for name in filter(is_earlier, published)],
        unaudited=[name for name in filter(is_earlier, delivered) if name not in published],
        withdrawn={n: ledger.published.get(n, 0) for n in filter(is_earlier, ledger.withdrawn)},
    )
    if not afresh and archive.holds(delivery):
        first = archive.history_used(delivery.name)
        if [m.snapshot for m in first.months] == [m.snapshot for m in history.months]:
            history = first.model_copy(update={"withdrawn": history.withdrawn})
    months = history.months
    for month in months[: -UNIT_MONTHS + 1]:
        month.files.pop(SEALED_UNIT_SUMS, None)
    for month in months:
        if month is months[-1] or month.snapshot == (baseline or months[0].snapshot):
            compared = _texts(archive, month.snapshot, COMPARED_MONTH_FILES)
            if not month.files.keys() & compared.keys():
                month.files |= compared
    return history


def require_former_names(archive: Archive, name: str, columns: Columns, history: History) -> None:
    """Refuse a `merge` that has just given a group a new name, and does not list its old one.

    Earlier months are stored under the old name, so one group would be reported as two. Only the
    user knows whether the old name is also a value in the files.
    """
    if not history.months:
        return
    record = archive.record(name if name in archive.names() else history.months[-1].snapshot)
    if not (record and (last := record.settings())) or last.columns.merges == columns.merges:
        return
    for month in history.months:
        merges = json.loads(month.files["memory.json"])["definitions"].get("merged", {})
        for column, then in merges.items():
            now = columns.merges.get(column, {})
            for old in dict.fromkeys(g for g in then.values() if match_key(g) not in now):
                values = {value for value in then if then[value] == old} - {match_key(old)}
                if len(names := {now.get(value) for value in values}) == 1 and (new := names.pop()):
                    raise InputError(
                        f"params.yaml: the merge of {column!r} now gives the name {new!r} to "
                        f"values that were {old!r} in {month.snapshot}. If that is one group, add "
                        f"{old!r} to the list of {new!r}, so that earlier months follow. If not, "
                        f"add an entry for {old!r} that lists its own name."
                    )


def _month(archive: Archive, name: str) -> Month:
    record = archive.record(name)
    files = _texts(archive, name, (RECORD, *EVERY_MONTH_FILES))
    optional = (*FURTHER_MONTH_FILES, SEALED_UNIT_SUMS)
    further = _texts(archive, name, tuple(filter(archive.hashes(name).get, optional)))
    assert record is not None
    settings = record.settings()
    return Month(
        snapshot=name,
        sha256=record.data.snapshot.rows.sha256,
        files={file: files[file] for file in EVERY_MONTH_FILES}
        | {file: text for file, text in further.items() if text.count("\n") > 1},
        judging=settings.judging if settings else {},
        suppress_below=archive.suppress_below(name),
    )


def _texts(archive: Archive, name: str, files: tuple[str, ...]) -> dict[str, str]:
    return {file: archive.text(name, file) for file in files}


def _lost(name: str, *, is_delivered: bool) -> InputError:
    again = (
        "run `reaudit run`, which audits it again under today's params"
        if is_delivered
        else f"put its file back in data/snapshots. `reaudit withdraw {name}` goes on without it, "
        "and later reports say so"
    )
    return InputError(
        f"{name} was published, but reports/{name}/{RECORD} is gone, and its findings would "
        f"vanish with it. Restore reports/{name} from version control, or {again}."
    )
