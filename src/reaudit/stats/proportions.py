"""Rates, their differences and their ratios, with score intervals. NaN means undefined."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

USELESS_ERROR = 0.5
"""From this calibration error, any gap is plausible, so a group counts as having no people."""
_FEW_ROOTS = 64


class Estimate(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Proportion:
    """Weighted rates, as arrays of one shape. Without weights, `total` = `size` = `rows`."""

    hits: np.ndarray
    total: np.ndarray
    size: np.ndarray
    """The effective sample size: the number of unweighted rows that would be as precise."""
    rows: np.ndarray
    least_variance: np.ndarray
    """A lower bound on the rate's variance if group membership is estimated, and otherwise NaN.

    Other groups' outcomes add noise to an estimated group's rate. That noise does not vanish at a
    rate of 0 or 1, and `hits` can lie below 0 or above `total`.
    """
    calibration_error: np.ndarray
    """The standard error that an estimated group's probabilities add to a gap, as a share of it."""

    @classmethod
    def of_counts(cls, hits: Any, rows: Any) -> Self:
        hits, rows = np.broadcast_arrays(np.asarray(hits, float), np.asarray(rows, float))
        return cls(hits, rows, rows, rows, np.full(rows.shape, np.nan), np.zeros(rows.shape))

    @classmethod
    def of_sums(cls, hits: np.ndarray, misses: np.ndarray, *, is_estimated: bool = False) -> Self:
        """Build rates from the (rows, Σw, Σw²) of hits and of misses, along the last axis.

        The effective size is Kish's (Σw)² / Σw², or less where the linearised variance implies it.
        Kish's alone overstates precision when the heavily weighted rows have the rare outcome.
        Estimated groups have a fourth sum, of their rows' calibration errors.
        """
        rows, total, squares, *errors = np.moveaxis(hits + misses, -1, 0)
        rate = np.clip(divide(hits[..., 1], total), 0, 1)
        spread = hits[..., 2] * (1 - rate) ** 2 + misses[..., 2] * rate**2
        if is_estimated:
            total = np.maximum(total, 0)
            size, variance = divide(total**2, squares), divide(spread, total**2)
            size, variance, error = map(np.nan_to_num, (size, variance, divide(errors[0], rows)))
            return cls(hits[..., 1], total, size, rows, variance, error)
        size = np.fmin(divide(total**2, squares), divide(rate * (1 - rate) * total**2, spread))
        unweighted = (total == rows) & (squares == rows)
        size = np.where(unweighted, rows, np.nan_to_num(size))
        return cls(
            hits[..., 1], total, size, rows, np.full(rows.shape, np.nan), np.zeros(rows.shape)
        )

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    @classmethod
    def stack(cls, shares: Iterable["Proportion"]) -> Self:
        return cls(*np.stack([share._arrays for share in shares], axis=1))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(array[index] for array in self._arrays))

    @property
    def opposite(self) -> Self:
        return replace(self, hits=self.total - self.hits)

    @cached_property
    def rate(self) -> np.ndarray:
        return np.clip(self.unbiased_rate, 0, 1)

    @property
    def unbiased_rate(self) -> np.ndarray:
        """The unclipped rate, for pooling. An estimated group's can lie outside 0 to 1."""
        return divide(self.hits, self.total)

    @property
    def is_estimated(self) -> np.ndarray:
        return ~np.isnan(self.least_variance)

    @property
    def support(self) -> np.ndarray:
        """The size compared with the minimum: rows, or an estimated group's effective size."""
        effective = np.minimum(self.size, self.rows) * (self.calibration_error < USELESS_ERROR)
        return np.where(self.is_estimated, effective, self.rows)

    def excess_variance(self, usual: np.ndarray) -> np.ndarray:
        """What must be added to the rate's usual variance: 0 unless the group is estimated."""
        return np.asarray(np.fmax(self.least_variance - usual, 0))


def compared_pairs(is_reference: np.ndarray) -> tuple[np.ndarray, ...]:
    """The index pairs to compare: each group with the reference, in both orders.

    With no reference, every pair is compared.
    """
    involved = is_reference | is_reference[:, None] if is_reference.any() else True
    return np.nonzero(involved & ~np.eye(len(is_reference), dtype=bool))


def divide(top: Any, bottom: Any) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(bottom != 0, np.divide(top, bottom), np.nan)


def normal_quantile(level: float) -> float:
    """The critical value z of a two-sided confidence interval."""
    return float(ndtri(0.5 + level / 2))


def rate_interval(share: Proportion, level: float) -> Estimate:
    """Wilson's (1927) confidence interval, which keeps its width at rates of 0 and 1."""
    rate, pull = share.rate, divide(normal_quantile(level) ** 2, share.size)
    centre = (rate + pull / 2) / (1 + pull)
    half = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4) / (1 + pull)
    noise = normal_quantile(level) * np.sqrt(share.least_variance)
    low, high = np.fmin(centre - half, rate - noise), np.fmax(centre + half, rate + noise)
    low = np.where(rate == 0, 0, np.maximum(low, 0))
    return Estimate(rate, low, np.where(rate == 1, 1, np.minimum(high, 1)))


def gap_interval(group: Proportion, reference: Proportion, level: float) -> Estimate:
    """The group's rate minus the reference's: Newcombe's (1998) hybrid score interval."""
    one, other = rate_interval(group, level), rate_interval(reference, level)
    gap = one.value - other.value
    estimate = Estimate(
        gap,
        gap - np.hypot(one.value - one.low, other.high - other.value),
        gap + np.hypot(one.high - one.value, other.value - other.low),
    )
    return with_calibration(estimate, group.calibration_error + reference.calibration_error, level)


def with_calibration(estimate: Estimate, error: Any, level: float, parity: Any = 0) -> Estimate:
    """Widen a confidence interval for a calibration `error`, a share of the way from `parity`."""
    if not np.any(error):
        return estimate
    value, slope = estimate.value, normal_quantile(level) * error
    low, high = (
        parity + calibrated_limit(value - parity, side * (end - value), slope, side)
        for side, end in ((-1, estimate.low), (1, estimate.high))
    )
    return Estimate(value, low, high)


def calibrated_limit(gap: Any, half: Any, slope: Any, side: Any) -> np.ndarray:
    """The true gap t, above `gap` if `side` is 1, at which |gap − t| = √(half² + (slope · t)²).

    Probabilities that are too sure or too unsure scale a gap, and cannot create one. Their error is
    therefore taken at the gap that is being tested, as in a score test.
    """
    root = np.sqrt(np.maximum(half**2 + slope**2 * (gap**2 - half**2), 0))
    inward = divide(gap**2 - half**2, gap - side * root)
    outward = np.where(slope < 1, divide(gap + side * root, 1 - slope**2), side * np.inf)
    limit = np.where(side * gap + half < 0, inward, outward)
    return np.where((slope > 0) & np.isfinite(gap + half), limit, gap + side * half)


def ratio(group: Proportion, reference: Proportion) -> np.ndarray:
    """The ratio of the rates, in a single division so that 60 % over 75 % is exactly 0.8."""
    top, bottom = (np.clip(side.hits, 0, side.total) for side in (group, reference))
    return divide(top * reference.total, bottom * group.total)


def ratio_z(group: Proportion, reference: Proportion, supposed: Any) -> np.ndarray:
    """Koopman's (1984) score statistic for the hypothesis that the ratio is `supposed`."""
    n1, n2, p1, p2 = group.size, reference.size, group.rate, reference.rate
    linear = supposed * (n1 + p2 * n2) + p1 * n1 + n2
    hits = p1 * n1 + p2 * n2
    # The two rates as best estimated under the hypothesis. An empty side is NaN throughout.
    q2 = 2 * hits / (linear + np.sqrt(np.maximum(linear**2 - 4 * supposed * (n1 + n2) * hits, 0)))
    q1 = supposed * q2
    variance = q1 * ((1 - q1) / n1 + supposed * (1 - q2) / n2)
    if group.is_estimated.any():
        variance = variance + group.excess_variance(q1 * (1 - q1) / n1)
        variance = variance + supposed**2 * reference.excess_variance(q2 * (1 - q2) / n2)
        variance += ((group.calibration_error + reference.calibration_error) * (q1 - q2)) ** 2
    return (p1 - supposed * p2) / np.sqrt(np.maximum(variance, 1e-300))


def ratio_limit(group: Proportion, reference: Proportion, z: Any) -> np.ndarray:
    """The ratio at which Koopman's statistic is z: a lower limit if z is positive."""
    value = ratio(group, reference)
    logarithm = solve_falling(lambda x: ratio_z(group, reference, np.exp(x)) - z, -25, 25)
    limit = np.where((value == 0) & (np.asarray(z) > 0), 0, np.exp(logarithm))
    return np.where(np.isnan(value), np.nan, limit)


def ratio_interval(group: Proportion, reference: Proportion, level: float) -> Estimate:
    value = ratio(group, reference)
    sides = normal_quantile(level) * np.array([1, -1]).reshape(2, *[1] * value.ndim)
    return Estimate(value, *ratio_limit(group, reference, sides))


def solve_falling(function: Callable[[Any], np.ndarray], low: float, high: float) -> np.ndarray:
    """Find the roots of many decreasing functions at once, by 42 steps of bisection.

    SciPy's root finder would take longer than a whole audit. With few functions, NumPy's cost for
    each call outweighs the arithmetic, so one call tries every point that six steps could reach.
    """
    width = high - low
    start = np.full(np.shape(function(low + width / 2)), float(low))
    steps = 6 if start.size <= _FEW_ROOTS else 1
    points = np.arange(1, 2**steps).reshape(-1, *[1] * start.ndim)
    strides = [start.size << step for step in reversed(range(steps))]
    for _ in range(42 // steps):
        width /= 2**steps
        is_above = function(start + points * width) > 0
        # Each function's position in `is_above`, which begins one row before the first point.
        position = np.arange(-start.size, 0)
        for stride in strides:
            position += stride * is_above.take(position + stride)
        start = start + (position // max(start.size, 1) + 1).reshape(start.shape) * width
    return np.asarray(start + width / 2)
