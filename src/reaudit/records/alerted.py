"""reports/alerted.json: the problems whose alerts have been delivered, and to which address."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import BaseModel

from reaudit.base.errors import InputError
from reaudit.base.matching import group_key, name_key, stratum_key
from reaudit.base.periods import time_order
from reaudit.records.archive import Archive
from reaudit.records.hashing import digest
from reaudit.records.storage import write_atomically

ALERTED = "alerted.json"
_OF_FINDING: dict[str, Callable[[str], str]] = {
    "subject": str,
    "attribute": name_key,
    "group": group_key,
    "metric": str,
    "stratum": stratum_key,
}
_ENDED = ("lapsed", "worsened", "overdue")
Problem = dict[str, Any]
"""A problem as summary.json gives it, with its snapshot."""


class Alerted(BaseModel):
    format: Literal[1] = 1
    since: str
    """The first snapshot that alerts cover."""
    delivered: dict[str, list[str]] = {}
    """By an address's position and kind, a hash of each finding of the problems sent to it."""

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

    def due(self, archive: Archive, address: str) -> Iterator[Problem]:
        """The problems that need action and are new to this address, oldest first."""
        seen = set(self.delivered.get(address, []))
        names = archive.names()
        for name in (n for n in names if time_order(n) >= time_order(self.since)):
            problems = []
            with suppress(InputError):
                problems = archive.summary(name).get("problems", [])
            for problem in (problem for problem in problems if problem["status"] == "action"):
                # A restated month can move back the start of a problem that has been sent.
                later = (n for n in names if time_order(n) >= time_order(problem["open_since"]))
                if all(seen.isdisjoint(_marks(problem | {"open_since": n})) for n in later):
                    yield problem | {"snapshot": name}
                seen.update(_marks(problem))

    def add(self, problem: Problem, address: str) -> None:
        self.delivered.setdefault(address, []).extend(_marks(problem))

    def save(self, archive: Archive) -> None:
        write_atomically(archive.folder / ALERTED, self.model_dump_json(indent=1) + "\n")


def key_of(finding: dict[str, Any]) -> list[str]:
    """A key that is the same in every month, however the file spells the names."""
    return [fold(finding.get(name) or "") for name, fold in _OF_FINDING.items()]


def _marks(problem: Problem) -> list[str]:
    """A problem keeps some of these while it stays open.

    It has new ones if it opens again, or if the committee's answer to it has ended.
    """
    ended = [problem["response"], problem["until"]] if problem.get("response") in _ENDED else []
    return [digest([problem["open_since"], *key_of(f), *ended])[:16] for f in problem["findings"]]
