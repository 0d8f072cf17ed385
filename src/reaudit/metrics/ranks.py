"""Sorted scores, and the area under the ROC curve."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from reaudit.metrics.counting import Scores
from reaudit.metrics.proportions import Estimate, divide, normal_quantile, solve_falling

_CHUNK = 1 << 20


@dataclass(frozen=True)
class Ranked:
    value: np.ndarray
    """Rising."""
    weight: np.ndarray | None

    @classmethod
    def by_bucket(cls, parts: list[Scores], bucket: np.ndarray, count: int) -> Iterator[Self]:
        """The scores of buckets 0 to count − 1, in turn. `bucket` gives each cell's."""
        bucket = bucket.astype(np.min_scalar_type(count))
        pieces = []
        for part in parts:
            where = bucket[part.cell]
            order = np.argsort(where, kind="stable").astype(np.int32)
            pieces.append(np.split(order, np.cumsum(np.bincount(where, minlength=count))))
        for index in range(count):
            picked = [(part, rows[index]) for part, rows in zip(parts, pieces, strict=True)]
            value = np.concatenate([part.value[rows] for part, rows in picked])
            weights = [part.weight[rows] for part, rows in picked if part.weight is not None]
            weight = np.concatenate(weights)[np.argsort(value)] if weights else None
            value.sort()
            yield cls(value, weight)

    def sums(self, rows: slice = slice(None)) -> tuple[float, float, float]:
        """Rows, Σw and Σw²."""
        count = len(self.value[rows])
        if self.weight is None:
            return count, count, count
        return count, self.weight[rows].sum(), self.weight[rows] @ self.weight[rows]

    def sums_by_band(self, edges: np.ndarray) -> list[tuple[float, float, float]]:
        cuts = [0, *np.searchsorted(self.value, edges[1:]), len(self.value)]
        return [self.sums(slice(cuts[band], cuts[band + 1])) for band in range(len(edges))]

    def moment(self, centre: float, power: int) -> float:
        return sum(self._weighted((self.value[c] - centre) ** power, c) for c in self._chunks())

    def chance_above(self, other: Self) -> float:
        """The chance that one of these scores exceeds one of the other's. Ties count half."""
        below = None if other.weight is None else np.append(0, np.cumsum(other.weight))
        wins = 0.0
        for chunk in self._chunks():
            for side in ("left", "right"):
                rank = np.searchsorted(other.value, self.value[chunk], side)
                wins += self._weighted(rank if below is None else below[rank], chunk) / 2
        return float(np.minimum(divide(wins, self.sums()[1] * other.sums()[1]), 1))

    def _chunks(self) -> Iterator[slice]:
        return (slice(start, start + _CHUNK) for start in range(0, len(self.value), _CHUNK))

    def _weighted(self, values: np.ndarray, chunk: slice) -> float:
        return float(values.sum() if self.weight is None else values @ self.weight[chunk])


def auc_interval(auc: np.ndarray, m: np.ndarray, n: np.ndarray, level: float) -> Estimate:
    """Newcombe's (2006) score interval for m and n rows, which keeps its width at an AUC of 1."""

    def z(supposed: np.ndarray) -> np.ndarray:
        shape = (1 - supposed) / (2 - supposed) + supposed / (1 + supposed)
        variance = supposed * (1 - supposed) * (1 + ((m + n) / 2 - 1) * shape) / (m * n)
        return (auc - supposed) / np.sqrt(variance)

    sides = normal_quantile(level) * np.array([[1], [-1]])
    low, high = solve_falling(lambda supposed: z(supposed) - sides, 0.0, 1.0)
    return Estimate(auc, np.minimum(low, auc), np.maximum(high, auc))
