"""How well a model's scores rank people, and how alike it treats people who are alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reaudit.stats.held_scores import Scores
from reaudit.stats.proportions import normal_quantile
from reaudit.stats.ranks import Ranked

MAX_QUERIES = 4000


def auc(score: np.ndarray, label: np.ndarray, weight: np.ndarray) -> float:
    """The chance that a favourable row outscores an unfavourable one. Ties count half."""
    scores = Scores(label, score, weight)
    high, low = (Ranked.of([(scores, label == value)]) for value in (1, 0))
    return high.chance_above(low)


@dataclass(frozen=True)
class Ranking:
    """How well one score ranks some rows, kept so that another can be paired with it."""

    auc: float = np.nan
    ks: float = np.nan
    """The widest distance between the two labels' distributions of the score."""
    influence: np.ndarray | float = np.nan
    """Each row's part in the AUC's error."""

    @classmethod
    def of(cls, score: np.ndarray, label: np.ndarray, weight: np.ndarray) -> Self:
        """Rows with another label than 0 or 1 do not count."""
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
        """With the paired interval of DeLong, DeLong and Clarke-Pearson (1988)."""
        change = self.auc - before.auc
        half = normal_quantile(level) * float(np.linalg.norm(self.influence - before.influence))
        return change, change - half, change + half


def nearest_neighbours(features: np.ndarray, *, seed: int) -> np.ndarray:
    """(2, k): rows, and each one's nearest other row. Past MAX_QUERIES, rows are a sample."""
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
