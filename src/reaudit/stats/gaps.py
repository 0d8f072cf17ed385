"""A model's disparity as one number. Rows of unknown group (-1) are left out.

An undefined gap is NaN here, and becomes an empty cell with its reason when published.
"""

import numpy as np

from reaudit.stats.criteria import signed_gaps
from reaudit.stats.sums import cell_sums


def group_means(values: np.ndarray, group: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The weighted mean in each group that occurs, in the order of the groups' codes."""
    known = (group >= 0) & (weight > 0)
    totals = np.bincount(group[known], weight[known])
    sums = np.bincount(group[known], (values * weight)[known])
    return sums[totals > 0] / totals[totals > 0]


def summed_gap(
    decision: np.ndarray, label: np.ndarray, group: np.ndarray, weight: np.ndarray, criterion: str
) -> float:
    """The sum of the criterion's absolute gaps. NaN if a group lacks a label that it needs."""
    table = cell_sums((group, label, decision), (group.max(initial=0) + 2, 2, 2), weight)[
        :-1, ..., 1
    ]
    table = table[table.any(axis=(1, 2))]
    return float(np.abs(signed_gaps(table, criterion)).sum()) if len(table) > 1 else np.nan


def ddp(decision: np.ndarray, group: np.ndarray, weight: np.ndarray) -> float:
    """The difference in demographic parity: Σ over groups |P(favoured | group) − P(favoured)|."""
    return summed_gap(decision, np.zeros(len(group)), group, weight, "demographic_parity")


def deo(decision: np.ndarray, label: np.ndarray, group: np.ndarray, weight: np.ndarray) -> float:
    """The difference in equalised odds: DDP within each true label, summed over both.

    Fairlearn reports a maximum instead.
    """
    return summed_gap(decision, label, group, weight, "equalised_odds")


def score_parity(score: np.ndarray, group: np.ndarray, weight: np.ndarray) -> float:
    """The largest group mean score over the smallest (Feng et al.'s "statistical parity")."""
    return parity_of(group_means(score, group, weight))


def parity_of(means: np.ndarray) -> float:
    """The largest of the groups' means over the smallest."""
    if len(means) < 2 or means.min() <= 0:
        return np.nan
    return float(means.max() / means.min())
