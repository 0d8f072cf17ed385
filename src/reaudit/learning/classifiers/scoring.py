"""The one path from a stored classifier to its scores and decisions. It needs no torch.

A row's result never depends on the other rows, nor on its label.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from reaudit.learning.classifiers import joint, points, released_trees, trees
from reaudit.learning.classifiers.ridge import ridge_scores
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.registry import transform

DECIMALS = 10
"""Matrix products differ in their last bits with the number of rows; rounding hides that."""


def _network(weights: dict[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    inputs = inputs.astype(np.float64)
    if "hidden" in weights:
        inputs = np.maximum(inputs @ weights["hidden"].T + weights["hidden_bias"], 0)
    return expit(inputs @ weights["output"] + weights["output_bias"])


FORMS: dict[str, Callable[[Fitted, np.ndarray, Rows], np.ndarray]] = {
    "representation": lambda fit, inputs, _: transform(fit, inputs),
    "ridge": lambda fit, inputs, _: ridge_scores(fit.weights, inputs),
    "network": lambda fit, inputs, _: _network(fit.weights, inputs),
    "lightgbm": lambda fit, _, rows: trees.predictor(fit.weights)(rows.columns),
    "lightgbm_stops": lambda fit, _, rows: trees.margins_at_stops(fit.weights, rows.columns),
    "stop": lambda fit, margins, _: expit(margins[:, fit.weights["stop"][0]]),
    "lightgbm_parts": lambda fit, _, rows: trees.parts_of(fit.weights, rows.columns),
    "rescaled": lambda fit, parts, _: trees.rescaled_scores(fit.weights, parts),
    "points": lambda fit, _, rows: points.adjusted_margin(fit.weights, rows),
    "lightgbm_cells": lambda fit, label, rows: joint.inferred_cells(fit.weights, label, rows),
    "known_cells": lambda fit, label, rows: joint.known_cells(fit.weights, label, rows),
    "stacked_scores": lambda _, cells, __: joint.stacked_scores(cells),
    "rule": lambda fit, cells, _: joint.rule_scores(fit.weights, cells),
    "trees": lambda fit, inputs, _: released_trees.tree_probabilities(fit.weights, inputs)[:, 1],
    "inferred_cells": lambda fit, y, rows: released_trees.inferred_cells(fit.weights, y, rows),
}


class Scorer:
    """Applies many fits to the same rows, working out each shared base once."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._bases: dict[int, tuple[Fitted, np.ndarray]] = {}

    def output(self, fit: Fitted) -> np.ndarray:
        inputs = self.rows.inputs(fit.access) if fit.base is None else self._shared(fit.base)
        return FORMS[fit.form](fit, inputs, self.rows)

    def _shared(self, base: Fitted) -> np.ndarray:
        # The fit is kept beside its output so that its id cannot pass to another object.
        if id(base) not in self._bases:
            self._bases[id(base)] = (base, self.output(base))
        return self._bases[id(base)][1]

    def score(self, fit: Fitted) -> np.ndarray:
        return self.output(fit).round(DECIMALS)


def score(fit: Fitted, rows: Rows) -> np.ndarray:
    """Each row's score, where higher is more favourable. It is from 0 to 1, unless it is points."""
    return Scorer(rows).score(fit)


def decide(fit: Fitted, rows: Rows) -> np.ndarray:
    return score(fit, rows) >= fit.threshold
