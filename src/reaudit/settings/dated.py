"""Rules that change from some snapshot on."""

from typing import Any, ClassVar, Self

from pydantic import ValidationError, model_validator

from reaudit.base.errors import InputError
from reaudit.base.periods import date_in, time_order
from reaudit.settings.section import Section

Changes = dict[str, dict[str, Any]]
"""By the first snapshot that each holds for, the keys that it sets."""


class Dated(Section):
    """A section with a field `changes`. Each change builds on those before it."""

    ONE_OF: ClassVar[set[str]] = set()
    """Keys that stand or fall together: a change that sets one drops the others."""

    @model_validator(mode="after")
    def _has_valid_changes(self) -> Self:
        for start in (start for start, change in self._changes.items() if change):
            try:
                self._after([s for s in self._changes if time_order(s) <= time_order(start)])
            except ValidationError as error:
                fault = error.errors()[0]
                where = ".".join(map(str, ("changes", start, *fault["loc"])))
                raise ValueError(f"{where}: {fault['msg'].removeprefix('Value error, ')}") from None
        return self

    @property
    def _changes(self) -> Changes:
        changes: Changes = vars(self)["changes"]
        return changes

    @property
    def since(self) -> str | None:
        """Where its latest change starts, if it has one."""
        return max(self._changes, key=time_order, default=None)

    def at(self, snapshot: str | None) -> Self:
        """As it holds for a snapshot, or after every change. Only `since` is left of `changes`."""
        if snapshot is None:
            return self._after(list(self._changes))
        for start in self._changes:
            if _unit(start) != _unit(snapshot):
                raise InputError(
                    f"params.yaml has a change from {start} on, which cannot be set in time "
                    f"against the snapshot {snapshot}. Write both alike, such as 2026-03."
                )
        return self._after([start for start in self._changes if _has_begun(start, snapshot)])

    def _after(self, starts: list[str]) -> Self:
        if not self._changes:
            return self
        values = self.model_dump(exclude={"changes"})
        for start in sorted(starts, key=time_order):
            change = self._changes[start]
            dropped = self.ONE_OF if self.ONE_OF & change.keys() else set()
            values = {key: value for key, value in values.items() if key not in dropped} | change
        since: Changes = {max(starts, key=time_order): {}} if starts else {}
        return self.model_validate(values | {"changes": since})


def _has_begun(start: str, snapshot: str) -> bool:
    first, date = date_in(start), date_in(snapshot)
    return first <= date if first and date else time_order(start) <= time_order(snapshot)


def _unit(name: str) -> str | None:
    date = date_in(name)
    return date.unit if date else None
