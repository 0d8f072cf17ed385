import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from reaudit.learning.classifiers.ridge import fit_ridge, ridge_scores


@pytest.mark.parametrize("c", [0.001, 1, 1e5])
@pytest.mark.parametrize("shape", ["plain", "one-hot", "separable", "constant", "wide", "periodic"])
def test_it_solves_scikit_learns_problem(shape, c):
    rng = np.random.default_rng(0)
    inputs = (
        rng.normal(size={"wide": (60, 200), "periodic": (25_000, 4)}.get(shape, (5000, 4))) * 30 + 7
    )
    noise = 0 if shape == "separable" else rng.normal(0, 30, len(inputs))
    label, weight = (inputs[:, 0] + noise > 20) * 1, rng.integers(3, size=len(inputs)) * 2.5
    if shape == "periodic":
        label[::10] = 0
    if shape == "one-hot":
        inputs = np.hstack([inputs / 30, *[np.eye(40)[rng.zipf(1.5, 5000) % 40]] * 2])
    inputs = 0 * inputs if shape == "constant" else inputs
    scaled = (inputs - inputs.mean(axis=0)) / (np.sqrt(inputs.var(axis=0).mean()) or 1)
    peer = LogisticRegression(C=c, solver="newton-cg", tol=1e-12, max_iter=1000)
    expected = peer.fit(scaled, label, weight / weight.mean()).predict_proba(scaled)[:, 1]
    found = ridge_scores(fit_ridge(inputs, label, weight, c=c), inputs)
    np.testing.assert_allclose(found[weight > 0], expected[weight > 0], atol=1e-4)
