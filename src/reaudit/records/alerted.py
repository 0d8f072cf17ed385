"""reports/alerted.json: the open findings that each address has been told about."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel

from reaudit.base.errors import InputError
from reaudit.base.matching import JOINT, group_key, name_key, stratum_key
from reaudit.base.periods import time_order
from reaudit.records.archive import Archive
from reaudit.records.hashing import digest
from reaudit.records.storage import write_atomically
from reaudit.settings.columns import Columns

ALERTED = "alerted.json"
_ENDED, _ACCEPTED = ("lapsed", "worsened", "overdue"), "accepted"
Problem = dict[str, Any]
"""A problem as summary.json gives it, with its snapshot."""
Key = tuple[str, str, frozenset[tuple[str, str]], str]


class Told(NamedTuple):
    """An open finding, named as its audit names it."""

    subject: str
    attribute: str
    group: str
    metric: str
    stratum: str
    state: str = ""
    """Either "accepted", or the state and date of a response that had ended."""

    @classmethod
    def of(cls, finding: dict[str, Any], state: str = "") -> Self:
        return cls._make([*(finding.get(name) or "" for name in cls._fields[:-1]), state])

    def key(self, columns: Columns) -> Key:
        """The same in every month, however the file spells the names or `merge` renames them."""
        group = group_key(columns.group_name(self.attribute, self.group))
        parts = zip(name_key(self.attribute).split(JOINT), group.split(JOINT), strict=False)
        return self.subject, self.metric, frozenset(parts), stratum_key(self.stratum)


class Alerted(BaseModel):
    format: Literal[1, 2] = 2
    since: str
    """The first snapshot that was audited with alerts."""
    before: dict[str, list[Told]] | None = None
    """The findings that earlier snapshots had at that time. They are not news in those audits."""
    told: dict[str, dict[str, list[Told]]] = {}
    """By an address's position and kind, and then by snapshot, the open findings that it knows."""
    delivered: dict[str, list[str]] = {}
    """Format 1's hashes by address, until `due` has turned them into `told`."""

    @classmethod
    def of(cls, archive: Archive, since: str) -> Self:
        """`since` applies only to a project that has sent no alert yet."""
        path = archive.folder / ALERTED
        try:
            own = cls.model_validate_json(path.read_bytes()) if path.exists() else cls(since=since)
        except ValueError as error:
            raise InputError(
                f"reports/{ALERTED} is damaged, or was written by a newer reaudit. "
                "Restore it from version control, or upgrade reaudit."
            ) from error
        if own.before is None:
            own.before = {
                name: list(map(Told.of, summary["open_findings"]))
                for name, summary in _summaries(archive)
                if time_order(name) < time_order(own.since)
            }
        return own

    def due(self, archive: Archive, address: str, columns: Columns) -> Iterator[Problem]:
        """The problems that need action and are new to this address, oldest first.

        A problem is recorded as told when the caller asks for the next one, so stop iterating if a
        delivery fails.
        """
        told, key = self.told.setdefault(address, {}), cache(lambda entry: entry.key(columns))
        for name, summary in _summaries(archive):
            rows = summary["open_findings"]
            opened = {key(Told.of(row)): row for row in rows}
            # Groups that `merge` has since joined share a key, and may differ in their responses.
            live = {key(Told.of(row)) for row in rows if row.get("response") != _ACCEPTED}
            # A finding that a restatement has closed is news again if it comes back.
            told[name] = [entry for entry in told.get(name, []) if key(entry) in live]
            told[name] += [Told.of(row, _ACCEPTED) for k, row in opened.items() if k not in live]
            old = set(map(key, (self.before or {}).get(name, [])))
            for problem in (p for p in summary.get("problems", []) if p["status"] == "action"):
                is_ended = problem.get("response") in _ENDED
                ended = [problem["response"], problem["until"]] if is_ended else []
                findings = [Told.of(row, " ".join(ended)) for row in problem["findings"]]
                findings = [finding for finding in findings if key(finding) in live]
                # A problem that spreads from a stratum to its whole group is news.
                own = [f for f in findings if key(f)[2:] == key(Told.of(problem))[2:]]
                if old.intersection(map(key, own)):
                    continue
                is_known = self._was_delivered(problem, ended, address) or any(
                    _knows(told, f, opened[key(f)]["open_since"], name, key) for f in own
                )
                if not is_known:
                    yield problem | {"snapshot": name}
                told[name] = sorted({*told[name], *findings})
        self.told[address] = {name: sorted(own) for name, own in told.items() if own}
        self.delivered.pop(address, None)

    def save(self, archive: Archive) -> None:
        stored = self.model_copy(update={"format": 2})
        text = stored.model_dump_json(indent=1, exclude=None if self.delivered else {"delivered"})
        write_atomically(archive.folder / ALERTED, text + "\n")

    def _was_delivered(self, problem: Problem, ended: list[str], address: str) -> bool:
        names = (Told.of(finding)[:-1] for finding in problem["findings"])
        marks = {digest([problem["open_since"], *name, *ended])[:16] for name in names}
        return not marks.isdisjoint(self.delivered.get(address, []))


def _summaries(archive: Archive) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each audit's summary, oldest first. The index reports those that are damaged."""
    for name in archive.names():
        with suppress(InputError):
            yield name, archive.summary(name)


def _knows(
    told: dict[str, list[Told]], finding: Told, since: str, now: str, key: Callable[[Told], Key]
) -> bool:
    """Whether a finding, and any end of its response, was told since it opened or was accepted.

    Later audits count too, since a restated month can move back a known problem's start.
    """
    states: set[str] = set()
    for name in sorted((n for n in told if time_order(n) >= time_order(since)), key=time_order):
        own = {entry.state for entry in told[name] if key(entry) == key(finding)}
        is_reset = _ACCEPTED in own and time_order(name) <= time_order(now)
        states = own - {_ACCEPTED} if is_reset else states | own
    return finding.state in states if finding.state else bool(states)
