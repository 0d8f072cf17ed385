"""The main reasons for a refusal: where its features fall furthest behind those who just pass.

A feature's part in the log-odds is its TreeSHAP value (Lundberg and others, 2020). Set against
people at the cut, a refusal's parts add up to less than 0, so it always has a reason.
"""

from dataclasses import replace

import numpy as np

from reaudit.learning.classifiers.scoring import score
from reaudit.learning.classifiers.trees import predictor
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted

PASSING = "passing"
"""The key in `Fitted.weights` of the mean parts of those who just pass."""
JUST_PASSING, FEWEST, MOST = 0.1, 30, 1000
"""They are this share of the favoured, but no fewer or more than these."""


def with_passing(fit: Fitted, rows: Rows) -> Fitted:
    """Where no one passes, the highest scores stand in."""
    scores = score(fit, rows)
    order = np.argsort(scores, kind="stable")
    favoured = order[scores[order] >= fit.threshold]
    count = int(np.clip(JUST_PASSING * len(favoured), FEWEST, MOST))
    nearest = favoured[:count] if len(favoured) else order[-count:]
    passing = _parts(fit, rows.columns[nearest]).mean(axis=0)
    return replace(fit, weights=fit.weights | {PASSING: passing})


def main_reasons(fit: Fitted, columns: np.ndarray, names: list[str], count: int) -> np.ndarray:
    """(rows, count) names, the weightiest first. Empty where no more features count against."""
    found = np.full((len(columns), count), "", object)
    if len(columns):
        behind = _parts(fit, columns) - fit.weights[PASSING]
        worst = np.argsort(behind, axis=1, kind="stable")[:, :count]
        counts_against = np.take_along_axis(behind, worst, axis=1) < -1e-9
        found[:, : worst.shape[1]] = np.where(counts_against, np.array(names, object)[worst], "")
    return found


def _parts(fit: Fitted, columns: np.ndarray) -> np.ndarray:
    return predictor(fit.weights)(columns, pred_contrib=True)[:, :-1]
