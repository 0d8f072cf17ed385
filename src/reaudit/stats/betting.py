"""Sequential tests by betting, which stay valid however often the results are inspected.

Each month is a bet against the hypothesis that a ratio or a gap is within its limit. Under that
hypothesis, the factor by which a bet multiplies the capital has a mean of at most 1, whatever the
base rates do. By Ville's inequality, the probability that the capital ever reaches 1/α is then at
most α. Arrays are indexed [month, pair].
"""

import numpy as np
from scipy.special import logsumexp

from reaudit.stats.proportions import Proportion, divide
from reaudit.stats.ratio_tests import Limit

ALTERNATIVES = np.array([0.95, 0.875, 0.75, 0.55])
"""The true ratios that the bets are sized for: a floor times each, or a ceiling divided by each."""
EFFECTS = np.array([0.3, 0.7, 1.5, 3])
"""For a gap, a stake is sized for each of these numbers of standard errors past the limit."""
_MARGIN = 1.25
"""Inflates a gap's variance, which most samples understate when a few amounts are very large."""
_MAX_LOSS = 0.75
"""The largest share of the capital that one person's outcome can lose."""


def allowances(months: np.ndarray) -> np.ndarray:
    """The capital added in each of these months, so that a late deterioration is detected too.

    The allowances sum to 1 over all time.
    """
    return np.asarray(5 / ((months + 5) * (months + 6)))


def log_factors(group: Proportion, reference: Proportion, limit: Limit) -> np.ndarray:
    """The log of the factor by which each bet on a ratio multiplies the capital.

    The result is [stake, month, pair]. No bet is made in a month that lacks one of the two groups.
    """
    has_both = (group.total > 0) & (reference.total > 0)
    n1, n0 = (np.where(has_both, side.size, 1) for side in (group, reference))
    p1, p0 = (np.where(has_both, side.unbiased_rate, 0) for side in (group, reference))
    ratio, sign = limit.ratio, limit.sign
    q = np.minimum(_forecast(reference), 0.99 / ratio)
    edge = ratio * q * (1 - ALTERNATIVES**sign)[:, None, None]
    scale = ratio * n1 / n0

    # A member of the group multiplies the capital by 1 − a(y − ratio·q), and one of the reference
    # by 1 + a·scale·(y − q).
    variance = ratio * q * (1 - ratio * q) + ratio * scale * q * (1 - q)
    exposure = np.maximum(
        *((1 - ratio * q, scale * q) if sign > 0 else (ratio * q, scale * (1 - q)))
    )
    a = sign * np.minimum(np.abs(edge) / (variance + edge**2), _MAX_LOSS / exposure)
    exact = n1 * (p1 * np.log1p(-a * (1 - ratio * q)) + (1 - p1) * np.log1p(a * ratio * q))
    exact += n0 * (p0 * np.log1p(a * scale * (1 - q)) + (1 - p0) * np.log1p(-a * scale * q))

    # Weighted rows are not stored one by one. Hoeffding's bound needs only their effective number.
    spread = (1 / n1 + ratio**2 / n0) / 4
    weighted = (edge * (ratio * p0 - p1) - edge**2 / 2) / spread
    is_plain = (group.size == group.rows) & (reference.size == reference.rows)
    is_plain &= ~(group.is_estimated | reference.is_estimated)
    return np.where(has_both, np.where(is_plain, exact, weighted), 0)


def normal_log_factors(
    excess: np.ndarray, standard_error: np.ndarray, rows: np.ndarray, rival_rows: np.ndarray
) -> np.ndarray:
    """The log betting factors [stake, month, pair] for an approximately normal estimate.

    `excess` is how far the estimate lies past the limit.

    The factor is exp(λ·excess − λ²·variance / 2), whose mean is at most 1 for a normal estimate.
    On skewed amounts a month's standard error is small just when its mean is low. The stake λ is
    therefore sized from the spread of earlier months, and the larger of the two variances is used.
    """
    is_bet = np.isfinite(excess + standard_error)
    scale = divide(1, rows) + divide(1, rival_rows)
    spread = np.where(is_bet, standard_error**2 / scale, 0)
    earlier = np.cumsum(np.vstack([0 * spread[:1], spread[:-1]]), axis=0)
    usual = divide(earlier, np.cumsum(is_bet, axis=0) - is_bet)
    expected = np.where(np.isnan(usual), spread, usual) * scale
    stake = divide(EFFECTS[:, None, None], np.sqrt(expected))
    factors = stake * excess - stake**2 * _MARGIN * np.maximum(expected, standard_error**2) / 2
    return np.where(is_bet, factors, 0)


def log_capital(factors: np.ndarray, allowance: np.ndarray) -> np.ndarray:
    """The log of what each month's allowance has grown to by the last month, as [month, pair].

    `logsumexp` over the months gives the total capital.
    """
    grown = np.cumsum(factors[:, ::-1], axis=1)[:, ::-1]
    with np.errstate(divide="ignore"):
        return np.asarray(logsumexp(grown, axis=0) + np.log(allowance / len(factors)))


def _forecast(reference: Proportion) -> np.ndarray:
    """Forecast the reference's rate from the previous three months.

    A poor forecast lowers the test's power, but does not affect its validity.
    """
    hits, size = np.nan_to_num(reference.rate) * reference.size, reference.size

    def recent(values: np.ndarray) -> np.ndarray:
        totals = np.cumsum(np.concatenate([np.zeros((4, values.shape[1])), values]), axis=0)
        return np.asarray(totals[3:-1] - totals[:-4])

    return divide(recent(hits) + 1, recent(size) + 2)
