"""A model's accuracy and disparity, with intervals, from its cell counts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from reaudit.base.outcomes import DECISION, FALSE_POSITIVE, TRUE_POSITIVE
from reaudit.disparity.counts import GroupCounts, one_hot
from reaudit.disparity.parity import assessable, summed_gaps
from reaudit.stats.proportions import (
    Proportion,
    compared_pairs,
    divide,
    normal_quantile,
    rate_interval,
    ratio,
    ratio_limit,
)

OUTCOMES_IN_GAP = {
    "ddp": [DECISION],
    "opportunity_gap": [TRUE_POSITIVE],
    "deo": [TRUE_POSITIVE, FALSE_POSITIVE],
}


def decision_counts(
    decision: np.ndarray,
    label: np.ndarray,
    group: np.ndarray,
    weight: np.ndarray,
    groups: list[str],
) -> GroupCounts:
    """Count decisions by group. `group` indexes `groups`; a label or group of −1 is unknown."""
    sums = np.vander(weight, 3, increasing=True)
    return GroupCounts.of(groups, one_hot(group, len(groups)), (label, decision), sums)


def with_total(
    cells: GroupCounts, decision: np.ndarray, label: np.ndarray, weight: np.ndarray
) -> GroupCounts:
    """Make estimated groups' counts add up to these rows' own, by changing the ungrouped sums.

    Their Σw² would otherwise widen the intervals of figures that involve no group, like accuracy.
    """
    everyone = decision_counts(decision, label, np.full(len(label), -1), weight, []).total
    return replace(cells, ungrouped=everyone - cells.sums.sum(axis=0))


def without_noise(cells: GroupCounts, min_size: int) -> GroupCounts:
    """Leave out the estimated groups whose effective size is below the minimum."""
    return cells.only(cells.share(DECISION).support >= min_size) if cells.is_estimated else cells


def performance(cells: GroupCounts, level: float, min_group_size: int) -> dict[str, float]:
    """The figures of models.csv that come from decisions. NaN is undefined.

    People in no group count toward accuracy, and toward no gap.
    """
    counts = cells.total
    right, wrong = counts[0, 0] + counts[1, 1], counts[0, 1] + counts[1, 0]
    present = cells.only(cells.share(DECISION).total > 0)
    rates = present.share(DECISION)
    figures = with_limits(
        accuracy=rate_interval(Proportion.of_sums(right, wrong), level),
        approval_rate=rate_interval(cells.share_of_everyone(DECISION), level),
        **{name: summed_gaps(present, parts, level) for name, parts in OUTCOMES_IN_GAP.items()},
        impact_ratio=lowest_ratio(rates[assessable(rates.rows, min_group_size)], level),
    )
    hits = 2 * counts[1, 1, 1]
    return figures | {"f1": float(divide(hits, hits + wrong[1]))}


def with_limits(**estimates: Iterable[Any]) -> dict[str, float]:
    """Each (value, low, high) as three columns: name, name_low and name_high."""
    return {
        name + suffix: float(number)
        for name, estimate in estimates.items()
        for suffix, number in zip(("", "_low", "_high"), estimate, strict=True)
    }


def lowest_ratio(
    rates: Proportion, level: float, is_reference: np.ndarray | None = None
) -> tuple[float, float, float]:
    """The lowest ratio among `compared_pairs`, with an interval valid even if all rates are equal.

    The true lowest ratio is one pair's, so the lowest of the pairs' lower limits needs no
    correction. The upper limit could come from any pair, so it is Bonferroni-corrected.
    """
    count = len(rates.rows)
    if count < 2 or not rates.hits.any():
        return np.nan, np.nan, np.nan
    sides = compared_pairs(np.zeros(count, bool) if is_reference is None else is_reference)
    one, other = (rates[side] for side in sides)
    pairs = len(one.rows) / 2
    z = [[normal_quantile(level)], [-normal_quantile(1 - (1 - level) / pairs)]]
    low, high = np.nanmin(ratio_limit(one, other, np.array(z)), axis=1)
    return np.nanmin(ratio(one, other)), low, min(high, 1.0)
