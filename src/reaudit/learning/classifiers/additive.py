"""Explains a score as a sum of one term for each feature, without access to its model.

A term is flat or straight within each of a few ranges, and may jump between them. So the fit is
exact for a linear model and for a scorecard, and it follows a smooth curve in several pieces.
"""

from dataclasses import dataclass
from itertools import count
from typing import Self

import numpy as np
from scipy import sparse

from reaudit.learning.classifiers.points import Term
from reaudit.stats.segments import best_segments

MIN_RANGE_ROWS = 20
NEGLIGIBLE = 2e-5
"""A range or a slope must explain this share of the score's variance, even if there is no noise."""
_ROUNDS, _FIRST_RANGES = 3, 8


@dataclass(frozen=True)
class Additive:
    terms: list[Term]
    """Each feature's term, with a mean of 0."""
    is_certain: np.ndarray
    """Whether each term explains significantly more than the other features and the controls do."""
    residual: np.ndarray


@dataclass(frozen=True)
class _Ranges:
    starts: np.ndarray
    has_slope: np.ndarray
    top: float
    """The term is flat from here, and below the first start, since few people lie there."""

    @classmethod
    def first(cls, values: np.ndarray, is_category: bool, min_people: int) -> Self:
        known = np.sort(values[~np.isnan(values)])
        if is_category or len(known) < 2 * min_people:
            starts = np.arange(known.max(initial=0) + 1) if is_category else np.zeros(1)
            return cls(starts, np.zeros(len(starts), bool), starts[-1])
        low, top = _end(known, min_people), -_end(-known[::-1], min_people)
        inside = np.quantile(known, np.arange(1, _FIRST_RANGES) / _FIRST_RANGES, method="lower")
        starts = np.union1d(low, inside[(inside > low) & (inside < top)])
        return cls(starts, np.ones(len(starts), bool), max(low, top))

    def refitted(
        self, values: np.ndarray, y: np.ndarray, weight: np.ndarray, penalty: float, min_rows: int
    ) -> Self:
        if self.starts[0] == self.top:
            return self
        known = ~np.isnan(values)
        x = values[known].clip(self.starts[0], self.top)
        firsts, slopes = best_segments(
            x, y[known], weight[known], penalty=penalty, min_rows=min_rows
        )
        starts = [self.starts[0], *(_between(x[x < first].max(), first) for first in firsts[1:])]
        return type(self)(np.array(starts), slopes, self.top)

    def design(self, values: np.ndarray) -> sparse.csr_array:
        """Columns for each range's level, each range's slope, a blank, and the two flat ends."""
        is_blank, size = np.isnan(values), len(self.starts)
        x = np.nan_to_num(values, nan=self.starts[0])
        at = np.searchsorted(self.starts, inside := x.clip(self.starts[0], self.top), "right") - 1
        columns = np.where(is_blank, 2 * size, at), size + at, 2 * size + 1 + (x > inside)
        cells = np.ones(len(x)), (inside - self.starts[at]) * self.has_slope[at], x - inside
        rows = np.tile(np.arange(len(x)), 3)
        given = np.concatenate(cells), (rows, np.concatenate(columns))
        return sparse.csr_array(given, (len(x), 2 * size + 3))

    def term(self, coefficients: np.ndarray) -> Term:
        points, slopes, (blank, *_) = np.split(coefficients, len(self.starts) * np.array([1, 2]))
        if not self.has_slope[-1]:
            return Term(self.starts, points, slopes, blank)
        end = points[-1] + slopes[-1] * (self.top - self.starts[-1])
        return Term(
            np.append(self.starts, self.top), np.append(points, end), np.append(slopes, 0), blank
        )


def fit_additive(
    score: np.ndarray,
    columns: np.ndarray,
    weight: np.ndarray,
    *,
    categories: tuple[int, ...],
    controls: np.ndarray,
    min_people: int,
) -> Additive:
    """Fit the terms by least squares. No term takes the credit for what `controls` explain."""
    weight, min_rows = weight / weight.mean(), max(min_people, MIN_RANGE_ROWS)
    score = score - np.average(score, weights=weight)
    ranges = [_Ranges.first(v, at in categories, min_people) for at, v in enumerate(columns.T)]
    for left in range(_ROUNDS, -1, -1):
        blocks = [own.design(values) for own, values in zip(ranges, columns.T, strict=True)]
        design = sparse.hstack([*blocks, sparse.csr_array(controls)], "csr")
        coefficients, inverse = _least_squares(design, score, weight)
        residual = score - design @ coefficients
        noise = weight @ residual**2 / max(len(score) - (coefficients != 0).sum(), 1)
        penalty = max(noise * np.log(len(score)), NEGLIGIBLE * (weight @ score**2))
        places = np.split(np.arange(design.shape[1]), np.cumsum([b.shape[1] for b in blocks]))[:-1]
        terms = [own.term(coefficients[at]) for own, at in zip(ranges, places, strict=True)]
        for at in range(len(ranges) if left else 0):
            if at not in categories:
                partial = residual + terms[at](columns[:, at])
                ranges[at] = ranges[at].refitted(columns[:, at], partial, weight, penalty, min_rows)
    is_certain = [
        _wald(coefficients[own], inverse[np.ix_(own, own)]) > penalty * (1 + len(own) / 8)
        for own in (at[coefficients[at] != 0] for at in places)
    ]
    centred = list(map(_centred, terms, columns.T, [weight] * len(terms)))
    return Additive(centred, np.array(is_certain), residual)


def _least_squares(
    design: sparse.csr_array, y: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and (XᵀWX)⁻¹. A slight ridge shares an effect among collinear columns."""
    gram = (design.T * weight @ design).toarray()
    sizes = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    scale = np.outer(sizes, sizes)
    inverse = np.linalg.inv(gram / scale + 1e-8 * np.eye(len(gram))) / scale
    return inverse @ (weight * y @ design), inverse


def _wald(coefficients: np.ndarray, covariance: np.ndarray) -> float:
    """How much the squared error would rise without these coefficients."""
    return float(coefficients @ np.linalg.solve(covariance, coefficients))


def _centred(term: Term, values: np.ndarray, weight: np.ndarray) -> Term:
    term = term.scaled(1, -float(np.average(term(values), weights=weight)))
    return term if np.isnan(values).any() else Term(term.starts, term.points, term.slopes, 0.0)


def _end(rising: np.ndarray, min_people: int) -> float:
    """A value near the lowest that is not that of fewer than `min_people` people."""
    value = rising[min_people - 1]
    if (rising == value).sum() >= min_people or value == rising[-1]:
        return float(value)
    return _between(value, rising[rising > value][0])


def _between(low: float, high: float) -> float:
    """The number with the fewest digits that lies strictly between two others."""
    for digits in count(-int(np.log10(high - low)) - 1):
        if low < (found := round(float(low + high) / 2, digits)) < high or digits > 17:
            break
    return found if found > low else float(high)
