"""Weighted means and quantiles, with their standard errors. NaN means undefined."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from reaudit.stats.proportions import Estimate, divide, normal_quantile

FEW = 30
"""With fewer rows than this, a sample's own standard deviation is unreliable."""


class Mean(NamedTuple):
    value: Any
    error: Any
    size: Any
    """Kish's effective number of rows."""

    @classmethod
    def of_sums(cls, sums: np.ndarray) -> Self:
        """The mean and its standard error, from (Σw, Σw², Σwy, Σw²y, Σw²y²) on the last axis."""
        weight, squared, total, by_weight, squares = np.moveaxis(sums, -1, 0)
        mean, size = divide(total, weight), divide(weight**2, squared)
        spread = np.maximum(squares - 2 * mean * by_weight + mean**2 * squared, 0)
        correction = divide(size, np.maximum(size - 1, 0))
        return cls(mean, np.sqrt(divide(spread, weight**2) * correction), size)

    def interval(self, level: float) -> Estimate:
        half = stdtrit(np.maximum(self.size - 1, 1), 0.5 + level / 2) * self.error
        return Estimate(self.value, self.value - half, self.value + half)

    def minus(self, other: "Mean", *, in_logs: bool) -> "Mean":
        """The difference, or the log of the ratio. Its size gives Welch's degrees of freedom."""
        one, two = (
            Mean(np.log(m.value), m.error / m.value, m.size) if in_logs else m
            for m in (self, other)
        )
        variance = one.error**2 + two.error**2
        freedom = divide(variance**2, sum(divide(m.error**4, m.size - 1) for m in (one, two)))
        size = np.fmax(freedom + 1, np.minimum(one.size, two.size))
        return Mean(one.value - two.value, np.sqrt(variance), size)


def spread_of_sums(sums: np.ndarray) -> np.ndarray:
    """The standard deviation, from the sums of `Mean.of_sums`."""
    weight, squared, total, by_weight, squares = np.moveaxis(sums, -1, 0)
    mean = divide(total, weight)
    return np.sqrt(np.maximum(divide(squares - 2 * mean * by_weight, squared) + mean**2, 0))


def averaged(parts: Mean, weight: np.ndarray) -> Mean:
    """The weighted mean of independent estimates, along the first axis.

    The degrees of freedom are Satterthwaite's. Parts with no weight are left out.
    """
    share = divide(weight, weight.sum(axis=0))

    def total(terms: np.ndarray) -> np.ndarray:
        return np.where(weight.any(axis=0), np.where(weight > 0, terms, 0).sum(axis=0), np.nan)

    variances, freedom = (share * parts.error) ** 2, np.maximum(parts.size - 1, 1)
    variance, most = total(variances), np.fmax(total(freedom), 1)
    pooled = np.where(variance > 0, divide(variance**2, total(variances**2 / freedom)), most)
    return Mean(total(share * parts.value), np.sqrt(variance), pooled + 1)


def mean_sums(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    squared = weight**2
    return np.array(
        [weight.sum(), squared.sum(), weight @ values, squared @ values, squared @ values**2]
    )


def median(values: np.ndarray, weight: np.ndarray, level: float) -> tuple[Estimate, Mean]:
    """The weighted median, with Woodruff's confidence interval and the standard error it implies.

    `values` must be sorted.
    """
    if not weight.sum():
        return Estimate(*np.full(3, np.nan)), Mean(np.nan, np.nan, 0)
    size, z = weight.sum() ** 2 / (weight @ weight), normal_quantile(level)
    cumulative, half = weight.cumsum(), z / (2 * np.sqrt(size))

    def at(share: float) -> float:
        target = np.clip(share, 0, 1) * cumulative[-1]
        sides = [np.searchsorted(cumulative, target * (1 + slack)) for slack in (-1e-12, 1e-12)]
        return float(values[np.minimum(sides, len(values) - 1)].mean())

    low, value, high = at(0.5 - half), at(0.5), at(0.5 + half)
    return Estimate(*np.array([value, low, high])), Mean(value, (high - low) / (2 * z), size)


def quartile_shares(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The share of each row that lies in each quartile, as [quartile, row].

    Tied values are split in the same proportions. `values` must be sorted.
    """
    cumulative = np.append(0, weight.cumsum()) / weight.sum() * 4
    start, end = (cumulative[np.searchsorted(values, values, side)] for side in ("left", "right"))
    inside = [np.minimum(end, quartile + 1) - np.maximum(start, quartile) for quartile in range(4)]
    return np.asarray(np.nan_to_num(divide(np.maximum(inside, 0), end - start)))
