"""A doubly robust estimate of the gap between two groups, adjusted for controls.

With m the outcome fitted on reference rows, and e the chance of being in the group, the gap is the
group's mean of y − m, less the reference's mean of y − m under the weights e / (1 − e). An error in
either fit does little harm unless the other errs at the same place. Where a control has many
values, those weights are then adjusted until each value has the same share on both sides.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from reaudit.stats.controls import Controls
from reaudit.stats.cross_fitting import CrossFit
from reaudit.stats.fixed_effects import balancing_weights, indicators, least_squares
from reaudit.stats.means import FEW, Mean, mean_sums, spread_of_sums

MAX_ODDS, MAX_ODDS_OF_MANY = 9, 100
"""People are unmatched where the group outnumbers the reference this many times over.

The second holds where the first would set aside over MAX_UNMATCHED of the group, and enough of the
reference is there to compare them with, as in a job that few men hold."""
MAX_UNMATCHED = 0.2
_MIN_COMPARATORS = 10
_MAX_IMBALANCE = 0.02


class Residuals(NamedTuple):
    """Every row's outcome, with its prediction from the model fitted on the reference group."""

    controls: Controls
    outcome: np.ndarray
    predicted: np.ndarray
    weight: np.ndarray
    is_binary: bool


class Gap(NamedTuple):
    estimate: Mean
    spread: float
    """The standard deviation of what the controls leave unexplained in the group."""


@dataclass(frozen=True)
class Overlap:
    """The common support: the rows of a group and its reference that have comparable controls."""

    group: np.ndarray
    reference: np.ndarray
    """The indices of the rows that are compared, in the group and in the reference."""
    odds: np.ndarray
    """Every row's propensity odds of belonging to the group."""
    is_reverse: bool = False
    """Whether the roles are swapped, so that the outcome model was fitted on `group`."""

    @classmethod
    def both_ways(
        cls,
        controls: Controls,
        group: np.ndarray,
        reference: np.ndarray,
        weight: np.ndarray,
        fold: np.ndarray | None,
    ) -> tuple[Self, Self]:
        """The overlap seen from the group, and from the reference.

        Without `fold`, no propensity model is fitted and all rows have the same odds.
        """
        outside = controls.outside(reference).any(axis=1)
        within = group & ~outside
        rows, share = within | reference, weight[within].sum() / weight[within | reference].sum()
        chance, narrow = np.full(len(group), share), controls.narrow
        if within.any() and fold is not None and narrow.values.size:
            chance[rows] = CrossFit.of(
                narrow[rows],
                within[rows] * 1.0,
                weight[rows],
                fold[rows],
                among=np.ones(rows.sum(), bool),
                is_binary=True,
            ).predicted
        odds = np.maximum(chance, 1e-9) / np.maximum(1 - chance, 1e-9)
        # Without a fit they are all alike, and hundreds of small groups need not each hold a copy.
        odds, inverse = (
            x if fold is not None else np.broadcast_to(x[0], x.shape) for x in (odds, 1 / odds)
        )
        theirs = reference & ~controls.outside(group).any(axis=1)
        return (
            cls._trimmed(within, reference, odds, weight, weight[group].sum()),
            replace(
                cls._trimmed(theirs, within, inverse, weight, weight[reference].sum()),
                is_reverse=True,
            ),
        )

    @classmethod
    def _trimmed(
        cls,
        group: np.ndarray,
        reference: np.ndarray,
        odds: np.ndarray,
        weight: np.ndarray,
        size: float,
    ) -> Self:
        """Drop rows with extreme odds. `size` is the group's weight before any row was dropped."""
        usual = max(size / max(weight[reference].sum(), 1e-300), 1)
        is_alike = odds <= MAX_ODDS * usual
        further = ~is_alike & (odds <= MAX_ODDS_OF_MANY * usual)
        are_many = weight[group & is_alike].sum() < (1 - MAX_UNMATCHED) * size
        if are_many and (reference & further).sum() >= _MIN_COMPARATORS:
            is_alike |= further
        return cls(np.flatnonzero(group & is_alike), np.flatnonzero(reference & is_alike), odds)

    def among(self, rows: np.ndarray, controls: Controls) -> Self:
        """Restrict the overlap to `rows`, dropping people whose category the other side lacks."""
        group, reference = self.group[rows[self.group]], self.reference[rows[self.reference]]
        while True:
            sizes = len(group), len(reference)
            for at in np.flatnonzero(controls.is_category):
                values = controls.values[:, at]
                group = group[np.isin(values[group], values[reference])]
                reference = reference[np.isin(values[reference], values[group])]
            if sizes == (len(group), len(reference)):
                return replace(self, group=group, reference=reference)

    def gap(self, fit: Residuals, widening: tuple[float, float]) -> Gap:
        """Estimate the adjusted gap. `widening` holds each side's design effect."""
        if not (len(self.group) and len(self.reference)):
            return Gap(Mean(np.nan, np.nan, 0), np.nan)
        residual, shares = fit.outcome - fit.predicted, fit.weight[self.group]
        odds = (fit.weight * self.odds)[self.reference]
        if fit.controls.is_wide.any():
            own, alike, spread = self._balanced(fit, residual, odds, max(widening))
        else:
            sums = (
                mean_sums(residual[self.group], shares),
                mean_sums(residual[self.reference], odds),
            )
            (own, alike), spread = map(Mean.of_sums, sums), float(spread_of_sums(sums[0]))
            if len(shares) < FEW:
                least = spread_of_sums(sums[1]) / np.sqrt(own.size)
                own = own._replace(error=np.fmax(own.error, least), size=np.maximum(own.size, 2))
        if fit.is_binary:
            # A small group with no rare outcome at all shows no spread, and is no surer for it.
            own = _no_surer_than_chance(own, fit.predicted[self.group], shares)
            if self.is_reverse:
                # Here a few heavily weighted people of a small group can stand for many.
                alike = _no_surer_than_chance(alike, fit.predicted[self.reference], odds)
        own, alike = (
            Mean(side.value, side.error * np.sqrt(effect), side.size / effect)
            for side, effect in zip((own, alike), widening, strict=True)
        )
        return Gap(own.minus(alike, in_logs=False), spread)

    def _balanced(
        self, fit: Residuals, residual: np.ndarray, odds: np.ndarray, widening: float
    ) -> tuple[Mean, Mean, float]:
        """Both mean residuals and their spread, after exact balancing on each wide control."""
        rows, size = np.r_[self.group, self.reference], len(self.group)
        controls, weight, residual = fit.controls[rows], fit.weight[rows], residual[rows]
        cells = [
            np.unique(v, return_inverse=True)[1] for v in controls.values[:, controls.is_wide].T
        ]
        fixed, linear = indicators(np.column_stack(cells)), controls.narrow.linear[0][:, 1:]
        design = sparse.hstack([fixed, linear], format="csr")
        shares, start = weight[:size] / weight[:size].sum(), np.maximum(odds, odds.mean() / 20)
        target = shares @ design[:size]
        theirs = balancing_weights(design[size:], start / start.sum(), target, linear.shape[1])
        if np.abs(theirs @ fixed[size:] - target[: fixed.shape[1]]).sum() > _MAX_IMBALANCE:
            return Mean(np.nan, np.nan, 0), Mean(np.nan, np.nan, 0), np.nan

        full = sparse.hstack([design, (np.arange(len(rows)) < size)[:, None] * 1.0], format="csr")
        left = residual - full @ least_squares(full, residual, weight)
        leverage = fixed @ (1 / fixed.sum(axis=0)) + (linear.shape[1] + 2 - len(cells)) / len(rows)
        squares = left**2 / np.maximum(1 - widening * leverage, 0.1)
        freedom = len(rows) - widening * (fixed.shape[1] + linear.shape[1] + 2 - len(cells))
        if freedom < 1:
            squares = squares * np.nan
        elif size < FEW:
            squares = np.maximum(squares, squares.mean())
        own, alike = (
            Mean(w @ residual[at], np.sqrt(w**2 @ squares[at]), min(1 / (w @ w), freedom) + 1)
            for w, at in ((shares, slice(size)), (theirs, slice(size, None)))
        )
        return own, alike, float(np.sqrt(squares[:size].mean()))


def _no_surer_than_chance(mean: Mean, chance: np.ndarray, weight: np.ndarray) -> Mean:
    by_chance = np.sqrt(weight**2 @ (chance * (1 - chance))) / weight.sum()
    return mean._replace(error=np.fmax(mean.error, by_chance))
