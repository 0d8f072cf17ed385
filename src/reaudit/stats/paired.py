"""Differences between two sets of decisions on the same rows, with confidence intervals.

Sums are (rows, Σw, Σw²) along the last axis. Those of estimated groups have a fourth, as in
`Proportion.of_sums`, and their Σw can be negative. A negative cell is kept, since clipping it would
bias the rates, and the variance then comes from each cell's Σw².
"""

import numpy as np

from reaudit.stats.criteria import signed_gaps
from reaudit.stats.proportions import (
    Estimate,
    compared_pairs,
    divide,
    normal_quantile,
    with_calibration,
)

DRAWS = 2000
CLEAR_SIGN = 3.0
"""The sign of a gap is treated as known when it is this many standard errors from 0."""


def rate_change(sums: np.ndarray, level: float, overall: float = 0.0) -> Estimate:
    """The first rate less the second, from [..., first, second, (rows, Σw, Σw²)].

    The interval is Bonett and Price's (2012), with Kish's effective size for weighted rows. An
    estimated group's calibration error applies to its distance from the `overall` change.
    """
    total, squares = (sums[..., index].sum(axis=(-2, -1)) for index in (1, 2))
    size = divide(total**2, squares)
    seen, noisy = (
        divide(np.stack([table[..., 1, 0], table[..., 0, 1]]), total)
        for table in (sums[..., 1], _noise_by_cell(sums))
    )
    (gained, lost), (up, down) = ((shares * size + 1) / (size + 2) for shares in (seen, noisy))
    centre = gained - lost
    variance = up + down - (up - down) ** 2 + (up - down - centre) ** 2
    half = normal_quantile(level) * np.sqrt(variance / (size + 2))
    change = Estimate(seen[0] - seen[1], centre - half, centre + half)
    return _within_one(with_calibration(change, _calibration_error(sums), level, overall))


def _is_estimated(sums: np.ndarray) -> bool:
    return bool(sums.shape[-1] > 3)


def _noise_by_cell(sums: np.ndarray) -> np.ndarray:
    """Σw of [..., first, second], shared among the cells as they contribute to the variance."""
    if not _is_estimated(sums):
        return sums[..., 1]
    total, squares = (sums[..., i].sum(axis=(-2, -1), keepdims=True) for i in (1, 2))
    return np.asarray(sums[..., 2] * divide(total, squares))


def _calibration_error(sums: np.ndarray) -> np.ndarray:
    """The calibration error of each [first, second] table, which is 0 for a recorded group."""
    rows, errors = (sums[..., index].sum(axis=(-2, -1)) for index in (0, -1))
    return np.nan_to_num(divide(errors, rows)) if _is_estimated(sums) else np.zeros_like(rows)


def _within_one(change: Estimate) -> Estimate:
    return Estimate(change.value, np.maximum(change.low, -1), np.minimum(change.high, 1))


def bad_rate_change(sums: np.ndarray, level: float) -> tuple[float, float, float]:
    """The change in the share of label 0 among the favoured, such as the default rate.

    `sums` is [label, first, second, sum]. The confidence interval uses the delta method, with half
    a row of each label added where the two decisions disagree.
    """
    weight, squares = sums[..., 1], sums[..., 2]
    favoured = np.array([weight[:, 1].sum(axis=-1), weight[:, :, 1].sum(axis=-1)])
    if not favoured.any(axis=1).all():
        return np.nan, np.nan, np.nan
    rates = favoured[:, 0] / favoured.sum(axis=1)
    first, second = (np.array([1, 0]) - rates[:, None]) / favoured.sum(axis=1, keepdims=True)
    influence = first[:, None, None] * [[0], [1]] - second[:, None, None] * [0, 1]
    padding = (squares.sum() / weight.sum()) ** 2 / 2 * (1 - np.eye(2))
    half = normal_quantile(level) * np.sqrt((influence**2 * (squares + padding)).sum())
    change = rates[0] - rates[1]
    return change, change - half, change + half


class PairedRatios:
    """The impact ratios of `compared_pairs` under two sets of decisions on the same rows.

    `sums` is [..., group, first, second, sum]. Standard errors use the delta method, with half a
    row added to each cell. Confidence intervals are Bonferroni-corrected for the number of pairs,
    because the data determine which pair is lowest.
    """

    def __init__(self, sums: np.ndarray, is_reference: np.ndarray, level: float) -> None:
        one, other = compared_pairs(is_reference)
        total, squares = (sums[..., i].sum(axis=(-2, -1), keepdims=True) for i in (1, 2))
        size = total**2 / squares + 2
        cells, noisy = (
            (table / total * (size - 2) + 0.5) / size
            for table in (sums[..., 1], _noise_by_cell(sums))
        )
        seen, rates, spread = (
            np.stack([shares[..., 1, :].sum(axis=-1), shares[..., 1].sum(axis=-1)])
            for shares in (sums[..., 1] / total, cells, noisy)
        )
        size = size[..., 0, 0]
        if _is_estimated(sums):
            seen, rates = np.clip(seen, 0, 1), np.clip(rates, 1 / size, 1 - 1 / size)
        off, errors = spread - rates, _calibration_error(sums)
        covariance = noisy[..., 1, 1] - spread[0] * spread[1] + off[0] * off[1]
        self._seen = divide(seen[..., one], seen[..., other])
        self._variance = ((spread * (1 - spread) + off**2) / size)[..., None, :]
        self._covariance = (covariance / size)[..., None, :]
        self._errors, self._level = errors[..., one] + errors[..., other], level
        # Above 1 a ratio is taken as 2 − its inverse, which keeps its order and bounds its error.
        top, bottom = rates[..., one, None], rates[..., other, None]
        higher, group = np.maximum(top, bottom), np.eye(len(is_reference))
        self._ratios = (1 + (top - bottom) / higher)[..., 0]
        self._slopes = (bottom * group[one] - top * group[other]) / higher**2
        self._z = normal_quantile(1 - (1 - level) / (len(one) / 2))

    def lowest_change(self) -> Estimate:
        """The lowest ratio under the first decisions, minus the lowest under the second.

        Each confidence bound lets one set of decisions have its lowest ratio at any pair, while the
        other keeps the pair that was observed.
        """
        first, second = np.fmin.reduce(self._seen, axis=-1)
        change = first - second
        low, high = self._least_lead(0, 1), -self._least_lead(1, 0)
        is_lowest = (self._ratios == self._ratios.min(axis=-1, keepdims=True)).any(axis=0)
        return _calibrated(
            Estimate(change, np.minimum(low, change), np.maximum(high, change)),
            (self._errors * is_lowest).max(axis=-1),
            self._level,
        )

    def worst_change(self) -> Estimate:
        """The change in ratio for the pair with the clearest disparity under the second decisions.

        A small group could always have the lowest ratio, and so hide a large group's gain.
        """
        errors = np.sqrt((self._slopes[1] ** 2 * self._variance[1]).sum(axis=-1))
        pair = (self._ratios[1] + self._z * errors).argmin()
        first, second = self._ratios[:, pair]
        half = self._half_width(0, 1, self._slopes[1][pair])[pair]
        change = Estimate(first - second, first - second - half, first - second + half)
        return _calibrated(change, self._errors[pair], self._level)

    def _least_lead(self, free: int, held: int) -> np.ndarray:
        pair = self._ratios[held].argmin(axis=-1)[..., None, None]
        fixed = np.take_along_axis(self._slopes[held], pair, axis=-2)
        limits = self._ratios[free] - self._half_width(free, held, fixed)
        return np.asarray(limits.min(axis=-1) - self._ratios[held].min(axis=-1))

    def _half_width(self, free: int, held: int, fixed: np.ndarray) -> np.ndarray:
        """The confidence interval's half-width for each `free` ratio minus one `held` ratio.

        `fixed` is the gradient of that held ratio.
        """
        slopes, variance = self._slopes[free], self._variance
        parts = slopes**2 * variance[free] + fixed**2 * variance[held]
        return self._z * np.sqrt((parts - 2 * slopes * fixed * self._covariance).sum(axis=-1))


def _calibrated(change: Estimate, error: np.ndarray, level: float) -> Estimate:
    """Widen a change in a ratio for a calibration error, which scales it and cannot create it."""
    return _within_one(with_calibration(change, error, level)) if error.any() else change


def plausible_weights(
    sums: np.ndarray, rng: np.random.Generator, *, noise: float = 1.0
) -> np.ndarray:
    """Draw DRAWS tables shaped like sums[..., 1], by a Bayesian bootstrap of the cells.

    Each (group, label, decision) gets Jeffreys's half a row, so an empty cell is not certain.
    `noise` multiplies the variance. Estimated groups' cells are signed, and so are drawn as normal.
    """
    total, squares = sums[..., 1], sums[..., 2]
    within = tuple(range(1, total.ndim))
    typical = divide(squares.sum(within, keepdims=True), total.sum(within, keepdims=True))
    prior = 2 / np.prod(total.shape[1:])
    if _is_estimated(sums):
        error = np.sqrt(noise * (squares + prior * typical**2))
        return rng.normal(total, error, (DRAWS, *total.shape))
    unit = np.where(total > 0, divide(squares, total), typical)
    return rng.gamma((total / unit + prior) / noise, unit * noise, (DRAWS, *total.shape))


def gap_change(
    sums: np.ndarray, criterion: str, level: float, rng: np.random.Generator
) -> Estimate:
    """The first decisions' summed gap less the second's, from [group, label, first, second, sum].

    A plain bootstrap of Σ|gap| is biased upward where gaps are near 0. So each sum gets two
    errors: for its upper limit, the noise along the signs seen; for its lower limit, the same,
    except that a gap of unclear sign is charged its whole noise. Pairing is kept in both.
    """
    sums = sums[sums[..., 1].sum(axis=(1, 2, 3)) > 0]
    if len(sums) < 2:
        return Estimate(*np.full(3, np.nan))
    # With the draws next to each other in memory, sums over the short axes are much faster.
    draws = np.asfortranarray(plausible_weights(sums, rng))
    sizes, upward, downward = [], [], []
    for other in (-1, -2):
        seen = signed_gaps(sums[..., 1].sum(axis=other), criterion)
        errors = signed_gaps(draws.sum(axis=other), criterion) - seen
        along = np.where(seen == 0, np.abs(errors), np.sign(seen) * errors)
        clear = np.abs(seen) > CLEAR_SIGN * errors.std(axis=0)
        sizes.append(np.abs(seen).sum())
        upward.append(along.sum(axis=1))
        downward.append(np.where(clear, along, -np.abs(errors)).sum(axis=1))
    change, tail = sizes[0] - sizes[1], (1 - level) / 2
    found = Estimate(
        change,
        change + np.quantile(downward[0] - upward[1], tail),
        change + np.quantile(upward[0] - downward[1], 1 - tail),
    )
    return with_calibration(found, _calibration_error(sums.sum(axis=1)).max(), level)
