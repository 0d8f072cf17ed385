"""Sorted scores, and the area under the ROC curve."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from reaudit.stats.held_scores import Scores
from reaudit.stats.proportions import Estimate, divide, normal_quantile, solve_falling

_CHUNK = 1 << 16


@dataclass(frozen=True)
class Ranked:
    value: np.ndarray
    """The scores in ascending order."""
    each: np.ndarray | None
    """(rows, Σw, Σw²) of each value. None where each is one row of weight 1."""

    @classmethod
    def of(cls, picked: list[tuple[Scores, Any]]) -> Self:
        """Merge and sort the scores of (part, selected entries) pairs."""
        value = np.concatenate([part.value[entries] for part, entries in picked])
        each = None
        if not all(part.is_plain for part, _ in picked):
            each = np.concatenate([part.sums(entries) for part, entries in picked])[value.argsort()]
        value.sort()
        return cls(value, each)

    @classmethod
    def by_bucket(cls, parts: list[Scores], bucket: np.ndarray, count: int) -> Iterator[Self]:
        """Yield the scores of buckets 0 to count − 1. `bucket` maps each cell to its bucket."""
        bucket = bucket.astype(np.min_scalar_type(count))
        pieces = []
        for part in parts:
            where = bucket.take(part.cell)
            order = np.argsort(where, kind="stable").astype(np.int32)
            pieces.append(np.split(order, np.cumsum(np.bincount(where, minlength=count))))
        for index in range(count):
            yield cls.of([(part, rows[index]) for part, rows in zip(parts, pieces, strict=True)])

    def sums(self, start: int = 0, end: int | None = None) -> np.ndarray:
        """The rows, Σw and Σw² of the entries from `start` to `end`."""
        if self.each is None:
            return np.full(3, float(len(self.value[start:end])))
        return np.asarray(self.each[start:end].sum(axis=0))

    def sums_by_band(self, edges: np.ndarray) -> list[np.ndarray]:
        cuts = [0, *np.searchsorted(self.value, edges[1:]), len(self.value)]
        return [self.sums(start, end) for start, end in pairwise(cuts)]

    def rows_beside(self, cut: float) -> np.ndarray:
        """How many rows lie strictly below the cut, and how many strictly above."""
        first, after = (int(np.searchsorted(self.value, cut, side)) for side in ("left", "right"))
        return np.array([self.sums(0, first)[0], self.sums(after)[0]])

    def at(self, ranks: Any) -> np.ndarray:
        """The scores at these zero-based ranks."""
        if self.each is not None:
            ranks = np.searchsorted(self.each[:, 0].cumsum(), ranks, "right")
        return np.asarray(self.value[ranks])

    def moment(self, centre: float, power: int) -> float:
        return sum(self._weighted((self.value[c] - centre) ** power, c) for c in self._chunks())

    def chance_above(self, other: Self) -> float:
        """The chance that one of these scores exceeds one of the other's. Ties count half."""
        if not len(other.value):
            return np.nan
        below = None if other.each is None else np.append(0, np.cumsum(other.each[:, 1]))
        wins = 0.0
        for chunk in self._chunks():
            values = self.value[chunk]
            first = np.searchsorted(other.value, values)
            after, tied = first.copy(), other.value.take(first, mode="clip") == values
            after[tied] = np.searchsorted(other.value, values[tied], "right")
            beaten = first + after if below is None else below[first] + below[after]
            wins += self._weighted(beaten, chunk) / 2
        return float(np.minimum(divide(wins, self.sums()[1] * other.sums()[1]), 1))

    def _chunks(self) -> Iterator[slice]:
        return (slice(start, start + _CHUNK) for start in range(0, len(self.value), _CHUNK))

    def _weighted(self, values: np.ndarray, chunk: slice) -> float:
        return float(values.sum() if self.each is None else values @ self.each[chunk, 1])


def auc_interval(auc: np.ndarray, m: np.ndarray, n: np.ndarray, level: float) -> Estimate:
    """Newcombe's (2006) score interval for m and n rows, which keeps its width at an AUC of 1."""

    def z(supposed: np.ndarray) -> np.ndarray:
        shape = (1 - supposed) / (2 - supposed) + supposed / (1 + supposed)
        variance = supposed * (1 - supposed) * (1 + ((m + n) / 2 - 1) * shape) / (m * n)
        return (auc - supposed) / np.sqrt(variance)

    sides = normal_quantile(level) * np.array([[1], [-1]])
    low, high = solve_falling(lambda supposed: z(supposed) - sides, 0.0, 1.0)
    return Estimate(auc, np.minimum(low, auc), np.maximum(high, auc))
