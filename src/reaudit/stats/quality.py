"""How well a model's scores rank people, and how alike it treats people who are alike."""

import numpy as np

from reaudit.stats.held_scores import Scores
from reaudit.stats.ranks import Ranked

MAX_QUERIES = 4000
QUERIES_AT_ONCE = 250


def auc(score: np.ndarray, label: np.ndarray, weight: np.ndarray) -> float:
    """The chance that a favourable row outscores an unfavourable one. Ties count half."""
    scores = Scores(label, score, weight)
    high, low = (Ranked.of([(scores, label == value)]) for value in (1, 0))
    return high.chance_above(low)


def nearest_neighbours(features: np.ndarray, *, seed: int) -> np.ndarray:
    """(2, k): rows, and each one's nearest other row. Past MAX_QUERIES, rows are a sample.

    scikit-learn's NearestNeighbors breaks ties otherwise, so published audits would not verify.
    """
    queries = np.random.default_rng(seed).permutation(len(features))[:MAX_QUERIES]
    features = features.astype(np.float64)
    half_lengths = np.square(features).sum(axis=1) / 2
    nearest = []
    for part in np.split(queries, range(QUERIES_AT_ONCE, len(queries), QUERIES_AT_ONCE)):
        distances = half_lengths - features[part] @ features.T
        distances[np.arange(len(part)), part] = np.inf
        nearest.append(distances.argmin(axis=1))
    return np.array([queries, np.concatenate(nearest)])


def consistency(score: np.ndarray, neighbours: np.ndarray, weight: np.ndarray) -> float:
    """1 − mean |score − nearest other row's score| (Zemel et al., 2013, with one neighbour)."""
    rows, nearest = neighbours
    return 1 - float(np.average(np.abs(score[rows] - score[nearest]), weights=weight[rows]))
