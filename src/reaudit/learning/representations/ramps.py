"""Each column as ramps between its quantiles, so that a small network can find thresholds."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

_FEW_ROWS = 9


@dataclass(frozen=True)
class Ramps:
    """A ramp rises from 0 at one knot to 1 at the next. A 0/1 column is its own ramp."""

    knots: list[np.ndarray]

    @classmethod
    def fit(cls, inputs: np.ndarray, *, limit: int) -> Self:
        """Place knots at quantiles of the distinct values, which suits columns of mostly zeros."""
        levels = np.linspace(0, 1, limit + 1)
        return cls([_impersonal(_quantiles(column, levels), column) for column in inputs.T])

    def transform(self, inputs: np.ndarray) -> np.ndarray:
        blocks = [
            np.clip((column[:, None] - knots[:-1]) / np.diff(knots), 0, 1).astype(np.float32)
            for column, knots in zip(inputs.T, self.knots, strict=True)
        ]
        return np.hstack(blocks)

    def before(self, layers: list[np.ndarray]) -> list[np.ndarray]:
        """Prepend the ramps to `layers` as a ReLU layer, so that they read the original columns."""
        hinges = block_diag(*(np.ones((1, len(knots))) for knots in self.knots))
        slopes = block_diag(
            *(-np.diff(np.eye(len(knots)), axis=1) / np.diff(knots) for knots in self.knots)
        )
        return [hinges, -np.concatenate(self.knots), slopes @ layers[0], *layers[1:]]


def _quantiles(column: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return np.asarray(np.quantile(np.unique(column).astype(float), levels, method="nearest"))


def _impersonal(knots: np.ndarray, column: np.ndarray) -> np.ndarray:
    """Move knots off extreme values and round rare ones, because knots are exported."""
    ordered, ends = np.sort(column).astype(float), min(_FEW_ROWS, len(column) // 4)
    knots = knots.clip(ordered[ends], ordered[-1 - ends])
    if not np.ptp(knots):
        return knots[:1]
    is_rare = (
        np.searchsorted(ordered, knots, "right") - np.searchsorted(ordered, knots) <= _FEW_ROWS
    )
    digits = 2 - int(np.floor(np.log10(np.ptp(knots))))
    return np.unique(np.where(is_rare, knots.round(digits), knots))
