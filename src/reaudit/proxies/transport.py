"""The Wasserstein-1 distance between a group and the rest, beside what chance alone gives."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from reaudit.base.environment import hidden


@dataclass(frozen=True)
class Sides:
    """Seeded samples of a group and of the rest: row positions, and weights that sum to 1."""

    first: np.ndarray
    second: np.ndarray
    first_share: np.ndarray
    second_share: np.ndarray

    def gap(self, values: np.ndarray) -> float:
        first, second = values[self.first], values[self.second]
        return float(abs(self.first_share @ first - self.second_share @ second))


def draw_sides(
    group: np.ndarray, weight: np.ndarray, code: int, *, limit: int, rng: np.random.Generator
) -> Sides:
    counted = (group >= 0) & (weight > 0)
    first, second = (
        rng.permutation(np.flatnonzero(counted & side))[:limit]
        for side in (group == code, group != code)
    )
    return Sides(first, second, *(weight[rows] / weight[rows].sum() for rows in (first, second)))


def w1(points: np.ndarray, sides: Sides) -> float:
    """The least mean Euclidean distance that moves one sample onto the other, solved exactly."""
    with hidden("networkx"):
        import ot

    costs = cdist(points[sides.first], points[sides.second])
    return float(ot.emd2(sides.first_share, sides.second_share, costs, numItermax=10**8))


def w1_floor(points: np.ndarray, sides: Sides, rng: np.random.Generator) -> float:
    """The W1 expected by chance, from shuffled sides. Finite samples are never at distance 0."""
    pooled = rng.permutation(np.concatenate([sides.first, sides.second]))
    first, second = np.split(pooled, [len(sides.first)])
    return w1(points, Sides(first, second, sides.first_share, sides.second_share))


def radius(points: np.ndarray, weight: np.ndarray) -> float:
    """The root mean square distance from the centre. In this unit, shrinking Z changes nothing."""
    centred = points - np.average(points, axis=0, weights=weight)
    return float(np.sqrt(np.average(centred**2, axis=0, weights=weight).sum())) or 1.0


def lipschitz_constant(coefficients: np.ndarray) -> float:
    """K of a logistic regression: the sigmoid's steepest slope, 1/4, times ‖coefficients‖."""
    return float(np.linalg.norm(coefficients) / 4)
