"""Applies the trees in exports and estimators of format 1, which hold them as plain arrays."""

import numpy as np
from scipy.special import softmax

from reaudit.learning.dataset import Rows

ALL_LEAVES = 2**32 - 1
"""A tree's leaves are the bits of one uint32."""
CELLS_AT_ONCE = 2**18


def inferred_cells(
    weights: dict[str, np.ndarray], favourable: np.ndarray, rows: Rows
) -> np.ndarray:
    cells = np.zeros((len(rows), 2, weights["groups"][0]))
    for label, chance in enumerate((1 - favourable, favourable)):
        inputs = np.column_stack([rows.features, np.full(len(rows), label, np.float32)])
        cells[:, label, weights["classes"]] = chance[:, None] * tree_probabilities(weights, inputs)
    return np.hstack([cells[:, 0], cells[:, 1]])


def tree_probabilities(weights: dict[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    """(n, classes), by QuickScorer (Lucchese et al., 2015).

    Each split that a row exceeds rules out the leaves on its left. The row's leaf is the first
    one that remains.
    """
    values, start = weights["values"], weights["start"]
    tables = [_leaves_kept(weights, feature) for feature in np.unique(weights["feature"])]
    logits = np.empty((len(inputs), len(start)))
    size = max(1, CELLS_AT_ONCE // len(values))
    for first in range(0, len(inputs), size):
        part = inputs[first : first + size]
        remaining = np.full((len(part), len(values)), ALL_LEAVES, np.uint32)
        for feature, thresholds, kept in tables:
            remaining &= kept[np.searchsorted(thresholds, part[:, feature])]
        leaf = np.bitwise_count(remaining ^ (remaining - 1)) - 1
        reached = values[np.arange(len(values)), leaf].reshape(len(part), -1, len(start))
        logits[first : first + size] = start + reached.sum(axis=1)
    if len(start) == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    return softmax(logits, axis=1)


def _leaves_kept(
    weights: dict[str, np.ndarray], feature: int
) -> tuple[int, np.ndarray, np.ndarray]:
    """A lookup table: row k masks the leaves that a value above k thresholds can reach."""
    splits = weights["feature"] == feature
    thresholds, rank = np.unique(weights["threshold"][splits], return_inverse=True)
    table = np.full((len(thresholds) + 1, len(weights["values"])), ALL_LEAVES, np.uint32)
    np.bitwise_and.at(table, (rank + 1, weights["tree"][splits]), weights["kept"][splits])
    return feature, thresholds, np.bitwise_and.accumulate(table)
