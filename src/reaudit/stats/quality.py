"""Measures of how well scores rank people, and of how consistently similar people are scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reaudit.stats.held_scores import Scores
from reaudit.stats.proportions import normal_quantile
from reaudit.stats.ranks import Ranked

MAX_QUERIES = 4000


def auc(score: np.ndarray, label: np.ndarray, weight: np.ndarray) -> float:
    """The AUC: the probability that a favourable row outscores an unfavourable one (ties: ½)."""
    scores = Scores(label, score, weight)
    high, low = (Ranked.of([(scores, label == value)]) for value in (1, 0))
    return high.chance_above(low)


@dataclass(frozen=True)
class Ranking:
    """A score's AUC and KS statistic, with the terms needed for a paired comparison."""

    auc: float = np.nan
    ks: float = np.nan
    """The Kolmogorov-Smirnov distance between the two labels' score distributions."""
    influence: np.ndarray | float = np.nan
    """Each row's influence on the AUC, from which its standard error follows."""

    @classmethod
    def of(cls, score: np.ndarray, label: np.ndarray, weight: np.ndarray) -> Self:
        """Evaluate a score, ignoring rows whose label is neither 0 nor 1."""
        bad, good = (weight * (label == value) for value in (0, 1))
        if not (bad.any() and good.any()):
            return cls()
        shares = bad / bad.sum(), good / good.sum()
        rank = np.unique(score, return_inverse=True)[1]
        mass = np.array([np.bincount(rank, share) for share in shares])
        below = mass.cumsum(axis=1)
        bad_below, good_below = (below - mass / 2)[:, rank]
        area = min(float(shares[1] @ bad_below), 1.0)
        influence = shares[1] * (bad_below - area) + shares[0] * (1 - good_below - area)
        return cls(area, float(np.abs(below[0] - below[1]).max()), influence)

    def auc_change(self, before: Self, level: float) -> tuple[float, float, float]:
        """The change in AUC, with DeLong, DeLong and Clarke-Pearson's (1988) paired interval."""
        change = self.auc - before.auc
        half = normal_quantile(level) * float(np.linalg.norm(self.influence - before.influence))
        return change, change - half, change + half


def nearest_neighbours(features: np.ndarray, *, seed: int) -> np.ndarray:
    """Row indices and their nearest neighbours, as (2, k), for at most MAX_QUERIES random rows."""
    # Imported here because scikit-learn is slow to import, and `reaudit check` does not need it.
    from sklearn.neighbors import NearestNeighbors

    queries = np.random.default_rng(seed).permutation(len(features))[:MAX_QUERIES]
    search = NearestNeighbors(n_neighbors=2, algorithm="brute").fit(features)
    first, second = search.kneighbors(features[queries], return_distance=False).T
    return np.array([queries, np.where(first == queries, second, first)])


def consistency(score: np.ndarray, neighbours: np.ndarray, weight: np.ndarray) -> float:
    """1 − mean |score − nearest other row's score| (Zemel et al., 2013, with one neighbour)."""
    rows, nearest = neighbours
    return 1 - float(np.average(np.abs(score[rows] - score[nearest]), weights=weight[rows]))
