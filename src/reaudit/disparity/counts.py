"""Sums of people by group, stratum and outcome. They add up over months."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from reaudit.base import rows as schema
from reaudit.base.outcomes import Outcome
from reaudit.stats.means import FEW
from reaudit.stats.proportions import Proportion, divide

COUNTS_FORMAT, UNCALIBRATED_FORMAT, ESTIMATED_FORMAT = 1, 2, 3
"""The formats of counts.csv.

The last two mark rows of estimated groups, whose Σw may be negative. Only the last has a
calibration error and allows for place.
"""
AXES = (schema.LABEL, schema.DECISION)
"""The outcome columns. Each has an axis in the sums."""
STATES = ["0", "1", ""]
"""The values along each outcome axis, as spelt in counts.csv: unfavourable, favourable, unknown."""
SUMS = ["n", "weight", "weight_squared"]
Labelled = Literal["all", "favoured", "refused"]
"""Whose true outcome is observed: everyone's, or only the favoured or the refused people's."""
_SHAPE = (*[len(STATES)] * len(AXES), len(SUMS) + 1)
"""In memory there is a fourth sum: the rows times their calibration error."""


def one_hot(group: np.ndarray, groups: int) -> coo_array:
    """The membership matrix for recorded groups. A row with group −1 belongs to none."""
    known = np.flatnonzero(group >= 0)
    return coo_array((np.ones(len(known)), (known, group[known])), (len(group), groups))


@dataclass(frozen=True)
class GroupCounts:
    """The counts of one attribute's groups, over all rows or within one stratum."""

    attribute: str
    stratum: str
    groups: list[str]
    sums: np.ndarray
    """Each group's sums by label and decision, as [group, *AXES, SUMS]."""
    ungrouped: np.ndarray
    """[*AXES, SUMS] of the people who are in none of `groups`."""
    is_estimated: bool = False
    """Whether group membership is estimated, so that the sums come from `stats.unmixing`."""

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
        """Sum rows by group. `membership` [row, group] is each row's share in each group.

        `states` has each row's position in STATES for each of AXES. `sums` is [row, SUMS], with or
        without the fourth sum.
        """
        sums = np.pad(sums, [(0, 0), (0, _SHAPE[-1] - sums.shape[1])])
        cells = int(np.prod(_SHAPE[:-1]))
        cell = np.ravel_multi_index([s.astype(int) for s in states], _SHAPE[:-1], mode="wrap")

        def add_up(index: np.ndarray, share: np.ndarray, of: np.ndarray, size: int) -> np.ndarray:
            terms = of * np.column_stack([share, share, share**2, share])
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
        if outcome not in self._shares:
            self._shares[outcome] = self._share_of(outcome)
        return self._shares[outcome]

    @cached_property
    def _shares(self) -> dict[Outcome, Proportion]:
        return {}

    def _share_of(self, outcome: Outcome) -> Proportion:
        share = self._share(*_sides(self.sums, outcome))
        if not (self.is_estimated and outcome.among):
            return share
        # Counting the eligible by their probabilities would understate gaps in who is eligible.
        rows, total = _summed(self.sums, {})[:, :2].T
        unmixed = np.rint(rows * np.minimum(divide(share.total, total), 1))
        return replace(share, rows=np.where(share.size >= FEW, unmixed, share.rows))

    def share_of_others(self, outcome: Outcome) -> Proportion:
        """For each group, the outcome's rate among all the other groups."""
        return self._share(*(side.sum(0) - side for side in _sides(self.sums, outcome)))

    def share_of_groups(self, outcome: Outcome) -> Proportion:
        """The rate of all the groups together."""
        return self._share(*(side.sum(0) for side in _sides(self.sums, outcome)))

    def share_of_everyone(self, outcome: Outcome) -> Proportion:
        return Proportion.of_sums(*(side[0] for side in _sides(self.total[None], outcome)))

    def unknown_rows(self, column: str) -> np.ndarray:
        """Each group's rows that lack a value in one of AXES."""
        return _summed(self.sums, {column: STATES.index("")})[:, 0]

    def blank_rows(self, outcome: Outcome) -> np.ndarray:
        """The rows excluded from the rate by a missing value: per group, then for the ungrouped."""
        eligible = outcome.among.conditions if outcome.among else {}
        possible = _possible(np.concatenate([self.sums, self.ungrouped[None]]), eligible)
        counted = sum(side[:, 0] for side in _sides(self.sums, outcome))
        return np.asarray(possible[:, 0] - np.append(counted, 0))

    def lowest_share(self, outcome: Outcome, others: np.ndarray | None = None) -> Proportion:
        """Each group's worst-case rate, given the people whose group or outcome is unknown.

        Everyone who might lack the outcome is assumed to lack it, and to be in the group. `others`,
        shaped like `sums`, holds the people who might be in each group. By default these are all
        the ungrouped people.
        """
        everyone = self.sums + (self.ungrouped if others is None else others)
        misses = _possible(everyone, outcome.opposite.conditions)
        return self._share(_summed(self.sums, outcome.conditions), misses)

    def _share(self, hits: np.ndarray, misses: np.ndarray) -> Proportion:
        return Proportion.of_sums(hits, misses, is_estimated=self.is_estimated)

    def only(self, kept: np.ndarray) -> Self:
        """Keep the selected groups, and count everyone else as ungrouped."""
        groups = [group for group, keep in zip(self.groups, kept, strict=True) if keep]
        ungrouped = self.ungrouped + self.sums[~kept].sum(axis=0)
        return replace(self, groups=groups, sums=self.sums[kept], ungrouped=ungrouped)

    def unweighted(self) -> Self:
        rows = [*[0] * len(SUMS), -1]
        return replace(self, sums=self.sums[..., rows], ungrouped=self.ungrouped[..., rows])

    def over(self, groups: list[str]) -> Self:
        """Reindex to a superset of the groups, with zeros for the added ones."""
        sums, position = np.zeros((len(groups), *_SHAPE)), {g: i for i, g in enumerate(groups)}
        np.add.at(sums, np.array([position[group] for group in self.groups], int), self.sums)
        return replace(self, groups=groups, sums=sums)

    def __add__(self, other: "GroupCounts") -> Self:
        groups = sorted({*self.groups, *other.groups})
        sums = self.over(groups).sums + other.over(groups).sums
        ungrouped, is_estimated = (
            self.ungrouped + other.ungrouped,
            self.is_estimated or other.is_estimated,
        )
        return replace(
            self, groups=groups, sums=sums, ungrouped=ungrouped, is_estimated=is_estimated
        )


def _sides(sums: np.ndarray, outcome: Outcome) -> list[np.ndarray]:
    """[group, SUMS] of the eligible people who had the outcome, and of those who did not."""
    return [_summed(sums, side.conditions) for side in (outcome, outcome.opposite)]


def _possible(sums: np.ndarray, conditions: dict[str, bool]) -> np.ndarray:
    """[group, SUMS] of the people who meet the conditions, or might if no value were missing."""
    states = product(*([int(value), STATES.index("")] for value in conditions.values()))
    return np.sum([_summed(sums, dict(zip(conditions, s, strict=True))) for s in states], axis=0)


def _summed(sums: np.ndarray, states: dict[str, Any]) -> np.ndarray:
    picked = sums[:, *(int(states[axis]) if axis in states else slice(None) for axis in AXES)]
    return picked.sum(axis=tuple(range(1, picked.ndim - 1)))


@dataclass(frozen=True)
class Counts:
    """The counts of one snapshot or several pooled, from which findings are computed."""

    parts: list[GroupCounts]
    """For each attribute in turn, its counts over all rows and then within each stratum."""
    labelled: Labelled = "all"

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> Self:
        """Build counts from counts.csv. Raises ValueError for a state that is not in STATES."""
        states = np.array(
            [[STATES.index(state) for state in table[axis].tolist()] for axis in AXES]
        )
        names, sums = table["group"].to_numpy(object), table[SUMS].to_numpy(float)
        sums = np.column_stack([sums, table["n"] * table["calibration_error"].fillna(0)])
        parts, estimated = [], set(table.loc[table["format"] != COUNTS_FORMAT, "attribute"])
        for (attribute, stratum), rows in table.groupby(["attribute", "stratum"]).indices.items():
            groups = sorted(set(names[rows]) - {""})
            membership = one_hot(pd.Index(groups, object).get_indexer(names[rows]), len(groups))
            part = GroupCounts.of(groups, membership, list(states[:, rows]), sums[rows])
            parts.append(
                replace(
                    part, attribute=attribute, stratum=stratum, is_estimated=attribute in estimated
                )
            )
        return cls._in_order(parts, table["attribute"].unique())

    @classmethod
    def pooled(cls, months: Sequence["Counts"]) -> Self:
        """Sum several months, keeping only the attributes that all of them have."""
        shared = [name for name in months[-1].overall if all(name in m.overall for m in months)]
        total = cls.added(part for month in months for part in month.only(shared))
        total = cls._in_order(total.parts, shared)
        selective = {month.labelled for month in months} - {"all"}
        if len(selective) > 1:
            return total.without_labels()
        return total.with_labels_of(selective.pop()) if selective else total

    @classmethod
    def added(cls, parts: Iterable[GroupCounts]) -> Self:
        """Combine parts, summing those with the same attribute and stratum."""
        alike: dict[tuple[str, str], list[GroupCounts]] = defaultdict(list)
        for part in parts:
            alike[part.attribute, part.stratum].append(part)
        summed = [sum(parts[1:], parts[0]) for parts in alike.values()]
        return cls._in_order(summed, dict.fromkeys(attribute for attribute, _ in alike))

    @classmethod
    def _in_order(cls, parts: list[GroupCounts], attributes: Iterable[str]) -> Self:
        order = list(attributes)
        return cls(sorted(parts, key=lambda part: (order.index(part.attribute), part.stratum)))

    def __iter__(self) -> Iterator[GroupCounts]:
        return iter(self.parts)

    @cached_property
    def overall(self) -> dict[str, GroupCounts]:
        """Each attribute's counts over all rows."""
        return {part.attribute: part for part in self if not part.stratum}

    @cached_property
    def by_cell(self) -> dict[tuple[str, str], GroupCounts]:
        """The parts, keyed by attribute and stratum."""
        return {(part.attribute, part.stratum): part for part in self}

    def strata(self, attribute: str, column: str) -> list[GroupCounts]:
        """The attribute's counts within each value of a stratum column."""
        return [p for p in self if p.attribute == attribute and p.stratum.startswith(f"{column}=")]

    @property
    def rows(self) -> np.ndarray:
        """The number of rows with each pair of STATES, as [label, decision]."""
        return (self.parts[0].total if self.parts else np.zeros(_SHAPE))[..., 0].astype(int)

    @property
    def label_rows(self) -> list[int]:
        """How many rows have each of STATES as their label."""
        return list(map(int, self.rows.sum(axis=1)))

    @property
    def label_problem(self) -> str:
        """Why the labels cannot support error rates, or empty if they can."""
        unfavourable, favourable, _ = self.label_rows
        if not favourable and not unfavourable:
            return "awaiting labels"
        if not favourable or not unfavourable:
            return f"unusable labels: every one is {'' if favourable else 'un'}favourable"
        return ""

    def can_never_show(self, outcome: Outcome) -> bool:
        """Whether the outcome's rate needs labels that are never observed."""
        seen = Outcome(schema.DECISION, favourable=self.labelled == "favoured")
        return (
            self.labelled != "all" and schema.LABEL in outcome.conditions and outcome.among != seen
        )

    def why_unknown(self, outcome: Outcome) -> str:
        """Why the labels cannot give this outcome's rate, or empty if they can."""
        if self.can_never_show(outcome):
            unseen = "refused" if self.labelled == "favoured" else "favoured"
            return f"needs the outcomes of {unseen} people, which are not known"
        return self.label_problem if schema.LABEL in outcome.conditions else ""

    def only(self, attributes: Collection[str]) -> Self:
        return replace(self, parts=[part for part in self if part.attribute in attributes])

    def without_labels(self, decisions: Sequence[int] = range(len(STATES))) -> Self:
        """Treat the labels as unknown for people whose decision is in one of these states."""

        def forget(sums: np.ndarray) -> np.ndarray:
            sums = sums.copy()
            for decision in decisions:
                sums[..., -1, decision, :] = sums[..., decision, :].sum(axis=-2)
                sums[..., :-1, decision, :] = 0
            return sums

        parts = [replace(p, sums=forget(p.sums), ungrouped=forget(p.ungrouped)) for p in self]
        return replace(self, parts=parts)

    def with_labels_of(self, labelled: Labelled) -> Self:
        """Keep only the labels of the `labelled` people.

        The few labels of other people are exceptions, or were filled in.
        """
        if labelled == "all":
            return self
        others = [state for state in range(len(STATES)) if state != (labelled == "favoured")]
        return replace(self.without_labels(others), labelled=labelled)
