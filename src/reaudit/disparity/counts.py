"""Sums of people by group, stratum and outcome. They add up over months."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from reaudit.base import rows as schema
from reaudit.base.outcomes import Outcome
from reaudit.stats.proportions import Proportion

COUNTS_FORMAT = 1
AXES = (schema.LABEL, schema.DECISION)
"""The outcome columns. Each has an axis in the sums."""
STATES = ["0", "1", ""]
"""Along each of those axes, as counts.csv spells them: unfavourable, favourable, unknown."""
SUMS = ["n", "weight", "weight_squared"]
_SHAPE = (*[len(STATES)] * len(AXES), len(SUMS))


def one_hot(group: np.ndarray, groups: int) -> coo_array:
    """The membership matrix of rows whose group is known for sure. A group of −1 is none."""
    known = np.flatnonzero(group >= 0)
    return coo_array((np.ones(len(known)), (known, group[known])), (len(group), groups))


@dataclass(frozen=True)
class GroupCounts:
    """One attribute's groups, over all rows or within one stratum."""

    attribute: str
    stratum: str
    groups: list[str]
    sums: np.ndarray
    """[group, *AXES, SUMS]."""
    ungrouped: np.ndarray
    """[*AXES, SUMS] of the people who are in none of `groups`."""

    @classmethod
    def of(
        cls,
        groups: list[str],
        membership: coo_array,
        states: Sequence[np.ndarray],
        sums: np.ndarray,
        *,
        attribute: str = "",
        stratum: str = "",
    ) -> Self:
        """`membership` is [row, group]: the share of each row that counts toward each group.

        `states` has each row's position in STATES for each of AXES. `sums` is [row, SUMS].
        """
        cells = int(np.prod(_SHAPE[:-1]))
        cell = np.ravel_multi_index([s.astype(int) for s in states], _SHAPE[:-1], mode="wrap")

        def add_up(index: np.ndarray, share: np.ndarray, of: np.ndarray, size: int) -> np.ndarray:
            terms = of * np.column_stack([share, share, share**2])
            return np.column_stack([np.bincount(index, term, size) for term in terms.T])

        row, group = membership.coords
        inside = add_up(group * cells + cell[row], membership.data, sums[row], len(groups) * cells)
        outside = add_up(cell, 1 - np.bincount(row, membership.data, len(cell)), sums, cells)
        return cls(attribute, stratum, groups, inside.reshape(-1, *_SHAPE), outside.reshape(_SHAPE))

    @property
    def total(self) -> np.ndarray:
        """[*AXES, SUMS] of everyone, whether or not they have a group."""
        return self.sums.sum(axis=0) + self.ungrouped

    def share(self, outcome: Outcome) -> Proportion:
        """Each group's rate of the outcome."""
        return Proportion.of_sums(*_sides(self.sums, outcome))

    def share_of_others(self, outcome: Outcome) -> Proportion:
        """For each group, the same rate among all the other groups."""
        return Proportion.of_sums(*(side.sum(0) - side for side in _sides(self.sums, outcome)))

    def share_of_everyone(self, outcome: Outcome) -> Proportion:
        return Proportion.of_sums(*(side[0] for side in _sides(self.total[None], outcome)))

    def unknown_rows(self, column: str) -> np.ndarray:
        """Each group's rows that lack a value in one of AXES."""
        return _summed(self.sums, {column: STATES.index("")})[:, 0]

    def only(self, kept: np.ndarray) -> Self:
        """The people of the other groups count as ungrouped."""
        groups = [group for group, keep in zip(self.groups, kept, strict=True) if keep]
        ungrouped = self.ungrouped + self.sums[~kept].sum(axis=0)
        return replace(self, groups=groups, sums=self.sums[kept], ungrouped=ungrouped)

    def unweighted(self) -> Self:
        rows = [0] * len(SUMS)
        return replace(self, sums=self.sums[..., rows], ungrouped=self.ungrouped[..., rows])

    def over(self, groups: list[str]) -> Self:
        """Laid out for another list that holds all its groups, with zeros for the rest."""
        sums, position = np.zeros((len(groups), *_SHAPE)), {g: i for i, g in enumerate(groups)}
        np.add.at(sums, np.array([position[group] for group in self.groups], int), self.sums)
        return replace(self, groups=groups, sums=sums)

    def __add__(self, other: "GroupCounts") -> Self:
        groups = sorted({*self.groups, *other.groups})
        sums = self.over(groups).sums + other.over(groups).sums
        return replace(self, groups=groups, sums=sums, ungrouped=self.ungrouped + other.ungrouped)


def _sides(sums: np.ndarray, outcome: Outcome) -> list[np.ndarray]:
    """[group, SUMS] of the eligible people who had the outcome, and of those who did not."""
    return [_summed(sums, side.conditions) for side in (outcome, outcome.opposite)]


def _summed(sums: np.ndarray, states: dict[str, Any]) -> np.ndarray:
    picked = sums[:, *(int(states[axis]) if axis in states else slice(None) for axis in AXES)]
    return picked.sum(axis=tuple(range(1, picked.ndim - 1)))


@dataclass(frozen=True)
class Counts:
    """All that findings and change need to know of a snapshot, or of several pooled."""

    parts: list[GroupCounts]
    """For each attribute in turn: over all rows, then within each stratum."""

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        """From the rows of counts.csv. Raises ValueError for a state that is not in STATES."""
        states = np.array(
            [[STATES.index(state) for state in table[axis].tolist()] for axis in AXES]
        )
        names, sums = table["group"].to_numpy(object), table[SUMS].to_numpy(float)
        parts = []
        for (attribute, stratum), rows in table.groupby(["attribute", "stratum"]).indices.items():
            groups = sorted(set(names[rows]) - {""})
            membership = one_hot(pd.Index(groups, object).get_indexer(names[rows]), len(groups))
            part = GroupCounts.of(groups, membership, list(states[:, rows]), sums[rows])
            parts.append(replace(part, attribute=attribute, stratum=stratum))
        return cls._in_order(parts, table["attribute"].unique())

    @classmethod
    def pooled(cls, months: Sequence["Counts"]) -> Self:
        """Their sum, on the attributes that all of them have."""
        shared = [name for name in months[-1].overall if all(name in m.overall for m in months)]
        alike: dict[tuple[str, str], list[GroupCounts]] = defaultdict(list)
        for part in (part for month in months for part in month.only(shared)):
            alike[part.attribute, part.stratum].append(part)
        return cls._in_order([sum(parts[1:], parts[0]) for parts in alike.values()], shared)

    @classmethod
    def _in_order(cls, parts: list[GroupCounts], attributes: Iterable[str]) -> Self:
        order = list(attributes)
        return cls(sorted(parts, key=lambda part: (order.index(part.attribute), part.stratum)))

    def __iter__(self) -> Iterator[GroupCounts]:
        return iter(self.parts)

    @cached_property
    def overall(self) -> dict[str, GroupCounts]:
        """Each attribute over all rows."""
        return {part.attribute: part for part in self if not part.stratum}

    @property
    def label_rows(self) -> list[int]:
        """How many rows have each of STATES as their label."""
        everyone = self.parts[0].total if self.parts else np.zeros(_SHAPE)
        return [int(_summed(everyone[None], {schema.LABEL: state})[0, 0]) for state in range(3)]

    @property
    def label_problem(self) -> str:
        """Why the labels cannot support error rates, or empty if they can."""
        unfavourable, favourable, _ = self.label_rows
        if not favourable and not unfavourable:
            return "awaiting labels"
        if not favourable or not unfavourable:
            return f"unusable labels: every one is {'' if favourable else 'un'}favourable"
        return ""

    def only(self, attributes: Collection[str]) -> Self:
        return type(self)([part for part in self if part.attribute in attributes])

    def without_labels(self) -> Self:
        def forget(sums: np.ndarray) -> np.ndarray:
            axis = AXES.index(schema.LABEL) - len(_SHAPE)
            merged = sums.sum(axis, keepdims=True)
            return np.concatenate([0 * merged, 0 * merged, merged], axis)

        return type(self)(
            [replace(p, sums=forget(p.sums), ungrouped=forget(p.ungrouped)) for p in self]
        )

    def respelt(self, spelling: Callable[[str, str], str]) -> Self:
        """`spelling` gives a group's new name from its attribute and its old name."""
        parts = [replace(p, groups=[spelling(p.attribute, g) for g in p.groups]) for p in self]
        return type(self)([part.over(sorted(set(part.groups))) for part in parts])
