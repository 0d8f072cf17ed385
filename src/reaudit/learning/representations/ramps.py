"""Each column as ramps between its quantiles, so that a small network can find thresholds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

_EXTREME_ROWS = 9


@dataclass(frozen=True)
class Ramps:
    """A ramp rises from 0 at one knot to 1 at the next. A 0/1 column is its own ramp."""

    knots: list[np.ndarray]

    @classmethod
    def fit(cls, inputs: np.ndarray, *, limit: int) -> Self:
        """Knots are quantiles of the distinct values, which a column of mostly zeros needs."""
        levels = np.linspace(0, 1, limit + 1)
        distinct = (_impersonal_values(column, limit) for column in inputs.T)
        return cls([np.unique(np.quantile(v, levels, method="nearest")) for v in distinct])

    def transform(self, inputs: np.ndarray) -> np.ndarray:
        blocks = [
            np.clip((column[:, None] - knots[:-1]) / np.diff(knots), 0, 1).astype(np.float32)
            for column, knots in zip(inputs.T, self.knots, strict=True)
        ]
        return np.hstack(blocks)

    def before(self, layers: list[np.ndarray]) -> list[np.ndarray]:
        """Layers that read ramps, as layers that read the columns: a ramp is two ReLUs."""
        hinges = block_diag(*(np.ones((1, len(knots))) for knots in self.knots))
        slopes = block_diag(
            *(-np.diff(np.eye(len(knots)), axis=1) / np.diff(knots) for knots in self.knots)
        )
        return [hinges, -np.concatenate(self.knots), slopes @ layers[0], *layers[1:]]


def _impersonal_values(column: np.ndarray, limit: int) -> np.ndarray:
    """Knots are exported, so the few most extreme values are left out, and others are rounded."""
    ordered = np.sort(column).astype(float)
    ends = min(_EXTREME_ROWS, len(ordered) // 4)
    distinct = np.unique(ordered[ends : len(ordered) - ends])
    if len(distinct) <= limit + 1:
        return distinct
    return np.unique(distinct.round(2 - int(np.floor(np.log10(np.ptp(distinct))))))
