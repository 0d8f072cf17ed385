"""reports/alerted.json: the open findings that each address has been told about."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Self

from pydantic import BaseModel

from reaudit.base.errors import InputError
from reaudit.base.matching import group_key, name_key, stratum_key
from reaudit.base.periods import time_order
from reaudit.records.archive import Archive
from reaudit.records.hashing import digest
from reaudit.records.storage import write_atomically
from reaudit.settings.columns import Columns

ALERTED = "alerted.json"
_ENDED = ("lapsed", "worsened", "overdue")
Problem = dict[str, Any]
"""A problem as summary.json gives it, with its snapshot."""


class Told(NamedTuple):
    subject: str
    attribute: str
    group: str
    metric: str
    stratum: str
    ended: str = ""
    """The state and date of a response that had ended, such as "lapsed 2026-06"."""

    @classmethod
    def of(cls, finding: dict[str, Any], columns: Columns, ended: str = "") -> Self:
        """The same in every month, however the file spells the names or `merge` renames them."""
        group = columns.group_name(finding["attribute"], finding["group"])
        attribute, stratum = name_key(finding["attribute"]), stratum_key(finding["stratum"])
        return cls(
            finding["subject"], attribute, group_key(group), finding["metric"], stratum, ended
        )

    @property
    def people(self) -> tuple[str, str, str]:
        return self.attribute, self.group, self.stratum


class Alerted(BaseModel):
    format: Literal[1, 2] = 2
    since: str
    """The first snapshot that alerts cover."""
    told: dict[str, dict[str, list[Told]]] = {}
    """By an address's position and kind, and then by snapshot, the open findings that it knows."""
    delivered: dict[str, list[str]] = {}
    """Format 1's hashes by address, until `due` has turned them into `told`."""

    @classmethod
    def of(cls, archive: Archive, since: str) -> Self:
        """`since` applies only to a project that has sent no alert yet."""
        path = archive.folder / ALERTED
        try:
            return cls.model_validate_json(path.read_bytes()) if path.exists() else cls(since=since)
        except ValueError as error:
            raise InputError(
                f"reports/{ALERTED} is damaged, or was written by a newer reaudit. "
                "Restore it from version control, or upgrade reaudit."
            ) from error

    def due(self, archive: Archive, address: str, columns: Columns) -> Iterator[Problem]:
        """The problems that need action and are new to this address, oldest first.

        A problem is recorded as told when the caller asks for the next one, so stop iterating if a
        delivery fails.
        """
        told = self.told.setdefault(address, {})
        for name, entries in told.items():
            told[name] = [Told.of(entry._asdict(), columns, entry.ended) for entry in entries]
        for name in (n for n in archive.names() if time_order(n) >= time_order(self.since)):
            try:
                summary = archive.summary(name)
            except InputError:
                continue
            opened = {Told.of(f, columns): f["open_since"] for f in summary["open_findings"]}
            # A finding that a restatement has closed is news again if it comes back.
            told[name] = [e for e in told.get(name, []) if e._replace(ended="") in opened]
            for problem in (p for p in summary.get("problems", []) if p["status"] == "action"):
                is_ended = problem.get("response") in _ENDED
                ended = [problem["response"], problem["until"]] if is_ended else []
                findings = [Told.of(f, columns, " ".join(ended)) for f in problem["findings"]]
                # A problem that spreads from a stratum to its whole group is news.
                own = (f for f in findings if f.people == Told.of(problem, columns).people)
                is_known = any(_knows(told, f, opened[f._replace(ended="")]) for f in own)
                if not (is_known or self._was_delivered(problem, ended, address)):
                    yield problem | {"snapshot": name}
                told[name] = sorted({*told[name], *findings})
        self.told[address] = {name: entries for name, entries in told.items() if entries}
        self.delivered.pop(address, None)

    def save(self, archive: Archive) -> None:
        stored = self.model_copy(update={"format": 2})
        text = stored.model_dump_json(indent=1, exclude=None if self.delivered else {"delivered"})
        write_atomically(archive.folder / ALERTED, text + "\n")

    def _was_delivered(self, problem: Problem, ended: list[str], address: str) -> bool:
        names = ([finding[name] for name in Told._fields[:-1]] for finding in problem["findings"])
        marks = {digest([problem["open_since"], *name, *ended])[:16] for name in names}
        return not marks.isdisjoint(self.delivered.get(address, []))


def _knows(told: dict[str, list[Told]], finding: Told, open_since: str) -> bool:
    """Later audits count too, since a restated month can move back a known problem's start."""
    return any(finding in told[name] for name in told if time_order(name) >= time_order(open_since))
