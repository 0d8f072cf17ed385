"""Evaluates a representation as the papers do, by the scores of a ridge classifier on it."""

import numpy as np

from reaudit.learning.classifiers.ridge import ridge_scores
from reaudit.learning.dataset import UNKNOWN, CannotApply, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.moments import blocks
from reaudit.learning.representations.registry import ridge_on, transform
from reaudit.stats.gaps import ddp, group_means, score_parity


def scores_of(fitted: Fitted, train: Rows, rows: Rows, *, c: float) -> np.ndarray:
    ridge = ridge_on(fitted, train, c)
    inputs = rows.inputs(fitted.access)
    parts = (transform(fitted, inputs[block]) for block in blocks(inputs))
    return np.concatenate([ridge_scores(ridge, part) for part in parts])


def classifier_figures(score: np.ndarray, rows: Rows) -> dict[str, float]:
    decision = (score >= 0.5).astype(float)
    hits, called = rows.weight @ (decision * rows.label), rows.weight @ (decision + rows.label)
    return {
        "accuracy": float(np.average(decision == rows.label, weights=rows.weight)),
        "f1": float(2 * hits / called) if called else np.nan,
        "ddp": ddp(decision, rows.group, rows.weight),
        "score_parity": score_parity(score, rows.group, rows.weight),
    }


def groups_from_worst_off(rows: Rows) -> np.ndarray:
    """The groups by rising share of favourable labels or, with no labels, by rising size."""
    counted = (rows.group >= 0) & (rows.weight > 0)
    codes, sizes = np.unique(rows.group[counted], return_counts=True)
    if len(codes) < 2:
        raise CannotApply("fewer than two groups have rows of any weight")
    rank = sizes if UNKNOWN in rows.label else group_means(rows.label, rows.group, rows.weight)
    return codes[np.argsort(rank, kind="stable")]
