"""This month beside the earlier ones that it can be compared with."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from reaudit.base.errors import InputError
from reaudit.base.tables import from_csv
from reaudit.disparity.counts import group_key, label_problem
from reaudit.disparity.tally import COUNTS_FORMAT, KEY, SUMS, pool
from reaudit.monitoring.memory import Definitions, Memory
from reaudit.records.history import History, Month


@dataclass(frozen=True)
class Period:
    """One snapshot, or several pooled."""

    snapshots: list[str]
    counts: pd.DataFrame

    @property
    def name(self) -> str:
        return span_name(self.snapshots)

    @property
    def usable_counts(self) -> pd.DataFrame:
        """A month whose labels are all alike lends its decisions but not its labels."""
        return self.counts.assign(label="") if label_problem(self.counts) else self.counts


def span_name(snapshots: list[str]) -> str:
    return " to ".join(dict.fromkeys([snapshots[0], snapshots[-1]]))


@dataclass(frozen=True)
class Timeline:
    months: list[Period]
    """Oldest first, ending with the audited one. Groups are spelt as in the latest to have them."""
    memories: list[tuple[str, Memory]]
    """Of every earlier month, comparable or not."""
    notes: list[str]

    @classmethod
    def of(
        cls, snapshot: str, sha256: str, counts: pd.DataFrame, now: Definitions, history: History
    ) -> Self:
        read = [_read(month) for month in history.months]
        months, notes, seen = [Period([snapshot], counts)], [], {sha256: snapshot}
        spelling = {(a, group_key(g)): g for a, g in _groups(counts)}
        for month, (memory, earlier) in reversed(list(zip(history.months, read, strict=True))):
            if changed := now.differences(memory.definitions):
                notes.append(
                    f"History breaks after {month.snapshot}: {' and '.join(changed)} changed, "
                    "so earlier snapshots are neither pooled nor compared."
                )
                break
            if seen.setdefault(month.sha256, month.snapshot) != month.snapshot:
                notes.append(
                    f"{month.snapshot} is the same file as {seen[month.sha256]}, and counts once."
                )
                continue
            shared = now.shared_attributes(memory.definitions)
            if len(months) == 1 and (fresh := [a for a in now.attributes if a not in shared]):
                notes.append(f"History starts anew for {', '.join(fresh)}: new, or binned anew.")
            earlier = earlier[earlier["attribute"].isin(shared)]
            if memory.definitions.label != now.label:
                earlier = earlier.assign(label="")
            names = {(a, g): spelling.setdefault((a, group_key(g)), g) for a, g in _groups(earlier)}
            pairs = zip(earlier["attribute"], earlier["group"], strict=True)
            earlier = earlier.assign(group=pd.array([names[pair] for pair in pairs], "str"))
            months.insert(0, Period([month.snapshot], earlier))
        memories = [
            (m.snapshot, memory) for m, (memory, _) in zip(history.months, read, strict=True)
        ]
        return cls(months, memories, notes)

    def pooled(self, length: int) -> Period | None:
        """The last `length` months, on the attributes that all of them have."""
        if length > len(self.months):
            return None
        months = self.months[-length:]
        if length == 1:
            return months[0]
        counts = pool([month.usable_counts for month in months])
        shared = set.intersection(*(set(month.counts["attribute"]) for month in months))
        order = {name: index for index, name in enumerate(months[-1].counts["attribute"].unique())}
        counts = counts[counts["attribute"].isin(shared)]
        counts = counts.sort_values("attribute", key=lambda names: names.map(order), kind="stable")
        return Period([month.snapshots[0] for month in months], counts)


def _groups(counts: pd.DataFrame) -> set[tuple[str, str]]:
    return set(zip(counts["attribute"], counts["group"], strict=True))


def _read(month: Month) -> tuple[Memory, pd.DataFrame]:
    try:
        counts = from_csv(month.files["counts.csv"], numbers=[*SUMS, "format"])
        if (counts["format"] != COUNTS_FORMAT).any() or counts[SUMS].isna().any(axis=None):
            raise ValueError("counts.csv is incomplete or of another format")
        return Memory.model_validate_json(month.files["memory.json"]), counts[[*KEY, *SUMS]]
    except (KeyError, ValueError) as error:
        raise InputError(
            f"reports/{month.snapshot}: counts.csv or memory.json was edited, or written by a "
            "newer reaudit. Restore the folder from version control, or upgrade reaudit."
        ) from error
