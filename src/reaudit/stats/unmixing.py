"""Groups' outcomes, where each person's group is known only as a probability.

If the clues say nothing more about the outcome once the group is known, a person's chance of an
outcome is Σ p(group) · rate(group). Least squares on the probabilities then gives each rate without
bias. It amounts to giving each person a weight in each group, which may be negative, so its results
are sums like those of any weighted rows, and add up over months.
"""

from itertools import combinations_with_replacement

import numpy as np

_SINGULAR = 1e-9


def moments_by_index(
    index: np.ndarray, shares: list[np.ndarray], weight: np.ndarray | None, size: int
) -> np.ndarray:
    """The group probabilities' moments Σ wᵏ · p pᵀ for k = 0, 1, 2, as [index, k, group, group]."""
    moments, index = np.zeros((size, 3, len(shares), len(shares))), index.astype(np.intp)
    for one, other in combinations_with_replacement(range(len(shares)), 2):
        term = np.multiply(shares[one], shares[other], dtype=float)
        terms = [term] if weight is None else [term, term * weight, term * weight**2]
        summed = np.column_stack([np.bincount(index, term, size) for term in terms])
        moments[:, :, one, other] = moments[:, :, other, one] = summed
    return moments


def unmixed(moments: np.ndarray) -> np.ndarray:
    """Estimate [outcome, group, (rows, Σw, Σw²)] from each outcome's moments, by least squares.

    An added last group holds those that the probabilities cannot tell apart.
    """
    first, second = moments[:, 1].sum(axis=0), moments[:, 2].sum(axis=0)
    scale = np.sqrt(np.where(first.diagonal() > 0, first.diagonal(), 1))
    scales = np.outer(scale, scale)
    inverse = np.linalg.pinv(first / scales, _SINGULAR, hermitian=True) / scales
    is_told_apart = (inverse @ first).diagonal() > 1 - 1e-6
    gather = np.vstack([np.diag(is_told_apart), ~is_told_apart]).astype(float)
    weights = gather @ (first.sum(axis=1)[:, None] * inverse)
    covariance = (inverse @ second @ inverse) * np.outer(is_told_apart, is_told_apart)
    squares = np.einsum("gi,cij,gj->cg", weights, moments[:, 2], weights)
    return np.stack(
        [
            _whole_people(moments[:, 0].sum(axis=2) @ gather.T),
            moments[:, 1].sum(axis=2) @ weights.T,
            np.maximum(squares, 0) * np.append(_widening(covariance), 1),
        ],
        axis=-1,
    )


def weighted_by_probability(moments: np.ndarray) -> np.ndarray:
    """The sums of `unmixed`, but with people split by probability, which understates gaps."""
    rows, weight = (moments[:, power].sum(axis=2) for power in (0, 1))
    sums = np.stack([_whole_people(rows), weight, moments[:, 2].diagonal(0, 1, 2)], axis=-1)
    return np.pad(sums, [(0, 0), (0, 1), (0, 0)])


def _widening(covariance: np.ndarray) -> np.ndarray:
    """A variance inflation factor for each group, so that groups can be treated as independent.

    Two groups' errors pull opposite ways. At a correlation of −ρ, the variance of a − r·b is at
    most 1 + ρ times what it would be without one.
    """
    error = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    return np.asarray(1 + np.maximum(-covariance / np.outer(error, error), 0).max(axis=1))


def _whole_people(expected: np.ndarray) -> np.ndarray:
    """Round counts by largest remainders, so that each outcome keeps its number of people."""
    whole = np.floor(expected)
    rank = np.argsort(np.argsort(whole - expected, axis=1, kind="stable"), axis=1)
    return np.asarray(whole + (rank < np.rint((expected - whole).sum(axis=1, keepdims=True))))
