"""A points table: what each feature adds to a score, by range of values or by category."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from reaudit.learning.classifiers.trees import Weights, predictor
from reaudit.learning.dataset import Preparation, Rows
from reaudit.learning.encoding import Encoder
from reaudit.learning.fitted import Fitted

SURE = 1e-6
"""A probability is kept this far from 0 and 1 before it becomes log-odds."""


@dataclass(frozen=True)
class Term:
    """One feature's points. A value below the first start counts as that start."""

    starts: np.ndarray
    """Where each range starts, or each category's code."""
    points: np.ndarray
    """The points at the start of each range."""
    slopes: np.ndarray
    """The further points for each unit above the start."""
    blank: float
    """The points for a blank, and for a category that is not listed."""

    def __call__(self, values: np.ndarray) -> np.ndarray:
        given = np.fmax(values, self.starts[0])
        at = np.searchsorted(self.starts, given, "right") - 1
        points = self.points[at] + self.slopes[at] * (given - self.starts[at])
        return np.where(np.isnan(values), self.blank, points)

    def scaled(self, factor: float, shift: float = 0.0) -> Self:
        """The term for factor × (points + shift)."""
        points, blank = factor * (self.points + shift), factor * (self.blank + shift)
        # Adding 0 turns −0 into 0, for the printed table.
        return replace(self, points=points + 0, slopes=factor * self.slopes + 0, blank=blank + 0)


@dataclass(frozen=True)
class ScoreScale:
    """Turns the deployed score into a margin: what points are added to, with higher better."""

    sign: int
    """−1 if a lower score is better, and otherwise 1."""
    in_log_odds: bool

    @classmethod
    def of(cls, weights: Weights) -> Self:
        return cls(int(weights["scale"][0]), bool(weights["scale"][1]))

    def margin(self, score: np.ndarray) -> np.ndarray:
        return self.sign * (logit(score.clip(SURE, 1 - SURE)) if self.in_log_odds else score)

    def score(self, margin: np.ndarray) -> np.ndarray:
        return expit(self.sign * margin) if self.in_log_odds else self.sign * margin


def stored(scale: ScoreScale, terms: dict[int, Term]) -> Weights:
    """The arrays of a `Fitted`, for terms keyed by their feature's position."""
    weights = {"scale": np.array([scale.sign, scale.in_log_odds], np.int64)}
    for at, term in terms.items():
        weights[f"ranges/{at}"] = np.array([term.starts, term.points, term.slopes], float)
        weights[f"blank/{at}"] = np.array([term.blank])
    return weights


def terms_of(weights: Weights) -> dict[int, Term]:
    features = sorted(int(key.partition("/")[2]) for key in weights if key.startswith("ranges/"))
    return {
        at: Term(*weights[f"ranges/{at}"], blank=float(weights[f"blank/{at}"][0]))  # type: ignore[misc]
        for at in features
    }


def with_own_features(fit: Fitted, preparation: Preparation) -> tuple[Fitted, Preparation]:
    """An adjusted score, with the encoding of only those features that it adjusts."""
    terms = terms_of(fit.weights)
    encoder = Encoder(parts=[preparation.features.parts[at] for at in terms])
    weights = stored(ScoreScale.of(fit.weights), dict(enumerate(terms.values())))
    return replace(fit, weights=weights), preparation.model_copy(update={"features": encoder})


def total_points(weights: Weights, columns: np.ndarray) -> np.ndarray:
    """The sum of the terms, and of any trees that are stored with them."""
    trees = predictor(weights)(columns) if "model" in weights else np.zeros(len(columns))
    return np.asarray(sum((term(columns[:, at]) for at, term in terms_of(weights).items()), trees))


def adjusted_margin(weights: Weights, rows: Rows) -> np.ndarray:
    assert rows.deployed is not None
    return np.asarray(
        ScoreScale.of(weights).margin(rows.deployed) + total_points(weights, rows.columns)
    )
