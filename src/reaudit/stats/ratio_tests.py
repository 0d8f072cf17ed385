"""One-sided tests of a ratio of rates against a limit. Arrays may have leading axes."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import hypergeom

from reaudit.stats.proportions import Proportion, rate_interval, ratio, ratio_limit, ratio_z

_SURE = 0.997


class Limit(NamedTuple):
    """A floor or a ceiling on a ratio. Fields are numbers, or arrays with one entry per test."""

    ratio: Any
    sign: Any
    """1 for a floor, −1 for a ceiling."""

    @property
    def parity(self) -> "Limit":
        """The limit at a ratio of 1, which any disadvantage crosses."""
        return Limit(1.0, self.sign)

    def is_crossed_by(self, value: Any) -> Any:
        return self.sign * (value - self.ratio) < 0


def judged_ratio(group: Proportion, reference: Proportion, limit: Limit) -> np.ndarray:
    """The ratio. Against a ceiling, a rate over a reference rate of 0 is infinite, not NaN."""
    is_infinite = (limit.sign < 0) & (reference.rate == 0) & (group.hits > 0)
    return np.where(is_infinite, np.inf, ratio(group, reference))


def breach_p(group: Proportion, reference: Proportion, limit: Limit) -> np.ndarray:
    """Koopman's one-sided p-value for the alternative that the ratio is past the limit."""
    return np.asarray(ndtr(limit.sign * ratio_z(group, reference, limit.ratio)))


def cleared_p(group: Proportion, reference: Proportion, limit: Limit) -> np.ndarray:
    """Koopman's one-sided p-value for the alternative that the ratio is within the limit."""
    return np.asarray(ndtr(-limit.sign * ratio_z(group, reference, limit.ratio)))


def gap_p(group: Proportion, reference: Proportion, sign: Any, where: Any = True) -> np.ndarray:
    """The p-value of Fisher's exact test that the group is worse off; 1 outside `where`."""
    hits, size, other_hits, other_size, sign, where = np.broadcast_arrays(
        np.rint(group.rate * group.size),
        np.rint(group.size),
        np.rint(reference.rate * reference.size),
        np.rint(reference.size),
        sign,
        where,
    )
    # Too many of a bad outcome is too few of its opposite.
    good = np.where(sign > 0, hits, size - hits)
    other_good = np.where(sign > 0, other_hits, other_size - other_hits)
    p = np.ones(where.shape)
    table = (good, size + other_size, good + other_good, size)
    p[where] = hypergeom.cdf(*(side[where] for side in table))
    return p


def warning_p(group: Proportion, reference: Proportion, limit: Limit) -> np.ndarray:
    """Fisher's p-value where the ratio is past the limit, and 1 elsewhere."""
    crossed = limit.is_crossed_by(judged_ratio(group, reference, limit))
    return gap_p(group, reference, limit.sign, crossed)


def surest_best(share: Proportion, sign: int) -> np.ndarray:
    """The index, on the last axis, of the group with the best worst-case confidence bound."""
    _, low, high = rate_interval(share, _SURE)
    return np.asarray(np.argmax(np.nan_to_num(low if sign > 0 else -high, nan=-1), axis=-1))


def confidence_limit(
    group: Proportion, reference: Proportion, sign: Any, side: Any, alpha: Any
) -> np.ndarray:
    """The ratio's one-sided confidence bound at `alpha`: upper if `side` is 1, lower if −1."""
    z = side * ndtri(alpha)
    # Koopman's statistic is symmetric, so a reference rate of 0 is handled upside down.
    with np.errstate(divide="ignore"):
        inverted = 1 / ratio_limit(reference, group, -z)
    inverted = np.where(np.isnan(inverted), np.where(z < 0, np.inf, 0), inverted)
    is_inverted = (sign < 0) & (reference.rate == 0)
    return np.where(is_inverted, inverted, ratio_limit(group, reference, z))
