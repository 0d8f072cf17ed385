"""The linear autoencoder with a linear critic, solved by eigenvectors instead of gradients."""

import numpy as np

from reaudit.learning.representations.moments import Axes

_MAX_ROUNDS = 30
_NO_GAP = 1e-9


def solve(axes: Axes, gaps: np.ndarray, *, dimensions: int, penalty: float) -> list[np.ndarray]:
    """[weight, bias] of a white Z that minimises MSE + penalty × the mean of ‖gap of Z‖.

    `gaps` has one row of input mean gaps per comparison. In whitened coordinates Z is an
    orthonormal basis U, its best decoder keeps tr(UᵀΛU) of the variance, and a gap g becomes Uᵀg.
    Bounding each ‖Uᵀg‖ by a quadratic gives an eigenproblem, which is repeated from the
    principal components. That may stop short of the kink at no gap, so the limit of an infinite
    penalty is solved too, and the better of the two is kept. A direction that costs more than it
    reconstructs is left out, so Z may have fewer columns than `dimensions`.

    The critic sees the L1 norm. The last rotation makes that equal to the L2 norm for one
    comparison, where it is least. For several, it only brings the two close.
    """
    gains = axes.variances / len(axes.mean)
    gaps = gaps @ axes.whitening

    def cost(basis: np.ndarray) -> float:
        lost = gains.sum() - gains @ (basis**2).sum(axis=1)
        return float(lost + penalty * np.linalg.norm(gaps @ basis, axis=1).mean())

    basis = np.eye(len(gains))[:, :dimensions]
    if penalty > 0:
        without_gaps = _without_gaps(gains, gaps, dimensions)
        for _ in range(_MAX_ROUNDS):
            sizes = np.linalg.norm(gaps @ basis, axis=1)
            stiffness = penalty / (2 * len(gaps) * np.maximum(sizes, _NO_GAP))
            better = _leading(np.diag(gains) - gaps.T * stiffness @ gaps, dimensions)
            if cost(better) > cost(basis) - 1e-7:
                break
            basis = better
        basis = min(without_gaps, basis, key=cost)
        if np.abs(gaps @ basis).max(initial=0) > _NO_GAP:
            basis = basis @ np.linalg.svd(gaps @ basis).Vh.T
    weight = axes.whitening @ basis if basis.size else np.zeros((len(axes.mean), 1))
    return [weight, -axes.mean @ weight]


def _without_gaps(gains: np.ndarray, gaps: np.ndarray, dimensions: int) -> np.ndarray:
    """The leading components once the directions of the gaps are projected out."""
    _, sizes, directions = np.linalg.svd(gaps)
    free = directions[(sizes > 1e-7).sum() :]
    return free.T @ _leading(free * gains @ free.T, dimensions)


def _leading(matrix: np.ndarray, limit: int) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors[:, values > 0][:, ::-1][:, :limit]
