"""The main reasons for a refusal: the features furthest behind those of people who just pass.

A feature's contribution to the log-odds is its TreeSHAP value (Lundberg et al., 2020). Relative to
people at the threshold, a refusal's contributions sum to less than 0, so it always has a reason.
"""

from dataclasses import replace

import numpy as np

from reaudit.learning.classifiers.scoring import score
from reaudit.learning.classifiers.trees import predictor
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted

PASSING = "passing"
"""The key in `Fitted.weights` for the mean contributions of people who just pass."""
JUST_PASSING, FEWEST, MOST = 0.1, 30, 1000
"""Those who just pass are this share of the favoured, within these bounds on their number."""


def with_passing(fit: Fitted, rows: Rows) -> Fitted:
    """Store the mean contributions of those who just pass, or of the top scorers if none does."""
    scores = score(fit, rows)
    order = np.argsort(scores, kind="stable")
    favoured = order[scores[order] >= fit.threshold]
    count = int(np.clip(JUST_PASSING * len(favoured), FEWEST, MOST))
    nearest = favoured[:count] if len(favoured) else order[-count:]
    passing = _parts(fit, rows.columns[nearest]).mean(axis=0)
    return replace(fit, weights=fit.weights | {PASSING: passing})


def main_reasons(fit: Fitted, columns: np.ndarray, names: list[str], count: int) -> np.ndarray:
    """Each row's `count` most harmful features, worst first, padded with empty strings."""
    found = np.full((len(columns), count), "", object)
    if len(columns):
        behind = _parts(fit, columns) - fit.weights[PASSING]
        worst = np.argsort(behind, axis=1, kind="stable")[:, :count]
        counts_against = np.take_along_axis(behind, worst, axis=1) < -1e-9
        found[:, : worst.shape[1]] = np.where(counts_against, np.array(names, object)[worst], "")
    return found


def _parts(fit: Fitted, columns: np.ndarray) -> np.ndarray:
    return predictor(fit.weights)(columns, pred_contrib=True)[:, :-1]
