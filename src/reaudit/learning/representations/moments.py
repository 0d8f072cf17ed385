"""Weighted first and second moments, which are all that a linear encoder or critic can see."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reaudit.learning.dataset import CannotApply, Rows

CLIP = 0.1
"""NRL's critic keeps its weights within ±CLIP, the authors' value."""
# Inputs are float32, so a direction with less than this share of the largest variance is rounding.
_RANK_TOLERANCE = 1e-9
_ROWS_AT_ONCE = 1024


def blocks(values: np.ndarray) -> list[slice]:
    """Slices of a few rows each, to avoid copying a whole wide table to float64."""
    return [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(values), _ROWS_AT_ONCE)]


def mean_of(values: np.ndarray, share: np.ndarray) -> np.ndarray:
    return np.sum([share[rows] @ values[rows] for rows in blocks(values)], axis=0)


@dataclass(frozen=True)
class Axes:
    """The principal axes along which the rows vary."""

    mean: np.ndarray
    directions: np.ndarray
    """(columns, rank), orthonormal."""
    variances: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, weight: np.ndarray) -> Self:
        share = weight / weight.sum()
        mean, covariance = mean_of(values, share), np.zeros((values.shape[1],) * 2)
        for rows in blocks(values):
            centred = (values[rows] - mean) * np.sqrt(share[rows, None])
            covariance += centred.T @ centred
        variances, directions = np.linalg.eigh(covariance)
        kept = np.flatnonzero(variances > max(_RANK_TOLERANCE * variances[-1], 1e-20))[::-1]
        return cls(mean, directions[:, kept], variances[kept])

    def project(self, values: np.ndarray, count: int) -> np.ndarray:
        """The first few whitened coordinates."""
        leading = self.whitening[:, :count]
        return np.vstack([(values[rows] - self.mean) @ leading for rows in blocks(values)])

    @property
    def whitening(self) -> np.ndarray:
        """Takes centred rows to uncorrelated columns of variance 1."""
        return self.directions / np.sqrt(self.variances)

    @property
    def colouring(self) -> np.ndarray:
        """The inverse of the whitening matrix."""
        return (self.directions * np.sqrt(self.variances)).T


def varying_axes(inputs: np.ndarray, weight: np.ndarray) -> Axes:
    axes = Axes.fit(inputs, weight)
    if not len(axes.variances):
        raise CannotApply("every feature is constant")
    return axes


def compared_groups(group: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The groups to set against the rest. Of two, the second would only repeat the first."""
    present = np.unique(group[(group >= 0) & (weight > 0)])
    return present if len(present) > 2 else present[:-1]


def mean_gaps(rows: Rows, inputs: np.ndarray) -> np.ndarray:
    return np.array([mean_of(inputs, contrast) for contrast in contrasts(rows)])


def contrasts(rows: Rows) -> np.ndarray:
    """A (comparisons, rows) matrix that maps values to each group's mean minus the rest's.

    For a continuous attribute it gives the covariance with the standardised attribute instead.
    Rows whose attribute is unknown count for nothing.
    """
    if rows.amount is not None:
        weight = np.where(np.isnan(rows.amount), 0, rows.weight)
        amount = np.nan_to_num(rows.amount)
        centred = amount - np.average(amount, weights=weight)
        spread = np.sqrt(np.average(centred**2, weights=weight)) or 1.0
        return (weight / weight.sum() * centred / spread)[None]
    groups = compared_groups(rows.group, rows.weight)
    if not len(groups):
        raise CannotApply("fewer than two groups have rows of any weight")
    inside = (rows.group == groups[:, None]) * rows.weight
    outside = (rows.group >= 0) * rows.weight - inside
    return inside / inside.sum(axis=1, keepdims=True) - outside / outside.sum(axis=1, keepdims=True)
