"""A model's disparity as one number. Rows of unknown group (-1) are left out.

An undefined gap is NaN here, and becomes an empty cell with its reason when published.
"""

import numpy as np


def group_means(values: np.ndarray, group: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted mean in each group that occurs, in the order of the groups' codes."""
    known = (group >= 0) & (weight > 0)
    totals = np.bincount(group[known], weight[known])
    sums = np.bincount(group[known], (values * weight)[known])
    return sums[totals > 0] / totals[totals > 0]


def ddp(decision: np.ndarray, group: np.ndarray, weight: np.ndarray) -> float:
    """Σ over groups |P(decision 1 | group) − P(decision 1)| (Cho, Hwang and Suh, 2020)."""
    rates = group_means(decision, group, weight)
    if len(rates) < 2:
        return np.nan
    overall = np.average(decision[group >= 0], weights=weight[group >= 0])
    return float(np.abs(rates - overall).sum())


def ddp_given_label(
    decision: np.ndarray, label: np.ndarray, group: np.ndarray, weight: np.ndarray, *, value: int
) -> float:
    """DDP among rows with one label; undefined if a group has no such row.

    With value 1 this is the equal-opportunity gap.
    """
    rows = label == value
    counted = (group >= 0) & (weight > 0)
    if len(np.unique(group[counted & rows])) < len(np.unique(group[counted])):
        return np.nan
    return ddp(decision[rows], group[rows], weight[rows])


def deo(decision: np.ndarray, label: np.ndarray, group: np.ndarray, weight: np.ndarray) -> float:
    """DDP within each true label, summed over both. Fairlearn's figure is a maximum instead."""
    return sum(ddp_given_label(decision, label, group, weight, value=value) for value in (0, 1))


def score_parity(score: np.ndarray, group: np.ndarray, weight: np.ndarray) -> float:
    """The largest group mean score over the smallest (Feng et al.'s "statistical parity")."""
    means = group_means(score, group, weight)
    if len(means) < 2 or means.min() <= 0:
        return np.nan
    return float(means.max() / means.min())
