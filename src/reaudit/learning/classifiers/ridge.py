"""Ridge logistic regression, the classifier used to evaluate every representation.

It minimises the same objective as scikit-learn. On a wide table nearly all the work is the Hessian,
which is therefore approximated in float32 and reused. The gradient is exact, and so is the
solution.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

_MAX_STEPS, _ROWS_AT_ONCE = 200, 2048
_THINNED = 10
"""A long table is warm-started from the solution on one row in this many."""
_SETTLED = 1e-14
"""The convergence tolerance: the gain of a step, per row."""
_STILL_SERVES = 0.5
"""A Hessian is kept while each step's gain is under this share of the last."""


def fit_ridge(
    inputs: np.ndarray, label: np.ndarray, weight: np.ndarray, *, c: float
) -> dict[str, np.ndarray]:
    """Fit on inputs brought to a mean variance of 1, so that shrinking them changes nothing.

    Under a fixed penalty, a shrunken representation would give timid scores that look fair.
    The coefficients returned apply to the inputs as given.
    """
    centre, design = inputs.mean(axis=0, dtype=float), np.zeros((len(inputs), inputs.shape[1] + 1))
    np.subtract(inputs, centre, out=design[:, 1:])
    scale = float(np.linalg.norm(design) / np.sqrt(inputs.size)) or 1.0
    design /= scale
    design[:, 0] = 1
    solution = _newton(design, label, weight / weight.mean(), c)
    coefficients = solution[1:] / scale
    return {"coefficients": coefficients, "intercept": solution[:1] - centre @ coefficients}


def ridge_scores(weights: dict[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    return expit(np.asarray(inputs, np.float64) @ weights["coefficients"] + weights["intercept"])


def _newton(design: np.ndarray, label: np.ndarray, weight: np.ndarray, c: float) -> np.ndarray:
    penalty = np.append(0, np.full(design.shape[1] - 1, 1 / c))

    def loss(margin: np.ndarray, solution: np.ndarray) -> float:
        return float(
            weight @ (np.logaddexp(0, margin) - label * margin) + penalty @ solution**2 / 2
        )

    solution, few = np.zeros(len(penalty)), slice(None, None, _THINNED)
    if len(label) > _THINNED * _ROWS_AT_ONCE:
        solution = _newton(design[few], label[few], weight[few], c)
    margin, factor, gain = design @ solution, None, np.inf
    for _ in range(_MAX_STEPS):
        chance = expit(margin)
        gradient = weight * (chance - label) @ design + penalty * solution
        if factor is None or gradient @ cho_solve(factor, gradient) > _STILL_SERVES * gain:
            factor = cho_factor(_hessian(design, weight * chance * (1 - chance), penalty))
        step = cho_solve(factor, gradient)
        if (gain := gradient @ step) < _SETTLED * len(label):
            return solution - step
        moved, before = design @ step, loss(margin, solution)
        while loss(margin - moved, solution - step) > before:
            step, moved = step / 2, moved / 2
        solution, margin = solution - step, margin - moved
    return solution


def _hessian(design: np.ndarray, curvature: np.ndarray, penalty: np.ndarray) -> np.ndarray:
    hessian = np.diag(penalty + 1e-12)
    for start in range(0, len(design), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        part = (design[rows] * np.sqrt(curvature[rows, None])).astype(np.float32)
        hessian += part.T @ part
    # Rounding must not leave it without a root where columns are collinear.
    return hessian + np.diag(1e-6 * np.sqrt(len(hessian)) * hessian.diagonal())
