"""What the reference group's rule would have given another group's own people.

With m the outcome fitted on reference rows, and e the chance of being in the group, the gap is the
group's mean of y − m, less the reference's mean of y − m under the weights e / (1 − e). An error in
either fit does little harm unless the other errs at the same place.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reaudit.stats.controls import Controls
from reaudit.stats.cross_fitting import CrossFit
from reaudit.stats.means import Mean, mean_sums

MAX_ODDS = 9
"""People are unmatched where the group outnumbers the reference this many times over."""


@dataclass(frozen=True)
class Overlap:
    """Where a group and its reference have people alike."""

    group: np.ndarray
    reference: np.ndarray
    """Which rows of each are compared."""
    odds: np.ndarray
    outside: np.ndarray
    """For each control, how many of the group lie outside the reference's values."""

    @classmethod
    def of(
        cls,
        controls: Controls,
        group: np.ndarray,
        reference: np.ndarray,
        weight: np.ndarray,
        fold: np.ndarray,
    ) -> Self:
        outside = controls.outside(reference) & group[:, None]
        within = group & ~outside.any(axis=1)
        rows, odds = within | reference, np.zeros(len(group))
        if within.any():
            everyone = np.ones(rows.sum(), bool)
            chance = CrossFit.of(
                controls[rows],
                within[rows] * 1.0,
                weight[rows],
                fold[rows],
                among=everyone,
                is_binary=True,
            ).predicted
            odds[rows] = chance / np.maximum(1 - chance, 1e-9)
        is_alike = odds <= MAX_ODDS * max(weight[within].sum() / weight[reference].sum(), 1)
        return cls(within & is_alike, reference & is_alike, odds, outside.sum(axis=0))

    def gap(
        self, outcome: np.ndarray, predicted: np.ndarray, weight: np.ndarray, *, is_binary: bool
    ) -> Mean:
        """`predicted` is the outcome by the reference's rule."""
        residual, shares = outcome - predicted, weight[self.group]
        own = Mean.of_sums(mean_sums(residual[self.group], shares))
        if is_binary and len(shares):
            # A small group with no rare outcome at all shows no spread, and is no surer for it.
            by_chance = (
                np.sqrt(shares**2 @ (predicted * (1 - predicted))[self.group]) / shares.sum()
            )
            own = own._replace(error=np.maximum(own.error, by_chance))
        alike = mean_sums(residual[self.reference], (weight * self.odds)[self.reference])
        return own.minus(Mean.of_sums(alike), in_logs=False)
