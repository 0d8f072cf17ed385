"""Every protected attribute's groups, intersections included, for rows that models decide on."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.base.matching import group_key
from reaudit.disparity.attributes import attributes_of, named_reference
from reaudit.disparity.counts import STATES, GroupCounts
from reaudit.disparity.estimated import estimated_part, positions_by_code
from reaudit.disparity.performance import decision_counts, with_total
from reaudit.disparity.tally import group_of_cells
from reaudit.learning.estimates import estimates_in, training_shares
from reaudit.settings.columns import Columns
from reaudit.stats.gaps import group_means
from reaudit.stats.proportions import Proportion, divide, rate_interval
from reaudit.stats.sums import cell_sums
from reaudit.stats.unmixing import Membership, Unmixing

Keys = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class Grouping(ABC):
    """Sums rows by one attribute's groups, whether those were recorded or estimated."""

    is_estimated: ClassVar[bool] = False
    names: list[str]
    named: int | None
    """The position of the reference that params name."""

    @abstractmethod
    def sums(self, keys: Keys, shape: tuple[int, ...], weight: np.ndarray) -> np.ndarray:
        """`cell_sums` for each group, as [group, *shape, sum].

        Estimated groups have a fourth sum, as in `Proportion.of_sums`, and Σw may be negative.
        """

    @abstractmethod
    def counts(self, decision: np.ndarray, label: np.ndarray, weight: np.ndarray) -> GroupCounts:
        """Count decisions by group and label."""

    @abstractmethod
    def means(self, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """The weighted mean in each group that occurs."""

    @abstractmethod
    def support(self, weight: np.ndarray) -> np.ndarray:
        """Each group's rows of positive weight, or an estimated group's effective size."""

    @abstractmethod
    def members(self, code: int) -> np.ndarray:
        """Each row's share in one group, from 0 to 1. It is for training, and not for figures."""

    @abstractmethod
    def take(self, kept: np.ndarray) -> Self:
        """The grouping of some of the rows."""

    def large(self, weight: np.ndarray, min_size: int) -> np.ndarray:
        """The positions of the groups that have enough rows to compare."""
        return np.flatnonzero(self.support(weight) >= min_size)

    def reference(self, among: np.ndarray, decision: np.ndarray, weight: np.ndarray) -> int:
        """The named reference, or else the group with the highest lower confidence bound."""
        if self.named is not None and self.named in among:
            return self.named
        sums = self.sums((decision,), (2,), weight)[among]
        rates = Proportion.of_sums(sums[:, 1], sums[:, 0], is_estimated=self.is_estimated)
        return int(among[np.argmax(np.nan_to_num(rate_interval(rates, 0.95).low))])


@dataclass(frozen=True)
class RecordedGrouping(Grouping):
    group: np.ndarray
    """Each row's position in `names`, or −1."""

    def sums(self, keys: Keys, shape: tuple[int, ...], weight: np.ndarray) -> np.ndarray:
        return cell_sums((self.group, *keys), (len(self.names) + 1, *shape), weight)[:-1]

    def counts(self, decision: np.ndarray, label: np.ndarray, weight: np.ndarray) -> GroupCounts:
        return decision_counts(decision, label, self.group, weight, self.names)

    def means(self, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        return group_means(values, self.group, weight)

    def support(self, weight: np.ndarray) -> np.ndarray:
        return np.bincount(self.group[(self.group >= 0) & (weight > 0)], minlength=len(self.names))

    def members(self, code: int) -> np.ndarray:
        return np.asarray(self.group == code)

    def take(self, kept: np.ndarray) -> Self:
        return replace(self, group=self.group[kept])


@dataclass(frozen=True)
class EstimatedGrouping(Grouping):
    """Groups known only as probabilities. Figures use the signed weights of `stats.unmixing`."""

    is_estimated: ClassVar[bool] = True
    people: Membership
    weight: np.ndarray
    errors: np.ndarray
    """The calibration error of each of the groups of `people`."""
    part: np.ndarray
    """Each row's code for an intersection's recorded parts, or −1. Each is unmixed on its own."""
    places: list[tuple[int, int]]
    """For each of `names`, its code in `part` and its group in `people`."""
    shares: np.ndarray | None = None
    """The result of `training_shares`, for training rows only."""

    def sums(self, keys: Keys, shape: tuple[int, ...], weight: np.ndarray) -> np.ndarray:
        cell = np.ravel_multi_index([key.astype(int) for key in keys], shape, mode="wrap")
        sums = np.zeros((len(self.names), size := int(np.prod(shape)), 4))
        for into, (part, group) in zip(sums, self.places, strict=True):
            if part in self._unmixed:
                rows, unmixing, factors = self._unmixed[part]
                signed = factors[group] * weight[rows]
                chance = unmixing.people.chance[group] * (weight[rows] > 0)
                terms = chance, signed, unmixing.widening[group] * signed**2
                into[:, :3] = np.column_stack([np.bincount(cell[rows], t, size) for t in terms])
                into[:, 3] = into[:, 0] * self.errors[group]
        return sums.reshape(len(self.names), *shape, 4)

    def counts(self, decision: np.ndarray, label: np.ndarray, weight: np.ndarray) -> GroupCounts:
        sums = self.sums((label, decision), (len(STATES),) * 2, weight)
        cells = GroupCounts("", "", self.names, sums, sums.sum(axis=0), is_estimated=True)
        return with_total(cells, decision, label, weight)

    def means(self, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
        totals, sums = (self._totals(each)[:, 1] for each in (weight, weight * values))
        return divide(sums, totals)[totals > 0]

    def support(self, weight: np.ndarray) -> np.ndarray:
        totals = self._totals(weight)
        return Proportion.of_sums(totals, 0 * totals, is_estimated=True).support

    def members(self, code: int) -> np.ndarray:
        assert self.shares is not None
        part, group = self.places[code]
        return np.asarray(self.shares[group] * (self.part == part))

    def take(self, kept: np.ndarray) -> Self:
        return replace(
            self,
            people=self.people[kept],
            weight=self.weight[kept],
            part=self.part[kept],
            shares=None if self.shares is None else self.shares[:, kept],
        )

    def only(self, names: Collection[str]) -> Self:
        """Report on these groups only. The others are still told apart from them."""
        kept = [code for code, name in enumerate(self.names) if name in names]
        return replace(
            self,
            names=[self.names[code] for code in kept],
            named=kept.index(self.named) if self.named in kept else None,
            places=[self.places[code] for code in kept],
        )

    def _totals(self, weight: np.ndarray) -> np.ndarray:
        return self.sums((np.zeros(len(weight)),), (1,), weight)[:, 0]

    @cached_property
    def _unmixed(self) -> dict[int, tuple[np.ndarray, Unmixing, np.ndarray]]:
        """For each part: its rows, their regression, and [group, row] factors on their weights."""
        found = {}
        for part, rows in positions_by_code(np.where(self.weight > 0, self.part, -1)).items():
            unmixing = Unmixing.of(self.people[rows], self.weight[rows])
            found[part] = rows, unmixing, unmixing.weights() / self.weight[rows]
        return found


Groupings = dict[str, Grouping]
"""Groupings, keyed by attribute."""


def groupings_of(
    frame: pd.DataFrame, columns: Columns, *, inputs: np.ndarray | None = None
) -> Groupings:
    """Group the rows by every attribute. Give their encoded `inputs` to train on them."""
    estimates = estimates_in(frame)
    recorded = [name for name in columns.protected if schema.GROUP + name in frame]
    answers = frame[[schema.GROUP + name for name in recorded]].astype("str").fillna("")
    shares = {
        name: None if inputs is None else training_shares(estimated, frame, inputs)
        for name, estimated in estimates.items()
    }
    groupings: Groupings = {}
    for attribute, parts in attributes_of(columns).items():
        if not {*recorded, *estimates}.issuperset(parts):
            continue
        reference = named_reference(attribute, columns)
        if estimated := estimated_part(estimates, parts):
            patterns = estimated.patterns(answers, parts, columns)
            patterns = patterns.set_categories(known := list(filter(None, patterns.categories)))
            if names := estimated.names(known):
                groupings[attribute] = EstimatedGrouping(
                    names,
                    _position(reference, names),
                    estimated.people,
                    estimated.weight,
                    estimated.errors,
                    patterns.codes,
                    [divmod(code, len(estimated.groups)) for code in range(len(names))],
                    shares[estimated.attribute],
                )
            continue
        group, groups = pd.factorize(group_of_cells(answers, parts).replace("", None), sort=True)
        if names := list(groups):
            groupings[attribute] = RecordedGrouping(names, _position(reference, names), group)
    return groupings


def _position(reference: str | None, names: list[str]) -> int | None:
    positions = {group_key(name): position for position, name in enumerate(names)}
    return positions.get(group_key(reference or ""))
