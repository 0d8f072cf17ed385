"""Finds each response's scope in the published audits."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from reaudit.base.errors import InputError
from reaudit.base.periods import time_order
from reaudit.records.archive import FINDINGS, RECORD, Archive
from reaudit.records.record import Record
from reaudit.records.scopes import FindingRow, Scope, Scopes, finding_rows, response_key, scope_in
from reaudit.settings.responses import Response

Renamed = Callable[[str, str], str]
"""Maps an attribute and a group to the group's name under the current params."""


def published_scopes(
    archive: Archive, snapshot: str, responses: list[Response], renamed: Renamed
) -> Scopes:
    """Look up the findings that each response covers, for an audit of this snapshot.

    A response that answers nothing published yet has no scope. A record hands its scopes on to
    later audits unchanged. Records before release 0.3.0 have none, so there a response covers what
    is open in the latest audit that holds it. A new response covers what is open in the audit that
    the committee has seen: this snapshot's, or else the latest.
    """
    found: Scopes = {}
    waiting, published = {response_key(r): r for r in responses}, archive.names()
    if not (waiting and published):
        return found
    latest_first = sorted(published, key=lambda name: name == snapshot)[::-1]
    for place, record in _records(archive, latest_first):
        for key in waiting.keys() & set(map(response_key, record.responses)):
            response = waiting.pop(key)
            found[key] = record.scopes.get(key) or _scope_at(archive, place, record, response)
        if not waiting:
            return dict(sorted(found.items()))
    for place, record in _records(archive, latest_first[:1]):
        for key, new in waiting.items():
            # It may name a group as that audit did, or as a new `merge` does.
            seen = (_scope_at(archive, place, record, new, names) for names in (None, renamed))
            if scope := next((scope for scope in seen if scope.findings), None):
                found[key] = scope
        break
    return dict(sorted(found.items()))


def _records(archive: Archive, names: list[str]) -> Iterator[tuple[str, Record]]:
    """Each snapshot's current audit, and then its revisions, less any that are damaged."""
    for place in (place for name in names for place in reversed(archive.places(name))):
        record = None
        with suppress(InputError):
            archive.text(place, RECORD)
            record = archive.record(place)
        if record:
            yield place, record


def _scope_at(
    archive: Archive, place: str, record: Record, response: Response, renamed: Renamed | None = None
) -> Scope:
    def rows(place: str) -> list[FindingRow]:
        found = finding_rows(archive.text(place, FINDINGS))
        if renamed is None:
            return found
        return [{**row, "group": renamed(row["attribute"], row["group"])} for row in found]

    name, settings = record.data.snapshot.name, record.settings()
    amounts = settings.columns.measured_amounts if settings else {}
    earlier = [other for other in archive.names() if time_order(other) < time_order(name)]
    scales = {subject: amount.scale for subject, amount in amounts.items()}
    return scope_in(response, name, rows(place), scales, map(rows, reversed(earlier)))
