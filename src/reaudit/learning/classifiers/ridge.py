"""Ridge logistic regression, the judge of every representation."""

import numpy as np
from scipy.special import expit


def fit_ridge(
    inputs: np.ndarray, label: np.ndarray, weight: np.ndarray, *, c: float
) -> dict[str, np.ndarray]:
    """Fit on inputs brought to a mean variance of 1, so that shrinking them changes nothing.

    Under a fixed penalty, a shrunken representation would give timid scores that look fair.
    The coefficients returned apply to the inputs as given.
    """
    from sklearn.linear_model import LogisticRegression

    inputs = inputs.astype(np.float64)
    centre = inputs.mean(axis=0)
    scale = float(np.sqrt(inputs.var(axis=0).mean())) or 1.0
    model = LogisticRegression(C=c, solver="newton-cholesky", max_iter=200)
    model.fit((inputs - centre) / scale, label, sample_weight=weight / weight.mean())
    coefficients = model.coef_[0] / scale
    return {"coefficients": coefficients, "intercept": model.intercept_ - centre @ coefficients}


def ridge_scores(weights: dict[str, np.ndarray], inputs: np.ndarray) -> np.ndarray:
    return expit(inputs.astype(np.float64) @ weights["coefficients"] + weights["intercept"])
