"""What a model would decide if one feature were different for the same people.

A feature's *curve* is the approval rate with everyone set to each of its levels in turn. A fairer
model may rely on a feature less than the plain model does. It may not use it in the opposite
direction, or far more strongly, which is how a gap is closed through a proxy.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc, expit, ndtr

from reaudit.learning.dataset import Preparation, Rows
from reaudit.learning.encoding import Encoder
from reaudit.stats.regression import coefficients

TOLERANCE = 0.02
"""How far a change in the approval rate may lie outside what the plain model allows."""
STRONGER = 2.0
"""At one approval rate, relying less on one feature makes the others count for more."""
LEVELS, TAIL = 31, 0.02
"""A number is set to this many quantiles, which leave out this share of people at each end."""
SIGNIFICANT, TREND = 2.0, 0.01
"""A feature has a bearing if shuffling it raises the log loss by this many standard errors, or if
its trend has this p-value."""
_TREND_ROWS, _TREND_CATEGORIES = 20_000, 6
_ROWS, _PEOPLE = 120_000, (300, 1000)
"""The number of changed rows to aim at, and the bounds on the number of people."""
_SHUFFLES, _SHUFFLED_ROWS = 2, 40_000


@dataclass(frozen=True)
class WhatIf:
    encoder: Encoder
    people: Rows
    """A sample in which everyone has the same weight."""
    levels: list[np.ndarray]
    """For each feature, values of `Rows.columns`. NaN is a blank, or a rare category."""

    @classmethod
    def of(cls, preparation: Preparation, rows: Rows, order: np.ndarray) -> Self:
        """Sample the rows at even steps of `order`, such as a score, to reduce sampling error."""
        encoder, ranked = preparation.features, np.argsort(order, kind="stable")
        levels = [
            _levels(values, part.kind == "number", preparation.min_people)
            for part, values in zip(encoder.parts, rows.columns.T, strict=True)
        ]
        count = min(int(np.clip(_ROWS // sum(map(len, levels)), *_PEOPLE)), len(rows))
        total = rows.weight[ranked].cumsum()
        chosen = ranked[np.searchsorted(total, (np.arange(count) + 0.5) * total[-1] / count)]
        return cls(encoder, rows.take(chosen), levels)

    @property
    def coarse(self) -> Self:
        """With every third quantile, for testing many models."""

        def thinned(levels: np.ndarray) -> np.ndarray:
            known = np.isfinite(levels).sum()
            kept = {*range(0, known, 3), *range(known - 1, len(levels))}
            return levels[sorted(kept)] if known > LEVELS // 3 + 1 else levels

        pairs = zip(self.encoder.parts, self.levels, strict=True)
        return replace(self, levels=[thinned(v) if p.kind == "number" else v for p, v in pairs])

    def changed(self, feature: int) -> Rows:
        """The people at the feature's first level, then at its second, and so on."""
        levels, count = self.levels[feature], len(self.people)
        rows = self.people.take(np.tile(np.arange(count), len(levels)))
        return with_values(self.encoder, rows, feature, np.repeat(levels, count))

    def curve(self, decision: np.ndarray) -> np.ndarray:
        """The approval rate at each level, from the decisions on the rows of `changed`."""
        return np.asarray(decision.reshape(-1, len(self.people)).mean(axis=1))


def plain_rises(curve: np.ndarray, broad: np.ndarray) -> np.ndarray:
    """[to, from]: how much the plain model favours one level over another, or 0 if it does not.

    Its curve is flat where it approves everyone or nobody, although it still tells levels apart.
    `broad` is its curve with decisions smoothed by `broadly`, which shows that.
    """
    rise = moves(curve)
    return np.where(rise < -TOLERANCE / 4, 0, np.maximum(np.maximum(rise, moves(broad)), 0))


def broadly(distance: np.ndarray) -> np.ndarray:
    """Smoothed decisions, from distances above the cut in standard deviations of the log-odds."""
    return np.asarray(ndtr(distance))


def moves(curve: np.ndarray) -> np.ndarray:
    """[to, from]: the change in the approval rate between two levels."""
    return np.subtract.outer(curve, curve)


def with_values(encoder: Encoder, rows: Rows, feature: int, values: np.ndarray) -> Rows:
    """A copy of the rows in which one feature has these values of `Rows.columns`."""
    part, raw, features = encoder.parts[feature], rows.columns.copy(), rows.features.copy()
    raw[:, feature] = values
    if features.size:
        given = pd.Series(values)
        if part.kind != "number":
            codes = np.nan_to_num(values, nan=-1).astype(int)
            given = pd.Series(pd.Categorical.from_codes(codes, part.categories))
        start = encoder.sources.index(part.column)
        features[:, start : start + part.width] = part.transform(given)
    return replace(rows, raw=raw, features=features)


def have_a_bearing(
    score: Callable[[Rows], np.ndarray], encoder: Encoder, train: Rows, held_out: Rows, seed: int
) -> np.ndarray:
    """Whether each feature helps significantly to predict the label, in either of two tests.

    Shuffling it finds any effect that the model of `score` has learnt. A logistic regression finds
    only a trend, but needs fewer rows.
    """
    rng = np.random.default_rng(seed)
    both = held_out.for_trees + train.for_trees
    has_trend = _have_a_trend(encoder, both.take(rng.permutation(len(both))[:_TREND_ROWS]))
    rows = held_out.take(rng.permutation(len(held_out))[:_SHUFFLED_ROWS])

    def loss(rows: Rows) -> np.ndarray:
        return np.asarray(-np.log(np.clip(np.abs(1 - rows.label - score(rows)), 1e-6, 1)))

    def shuffled(feature: int) -> Iterator[np.ndarray]:
        for _ in range(_SHUFFLES):
            values = rng.permutation(rows.columns[:, feature])
            yield loss(with_values(encoder, rows, feature, values))

    def is_used(feature: int) -> bool:
        rise = rows.weight * (np.mean(list(shuffled(feature)), axis=0) - before)
        return bool(rise.sum() > SIGNIFICANT * rise.std() * len(rise) ** 0.5)

    before = loss(rows)
    return np.array([found or is_used(at) for at, found in enumerate(has_trend)])


def _have_a_trend(encoder: Encoder, rows: Rows) -> list[bool]:
    """Wald tests of each number's rank, and of each feature's commonest categories."""
    blocks = []
    for part, column in zip(encoder.parts, map(pd.Series, rows.columns.T), strict=True):
        if part.kind == "number":
            rank = column.rank(pct=True)
            blocks.append(((rank - rank.mean()) / rank.std()).fillna(0).to_numpy()[:, None])
        else:
            common = column.value_counts().index[1:_TREND_CATEGORIES].to_numpy()
            blocks.append(column.to_numpy()[:, None] == common)
    design = np.hstack([np.ones((len(rows), 1)), *blocks])
    beta = coefficients(design, rows.label, np.ones(len(rows)), is_logit=True, ridge=1.0)
    chance = expit(design @ beta)
    covariance = np.linalg.inv(design.T * (chance * (1 - chance)) @ design + np.eye(len(beta)))
    places = np.split(np.arange(len(beta)), np.cumsum([1, *(b.shape[1] for b in blocks)]))[1:-1]
    squares = (beta[at] @ np.linalg.solve(covariance[np.ix_(at, at)], beta[at]) for at in places)
    return [chdtrc(len(at), z) < TREND for at, z in zip(places, squares, strict=True)]


def _levels(values: np.ndarray, is_number: bool, min_people: int) -> np.ndarray:
    """Every category, or rounded quantiles that are no single person's value."""
    known = values[~np.isnan(values)]
    distinct, counts = np.unique(known, return_counts=True)
    if is_number and len(distinct) > LEVELS:
        # A value that many share, such as 0, would otherwise take most of the quantiles.
        mass = np.minimum(counts, len(known) / LEVELS)
        tail = min(max(TAIL, min_people / mass.sum()), 0.5)
        shares = np.linspace(tail, 1 - tail, LEVELS)
        found = np.unique(np.quantile(distinct, shares, weights=mass, method="inverted_cdf"))
        # Rounding a common value could carry it across a step in the model.
        is_common = np.isin(found, distinct[counts >= min_people])
        shown = np.where(is_common, found, _rounded(found)) if len(found) > 1 else found[:0]
        distinct = np.unique(shown)
    elif is_number:
        distinct = distinct[counts >= min_people]
    return np.append(distinct, [np.nan] * (len(known) < len(values) or not len(distinct)))


def _rounded(values: np.ndarray) -> np.ndarray:
    """Round each of some rising values to the last digit that tells it from its neighbours."""
    gaps = np.diff(values)
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    digits = -np.floor(np.log10(nearest)).astype(int)
    return np.array([round(float(v), int(d)) for v, d in zip(values, digits, strict=True)])
