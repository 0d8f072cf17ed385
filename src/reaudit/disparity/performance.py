"""A model's accuracy and disparity, with intervals, from its cell counts."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from reaudit.disparity.counts import GroupCounts
from reaudit.disparity.parity import summed_gaps
from reaudit.stats.proportions import (
    Proportion,
    divide,
    normal_quantile,
    rate_interval,
    ratio,
    ratio_limit,
)

RATES_IN_GAP = {
    "ddp": ["decision"],
    "opportunity_gap": ["true_positive_rate"],
    "deo": ["true_positive_rate", "false_positive_rate"],
}


def cell_sums(
    keys: tuple[np.ndarray, ...], shape: tuple[int, ...], weight: np.ndarray
) -> np.ndarray:
    """Rows, Σw and Σw² for each combination of keys. A key of −1 is the last on its axis."""
    cell = np.ravel_multi_index([key.astype(int) for key in keys], shape, mode="wrap")
    sums = [np.bincount(cell, weight**power, np.prod(shape)) for power in (0, 1, 2)]
    return np.stack(sums, axis=-1).reshape(*shape, 3)


def decision_counts(
    decision: np.ndarray,
    label: np.ndarray,
    group: np.ndarray,
    weight: np.ndarray,
    groups: list[str],
) -> GroupCounts:
    """The last group, with no name, holds the rows that are in none of `groups`."""
    sums = cell_sums((group, label, decision), (len(groups) + 1, 3, 3), weight)
    return GroupCounts("", "", [*groups, ""], sums, 0)


def named_groups(cells: GroupCounts) -> GroupCounts:
    """Those that have a name and any rows."""
    return cells.only((np.array(cells.groups) != "") & (cells.share("decision").total > 0))


def assessable(rows: np.ndarray, minimum: int) -> np.ndarray:
    """The groups with at least this many rows, or all that have rows if fewer than two do."""
    return rows >= (minimum if (rows >= minimum).sum() >= 2 else 1)


def performance(cells: GroupCounts, level: float, min_group_size: int) -> dict[str, float]:
    """The figures of models.csv that come from decisions. NaN is undefined."""
    counts = cells.sums.sum(axis=0)
    right, wrong = counts[0, 0] + counts[1, 1], counts[0, 1] + counts[1, 0]
    named = named_groups(cells)
    rates = named.share("decision")
    figures = with_limits(
        accuracy=rate_interval(Proportion.of_sums(right, wrong), level),
        approval_rate=rate_interval(cells.overall("decision"), level),
        **{name: summed_gaps(named, parts, level) for name, parts in RATES_IN_GAP.items()},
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


def lowest_ratio(rates: Proportion, level: float) -> tuple[float, float, float]:
    """The lowest group rate over the highest, with limits that hold when all rates are equal.

    The true lowest ratio is one pair's, so the lowest of the pairs' lower limits needs no
    correction. The upper limit could come from any pair, so it is Bonferroni-corrected.
    """
    count = len(rates.rows)
    if count < 2 or not rates.hits.any():
        return np.nan, np.nan, np.nan
    one, other = (rates[side] for side in np.nonzero(~np.eye(count, dtype=bool)))
    pairs = count * (count - 1) / 2
    z = [[normal_quantile(level)], [-normal_quantile(1 - (1 - level) / pairs)]]
    low, high = np.nanmin(ratio_limit(one, other, np.array(z)), axis=1)
    return np.nanmin(ratio(one, other)), low, min(high, 1.0)
