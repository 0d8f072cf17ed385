"""Boosted trees: fitted by scikit-learn, then kept and applied as plain arrays."""

from typing import Any

import numpy as np
from scipy.special import softmax

MAX_LEAVES = 31
"""A tree's leaves are the bits of one uint32."""
ALL_LEAVES = 2**32 - 1
ROWS_PER_LEAF = 600
CELLS_AT_ONCE = 2**18


def booster(rows: int, *, trees: int, seed: int) -> Any:
    """The base learner. Small samples get small trees, so no rows are lost to early stopping."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=trees,
        max_leaf_nodes=int(np.clip(rows // ROWS_PER_LEAF, 3, MAX_LEAVES)),
        l2_regularization=1.0,
        early_stopping=False,
        random_state=seed,
    )


def fit_trees(
    model: Any, inputs: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> dict[str, np.ndarray]:
    """Fit a `booster` and return its arrays. scikit-learn has no public way to read the trees."""
    uniform = weight.min() == weight.max()
    model.fit(inputs, target, sample_weight=None if uniform else weight / weight.mean())
    trees = [tree.nodes for stage in model._predictors for tree in stage]
    values = np.zeros((len(trees), MAX_LEAVES))
    splits = []
    for index, nodes in enumerate(trees):
        # Nodes lie depth first, left before right: a left branch ends where the right begins.
        is_leaf = nodes["is_leaf"].astype(bool)
        leaves_before = np.cumsum(is_leaf) - is_leaf
        values[index, : is_leaf.sum()] = nodes["value"][is_leaf]
        inner = nodes[~is_leaf]
        left_leaves = 2 ** leaves_before[inner["right"]] - 2 ** leaves_before[inner["left"]]
        splits.append((np.full(len(inner), index), inner, ALL_LEAVES - left_leaves))
    tree, inner, kept = (np.concatenate(column) for column in zip(*splits, strict=True))
    order = np.argsort(inner["num_threshold"], kind="stable")
    return {
        "tree": tree[order],
        "feature": inner["feature_idx"][order].astype(np.int64),
        "threshold": inner["num_threshold"][order],
        "kept": kept[order].astype(np.uint32),
        "values": values,
        "start": model._baseline_prediction.ravel(),
        "classes": model.classes_.astype(np.int64),
    }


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
