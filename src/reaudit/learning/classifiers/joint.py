"""The probability of each cell (label × group) given a row: p(y | x) × p(g | x, y)."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from reaudit.learning.classifiers.trees import Grower, Weights, booster_of
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted

FEWEST_ROUNDS = 10


def fit_label_trees(rows: Rows, grower: Grower) -> Fitted:
    weights = grower.grow(rows.columns, rows.label, rows.weight)
    return Fitted("boosted", "", "blind", weights, form="lightgbm")


def fit_inferred_cells(rows: Rows, label_trees: Fitted, grower: Grower, *, groups: int) -> Fitted:
    """Learn the group from the features and the label.

    Many groups need a tree each per round, so they get fewer rounds with a longer step.
    """
    rows = rows.take(rows.group >= 0)
    rounds = max(FEWEST_ROUNDS, grower.rounds // 2 if groups < 5 else 2 * grower.rounds // groups)
    weights = replace(grower, rounds=rounds, monotone=()).grow(
        np.column_stack([rows.columns, rows.label]),
        rows.group,
        rows.weight,
        learning_rate=0.2,
        objective="multiclass" if groups > 2 else "binary",
        num_class=groups if groups > 2 else 1,
    )
    return Fitted("cells", "", "inferred", weights, form="lightgbm_cells", base=label_trees)


def fit_known_cells(rows: Rows, label_trees: Fitted, *, groups: int) -> Fitted:
    """Read the group itself. A row of unknown group is spread over all, by their sizes."""
    known = rows.group >= 0
    sizes = np.bincount(rows.group[known], rows.weight[known], groups)
    weights = {"shares": sizes / sizes.sum()}
    return Fitted("cells", "", "aware", weights, form="known_cells", base=label_trees)


def inferred_cells(weights: Weights, favourable: np.ndarray, rows: Rows) -> np.ndarray:
    booster, cells = booster_of(weights), []
    width = booster.num_model_per_iteration()
    for label, chance in enumerate((1 - favourable, favourable)):
        inputs = np.column_stack([rows.columns, np.full(len(rows), label)])
        shares = booster.predict(inputs, num_threads=1).reshape(len(rows), width)
        shares = shares if width > 1 else np.hstack([1 - shares, shares])
        cells.append(chance[:, None] * shares)
    return np.hstack(cells)


def known_cells(weights: Weights, favourable: np.ndarray, rows: Rows) -> np.ndarray:
    shares = weights["shares"]
    member = np.where(rows.group[:, None] < 0, shares, np.eye(len(shares))[rows.group])
    return np.hstack([(1 - favourable)[:, None] * member, favourable[:, None] * member])


def rule_scores(weights: Weights, cells: np.ndarray) -> np.ndarray:
    """Scores that pass 1/2 where p(y | x) passes the row's own group-adjusted threshold."""
    unfavourable, favourable = np.hsplit(cells, 2)
    threshold = 0.5 - (unfavourable + favourable) @ weights["shifts"]
    return expit(_log_odds(favourable.sum(axis=1), 1e-6) - _log_odds(threshold, 1e-7))


def _log_odds(chance: np.ndarray, minimum: float) -> np.ndarray:
    return logit(np.clip(chance, minimum, 1 - minimum))


def stacked_scores(cells: np.ndarray) -> np.ndarray:
    """Inputs for a stacked model: the label's log-odds, then each group's chance as 2p − 1."""
    unfavourable, favourable = np.hsplit(cells, 2)
    log_odds = _log_odds(favourable.sum(axis=1), 1e-6)
    return np.column_stack([log_odds, 2 * (unfavourable + favourable) - 1])
