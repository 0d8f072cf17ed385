"""Evidence on the gap in an amount's mean: the rows of amount_sums.csv."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from reaudit.disparity.evidence.gaps import ESTIMATED, UNGROUPED, Gaps, Pieces, estimated_fields
from reaudit.disparity.measures import Measure
from reaudit.disparity.non_answers import is_group
from reaudit.settings.columns import Columns
from reaudit.stats.means import FEW, Mean, spread_of_sums
from reaudit.stats.proportions import divide
from reaudit.stats.sensitivity import Side

SUMS = ["weight", "weight_squared", "total", "total_by_weight", "squares_by_weight"]


@dataclass(frozen=True)
class Means(Gaps):
    FIELDS = [*SUMS, "n", "blank", "hidden", "hidden_weight", *ESTIMATED]
    """The hidden ones count the people in cells too small for their amounts to be stored."""

    @classmethod
    def of(cls, table: pd.DataFrame, measure: Measure, columns: Columns) -> list[Self]:
        """Build the evidence for each attribute and stratum from one month's rows."""
        table = table[table["subject"] == measure.subject]
        given = table[[*SUMS, "n", "blank"]].to_numpy(float, na_value=np.nan)
        is_hidden = table["total"].isna().to_numpy()
        hidden = table[["n", "weight"]].to_numpy(float) * is_hidden[:, None]
        given = np.hstack([given, hidden, estimated_fields(table)])
        given[is_hidden, : len(SUMS) + 1] = 0
        names, found = table["group"].to_numpy(object), []
        cells = table.groupby(["attribute", "stratum"], sort=False).indices
        for (attribute, stratum), rows in sorted(cells.items(), key=lambda cell: cell[1][0]):
            groups = sorted({g for g in names[rows] if g and is_group(attribute, g, columns)})
            sums = np.zeros((len(groups) + 1, len(cls.FIELDS)))
            np.add.at(sums, pd.Index(groups, object).get_indexer(names[rows]), given[rows])
            found.append(cls(measure, attribute, stratum, groups, sums[None]))
        return found

    @cached_property
    def means(self) -> Mean:
        """The mean amounts, as [month, group and then UNGROUPED]."""
        means = Mean.of_sums(self.sums[..., : len(SUMS)])
        # The mean of a weakly estimated group can fall below zero, where it has no logarithm.
        is_absurd = self.measure.in_logs & (means.value <= 0)
        return means._replace(value=np.where(is_absurd, np.nan, means.value))

    @property
    def calibration_errors(self) -> np.ndarray:
        """Each group's, in the first month."""
        return self._field("calibration_error")[0, :UNGROUPED]

    @property
    def _effective(self) -> np.ndarray:
        return np.asarray(self.means.size)

    def why_untestable(self, group: int, rival: int) -> str:
        return "too few of them have an amount in the same snapshots as the reference group"

    def _pieces(self, group: np.ndarray, rival: np.ndarray) -> Pieces:
        spread, rows = self._sides.spread, self._field("n")
        own, theirs = (
            _cautious(Mean(*(part[:, at] for part in self.means)), spread[:, other], self.measure)
            for at, other in ((group, rival), (rival, group))
        )
        gap = own.minus(theirs, in_logs=self.measure.in_logs)
        # The log of a mean is too low by half its variance.
        bias = gap.error**2 / 2 * self.measure.in_logs
        weight = self._field("weight")[:, group]
        return Pieces(gap, own.value, weight, rows[:, group], rows[:, rival], 0 * weight, bias)

    @cached_property
    def _sides(self) -> Side:
        mean, spread = self.means.value, spread_of_sums(self.sums[..., : len(SUMS)])
        rows, weight = self._field("n").copy(), self._field("weight").copy()
        rows[:, UNGROUPED] += self._field("hidden")[:, UNGROUPED]
        weight[:, UNGROUPED] += self._field("hidden_weight")[:, UNGROUPED]
        blank = self._field("blank")
        if self.measure.in_logs:
            return Side(
                rows, blank, weight, np.log(mean), divide(spread, mean), np.ones(mean.shape)
            )
        return Side(rows, blank, weight, mean, spread, np.abs(mean))

    def _merged(self, members: np.ndarray) -> np.ndarray:
        return np.asarray(self.sums[:, members].sum(axis=1))

    def _standing(self, rows: np.ndarray) -> np.ndarray:
        return self.contrast(np.arange(len(rows)), rows.argmax()).value


def _cautious(mean: Mean, other_spread: np.ndarray, measure: Measure) -> Mean:
    """Raise a small group's standard error to what the other side's spread implies.

    A small sample of skewed amounts often understates its own spread.
    """
    least = divide(other_spread * (mean.value if measure.in_logs else 1), np.sqrt(mean.size))
    return mean._replace(error=np.where(mean.size < FEW, np.maximum(mean.error, least), mean.error))
