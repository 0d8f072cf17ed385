"""This month beside the earlier ones that it can be compared with."""

from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel

from reaudit.base import published
from reaudit.base.errors import InputError
from reaudit.disparity.attributes import group_key
from reaudit.disparity.counts import COUNTS_FORMAT, SUMS, Counts
from reaudit.monitoring.memory import Definitions, Memory
from reaudit.records.history import History, Month


@dataclass(frozen=True)
class Period:
    """One snapshot, or several pooled."""

    snapshots: list[str]
    counts: Counts

    @property
    def name(self) -> str:
        return span_name(self.snapshots)

    @property
    def usable_counts(self) -> Counts:
        """A month whose labels are all alike lends its decisions but not its labels."""
        return self.counts.without_labels() if self.counts.label_problem else self.counts


def span_name(snapshots: list[str]) -> str:
    return " to ".join(dict.fromkeys([snapshots[0], snapshots[-1]]))


class LeftOut(BaseModel):
    """What history holds that this month cannot be pooled or compared with."""

    repeated_files: dict[str, str] = {}
    """Each snapshot whose file came again, with the name that it came under."""
    new_attributes: list[str] = []
    """New since the month before, or binned anew."""
    break_after: str | None = None
    """The latest snapshot that counted another thing."""
    break_causes: list[str] = []


@dataclass(frozen=True)
class Timeline:
    months: list[Period]
    """Oldest first, ending with the audited one. Groups are spelt as in the latest to have them."""
    memories: list[tuple[str, Memory]] = field(default_factory=list)
    """Of every earlier month, comparable or not."""
    left_out: LeftOut = field(default_factory=LeftOut)

    @classmethod
    def of(
        cls, snapshot: str, sha256: str, counts: Counts, now: Definitions, history: History
    ) -> Self:
        stored = [(month, *_read(month)) for month in history.months]
        months, left_out, seen = [Period([snapshot], counts)], LeftOut(), {sha256: snapshot}
        spellings = {(p.attribute, group_key(g)): g for p in counts for g in p.groups}

        def latest_spelling(attribute: str, group: str) -> str:
            return spellings.setdefault((attribute, group_key(group)), group)

        for month, memory, earlier in reversed(stored):
            if causes := now.differences(memory.definitions):
                left_out.break_after, left_out.break_causes = month.snapshot, causes
                break
            if seen.setdefault(month.sha256, month.snapshot) != month.snapshot:
                left_out.repeated_files[month.snapshot] = seen[month.sha256]
                continue
            shared = now.shared_attributes(memory.definitions)
            if len(months) == 1:
                left_out.new_attributes = [name for name in now.attributes if name not in shared]
            earlier = earlier.only(shared).respelt(latest_spelling)
            if memory.definitions.label != now.label:
                earlier = earlier.without_labels()
            months.insert(0, Period([month.snapshot], earlier))
        return cls(months, [(month.snapshot, memory) for month, memory, _ in stored], left_out)

    def pooled(self, length: int) -> Period | None:
        """The last `length` months, on the attributes that all of them have."""
        if length > len(self.months):
            return None
        months = self.months[-length:]
        if length == 1:
            return months[0]
        counts = Counts.pooled([month.usable_counts for month in months])
        return Period([month.snapshots[0] for month in months], counts)


def _read(month: Month) -> tuple[Memory, Counts]:
    try:
        table = published.COUNTS.read(month.files["counts.csv"])
        if (table["format"] != COUNTS_FORMAT).any() or table[SUMS].isna().any(axis=None):
            raise ValueError("counts.csv is incomplete or of another format")
        return Memory.model_validate_json(month.files["memory.json"]), Counts.from_table(table)
    except (KeyError, ValueError) as error:
        raise InputError(
            f"reports/{month.snapshot}: counts.csv or memory.json was edited, or written by a "
            "newer reaudit. Restore the folder from version control, or upgrade reaudit."
        ) from error
