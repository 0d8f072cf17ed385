"""Evidence on a ratio of rates: counts of people by group and outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from reaudit.base.matching import JOINT, group_key
from reaudit.base.outcomes import Outcome
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.disparity.evidence.base import Evidence, Missing
from reaudit.disparity.measures import Measure
from reaudit.disparity.strata import mantel_haenszel, matched_rows, shares_within
from reaudit.stats.contrasts import Ratio
from reaudit.stats.means import FEW
from reaudit.stats.proportions import Estimate, Proportion
from reaudit.stats.ratio_tests import Limit

MIX_MOVED = "the groups' shares and the overall rate both moved, so pooling would mislead"
ONE_SIDED_CUT = "the cut favours everyone or no one, so it may be on another scale than the column"
MATERIAL = 0.02
"""Pooling months distorts a ratio if it moves it by more than this."""
_NO_CHANCE = 200
"""So many people do not all fall on one side of a real cut by chance."""


def _decided_alike(counts: Counts) -> int:
    """How many people have a decision, if they all have the same one. Otherwise 0."""
    refused, favoured, _ = counts.rows.sum(axis=0)
    return 0 if refused and favoured else int(refused + favoured)


@dataclass(frozen=True)
class Rates(Evidence):
    outcome: Outcome
    cells: GroupCounts
    counts: Counts | None
    """Of the whole period, unless the cells have been laid out anew."""
    months: Sequence[Counts] = ()
    """Those that are pooled in it."""

    @classmethod
    def of(cls, counts: Counts, measure: Measure, months: Sequence[Counts] = ()) -> list[Self]:
        assert measure.outcome is not None
        return [
            cls(
                measure,
                cells.attribute,
                cells.stratum,
                cells.groups,
                measure.outcome,
                cells,
                counts,
                months,
            )
            for cells in counts
        ]

    @property
    def is_estimated(self) -> bool:
        return self.cells.is_estimated

    @cached_property
    def obstacle(self) -> str:
        unknown = self.counts.why_unknown(self.outcome) if self.counts else ""
        if not unknown and self.measure.is_cut and self.counts:
            latest = self.months[-1] if self.months else self.counts
            if _decided_alike(self.counts) or _decided_alike(latest) >= _NO_CHANCE:
                return ONE_SIDED_CUT
        return unknown or (MIX_MOVED if self._is_confounded_by_month() else "")

    @property
    def can_be_pooled(self) -> bool:
        """To leave out the small months in which everyone was favoured would bias the rest."""
        is_small = self.counts is not None and _decided_alike(self.counts) < _NO_CHANCE
        return not self.obstacle or (self.obstacle == ONE_SIDED_CUT and is_small)

    @cached_property
    def sizes(self) -> Proportion:
        return self.cells.share(self.outcome)

    def contrast(self, group: Any, rival: Any) -> Ratio:
        group, rival = np.broadcast_arrays(group, rival)
        return self._ratio(self.sizes[group], self.sizes[rival])

    def why_untestable(self, group: int, rival: int) -> str:
        if self.measure.sign < 0:
            return "its rate and the reference group's are both 0"
        return "the reference group's rate is 0"

    def over(self, groups: list[str]) -> Self:
        return self._with(self.cells.over(groups))

    def emptied(self) -> Self:
        cells = self.cells
        return self._with(replace(cells, sums=0 * cells.sums, ungrouped=0 * cells.ungrouped))

    def pooled(self, later: Sequence[Self]) -> Self:
        months = [month.cells for month in (self, *later)]
        return self._with(
            replace(
                self.cells,
                sums=np.sum([cells.sums for cells in months], axis=0),
                ungrouped=np.sum([cells.ungrouped for cells in months], axis=0),
                is_estimated=any(cells.is_estimated for cells in months),
            )
        )

    def missing(self) -> Missing:
        blank = self.cells.blank_rows(self.outcome)
        lacking = [name for name in self.outcome.conditions if self.cells.unknown_rows(name).any()]
        return Missing(blank[:-1], blank[-1], lacking)

    def at_worst(self, group: Any, rival: Any, *, rival_at_best: bool = True) -> Ratio:
        (group, rival), (worst, best) = np.broadcast_arrays(group, rival), self._bounds
        return self._ratio(worst[group], (best if rival_at_best else self.sizes)[rival])

    def tipping_point(self, group: int, rival: int) -> tuple[float, int] | None:
        known, worst = self.sizes[group], self._bounds[0][group]
        rate_at_limit = self.measure.limit * self.sizes.rate[rival]
        margin, least = (side.hits - rate_at_limit * side.total for side in (known, worst))
        if self.is_estimated or not self.measure.sign * margin > 0 > self.measure.sign * least:
            return None
        return float(margin / (margin - least)), int(worst.rows - known.rows)

    def together(self, members: np.ndarray, rival: int) -> Ratio:
        share = self.cells.only(members).share_of_groups(self.outcome)
        return self._ratio(share, self.sizes[rival])

    def across(
        self, strata: Sequence[Self], rival: int, level: float
    ) -> tuple[Estimate, np.ndarray]:
        within = Proportion.stack(stratum.sizes for stratum in strata)
        return mantel_haenszel(within, rival, level=level), matched_rows(within, rival, self.sizes)

    def is_covered_by(self, strata: Sequence[Self]) -> bool:
        whole, *parts = (e.cells.share_of_everyone(self.outcome).rows for e in (self, *strata))
        return bool(sum(parts) >= whole)

    def _is_confounded_by_month(self) -> bool:
        """Whether a pooled ratio lies outside the interval of the same ratio within months."""
        cell = self.attribute, self.stratum
        months = [month.by_cell[cell] for month in self.months if cell in month.by_cell]
        if len(months) < 2 or len(self.groups) < 2:
            return False
        largest, within = (
            int(self.sizes.rows.argmax()),
            shares_within(months, self.groups, self.outcome),
        )
        value, low, high = mantel_haenszel(within, largest, level=0.95)
        pooled = self.contrast(np.arange(len(self.groups)), largest).value
        differs = ((pooled < low) | (pooled > high)) & (np.abs(pooled - value) > MATERIAL)
        # A weakly estimated group's rate is mostly noise, and is often clipped at 0 or 1.
        is_noise = self.sizes.is_estimated & (self.sizes.support < FEW)
        return bool((differs & ~is_noise).any())

    def _with(self, cells: GroupCounts) -> Self:
        return replace(self, groups=cells.groups, cells=cells, counts=None, months=())

    def _ratio(self, group: Proportion, rival: Proportion) -> Ratio:
        limit = Limit(self.measure.limit, self.measure.sign)
        return Ratio.of(group, rival, limit, 1 if self.measure.any_gap_breaches else limit.ratio)

    @cached_property
    def _bounds(self) -> list[Proportion]:
        """Each group's rate at its worst and its best, whatever the blanks stand for (Manski)."""
        others = self._possible_members()
        lowest = self.cells.lowest_share(self.outcome, others)
        highest = self.cells.lowest_share(self.outcome.opposite, others).opposite
        return [lowest, highest][:: self.measure.sign]

    def _possible_members(self) -> np.ndarray | None:
        """For each group of an intersection, the ungrouped people whom no known part rules out."""
        parts, names = self.attribute.split(JOINT), [group.split(JOINT) for group in self.groups]
        if self.counts is None or self.is_estimated or len(parts) < 2:
            return None
        singles = [p for p in self.counts if p.attribute in parts and p.stratum == self.stratum]
        if not singles or any(len(name) != len(parts) for name in names):
            return None
        possible = []
        for single in singles:
            position = {group_key(group): index for index, group in enumerate(single.groups)}
            own = [position[group_key(name[parts.index(single.attribute)])] for name in names]
            unplaced = single.sums.copy()
            np.subtract.at(unplaced, own, self.cells.sums)
            possible.append(np.maximum(single.ungrouped + unplaced[own], 0))
        return np.asarray(np.min(possible, axis=0))
