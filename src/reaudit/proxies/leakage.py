"""Probes: fresh models that try to read a protected attribute from other values."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reaudit.learning.classifiers.trees import REPEATABLE
from reaudit.proxies.certificate import effective_rows
from reaudit.stats import quality
from reaudit.stats.ranks import auc_interval

Kind = Literal["linear", "boosted"]
Probe = Callable[..., np.ndarray]
"""A fitted probe, which maps inputs to scores."""

MAX_PROBED_GROUPS = 8
MIN_LEARNING_ROWS, MIN_TEST_ROWS = 20, 8
NOT_PROBED = f"not probed: too few rows, or not among the {MAX_PROBED_GROUPS} largest groups"
_ROUNDS = 50
_TREES = REPEATABLE | {
    "learning_rate": 0.2,
    "num_leaves": 16,
    "min_data_in_leaf": 10,
    "lambda_l2": 5,
    "max_bin": 64,
    "min_data_per_group": 10,
    "feature_pre_filter": False,
}


@dataclass(frozen=True)
class Auc:
    value: float
    inside: float
    outside: float
    """Effective rows on each side."""

    def limits(self) -> tuple[float, float]:
        """The AUC's 95% confidence interval."""
        value, inside, outside = np.array([[self.value], [self.inside], [self.outside]])
        found = auc_interval(value, inside, outside, 0.95)
        return found[1].item(), found[2].item()

    @property
    def chance_error(self) -> float:
        """The standard error of the AUC of uninformative scores (Mann and Whitney)."""
        return ((self.inside + self.outside + 1) / (12 * self.inside * self.outside)) ** 0.5


def probe_auc(score: np.ndarray, inside: np.ndarray, weight: np.ndarray) -> Auc:
    """The chance that a row inside scores above a row outside. Ties count half."""
    area = min(quality.auc(score, inside, weight), 1.0)
    return Auc(area, effective_rows(weight[inside]), effective_rows(weight[~inside]))


def probed_groups(learning: np.ndarray, test: np.ndarray) -> list[int]:
    """The largest groups that, like the rest, have rows enough both to learn from and to test on.

    Each is probed against the rest, so of two groups the second would only repeat the first.
    """
    size = max(learning.max(initial=0), test.max(initial=0)) + 1
    enough = np.ones(size, bool)
    for codes, minimum in ((test, MIN_TEST_ROWS), (learning, MIN_LEARNING_ROWS)):
        counts = np.bincount(codes, minlength=size)
        enough &= (counts >= minimum) & (len(codes) - counts >= minimum)
    largest = [int(code) for code in np.argsort(-counts, kind="stable") if enough[code]]
    return largest[-1:] if np.count_nonzero(counts) == 2 else largest[:MAX_PROBED_GROUPS]


def learning_sample(group: np.ndarray, limit: int, rng: np.random.Generator) -> np.ndarray:
    """About `limit` positions, taken from the largest groups so that small ones stay whole."""
    order = rng.permutation(len(group))
    members = [order[group[order] == code] for code in np.unique(group)]
    sizes = np.sort([len(rows) for rows in members])
    caps = (limit - (sizes.cumsum() - sizes)) / np.arange(len(sizes), 0, -1)
    cap = max(int(caps.max(initial=0)), MIN_LEARNING_ROWS)
    return np.sort(np.concatenate([order[:0], *(rows[:cap] for rows in members)]))


def fit_probe(
    kind: Kind, inputs: np.ndarray, target: np.ndarray, *, categorical: np.ndarray | None = None
) -> Probe:
    """Fit a probe. It predicts log-odds for a boolean target, and otherwise the value itself."""
    is_group = target.dtype == bool
    if kind == "boosted":
        import lightgbm

        categories = [] if categorical is None else np.flatnonzero(categorical).tolist()
        settings = _TREES | {"objective": "binary" if is_group else "regression"}
        data = lightgbm.Dataset(inputs, target * 1.0, categorical_feature=categories)
        trees = lightgbm.train(settings, data, _ROUNDS)
        return lambda rows: np.asarray(trees.predict(rows, raw_score=True, num_threads=1))

    from sklearn import linear_model, pipeline, preprocessing

    logistic = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-3)
    model = logistic if is_group else linear_model.Ridge()
    line = pipeline.make_pipeline(preprocessing.StandardScaler(), model).fit(inputs, target)
    return line.decision_function if is_group else line.predict
