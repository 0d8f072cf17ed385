"""Groups' outcomes, where each person's group is known only as a probability.

Each person has two sets of probabilities: `place`, which their neighbours share, and `chance`,
which also uses their name. If a name says nothing about the outcome once group and place are known,
then least squares on both sets separates the effect of the group from that of the place. The
difference between the two sets averages zero in every area, so the effect of place can have any
shape.

A group's mean is its own coefficient plus the effect of the places where its people live. That
amounts to giving each person a weight in each group, which may be negative. The results are
therefore sums like those of any weighted rows, and they add up over months.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from reaudit.stats.means import Mean
from reaudit.stats.proportions import divide

MAX_FITTED_ROWS = 100_000
_SINGULAR, _CHUNK_ROWS, _EVERY_ROW = 1e-9, 16_384, slice(None)
_TILT_SPREAD = 0.7
"""The standard deviation of the prior on each coefficient of `Membership.given`."""
_EITHER_WAY = 2.5
"""Twice a covariance, times the largest ratio (1.25) by which a test multiplies a rate."""


@dataclass(frozen=True)
class Membership:
    """People's probabilities of being in each group, as [group, row]. They are 0 if unknown."""

    chance: np.ndarray
    place: np.ndarray
    """The probabilities of someone in the same area whose name is not known."""

    def __len__(self) -> int:
        return int(self.chance.shape[1])

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.chance[:, rows], self.place[:, rows])

    @cached_property
    def is_known(self) -> np.ndarray:
        return np.asarray(self.chance.any(axis=0))

    def given(self, weight: np.ndarray, facts: sparse.csr_array | None = None) -> Self:
        """Update the probabilities for what else is known about these people.

        People who were approved, or who have a low credit score, are not a cross-section of the
        file. Each group's odds are multiplied by a constant and a log-linear function of `facts`,
        [row, column], fitted by maximum likelihood to the names of these people.
        """
        from scipy.optimize import minimize

        design = (
            sparse.hstack([np.ones((len(self), 1)), facts], "csr") if facts is not None else None
        )
        rows = np.flatnonzero(self.is_known & (weight > 0))
        rows = rows[:: len(rows) // MAX_FITTED_ROWS + 1]
        if not len(rows):
            return self
        chance, place = (each[:, rows].astype(float) for each in (self.chance, self.place))
        share = weight[rows] * weight[rows].sum() / (weight[rows] @ weight[rows])
        own = sparse.csr_array(np.ones((len(rows), 1))) if design is None else design[rows]
        # In these units the coefficients' errors are about alike, which saves most of the steps.
        unit = ((share * (chance - place) ** 2) @ own.power(2) + _TILT_SPREAD**-2) ** -0.5

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            slopes = scaled.reshape(unit.shape) * unit
            odds = _odds(slopes, None if design is None else own)
            named, placed = chance * odds, place * odds
            above, below = named.sum(axis=0), placed.sum(axis=0)
            value = share @ np.log(below / above) + (slopes**2).sum() / (2 * _TILT_SPREAD**2)
            gradient = (placed * (share / below) - named * (share / above)) @ own
            return value, ((gradient + slopes / _TILT_SPREAD**2) * unit).ravel()

        options = {"gtol": 0.01, "ftol": 1e-12, "maxiter": 100}
        best = minimize(loss, np.zeros(unit.size), jac=True, method="L-BFGS-B", options=options)
        # Rounded, so that another machine's last digits seldom reach the figures.
        if not (slopes := np.round(best.x.reshape(unit.shape) * unit, 3)).any():
            return self
        odds = _odds(slopes, design).astype(self.chance.dtype)
        return replace(
            self, chance=normalised(self.chance * odds), place=normalised(self.place * odds)
        )


def _odds(slopes: np.ndarray, design: sparse.csr_array | None) -> np.ndarray:
    return np.exp(slopes if design is None else np.clip(design @ slopes.T, -20, 20).T)


def normalised(shares: np.ndarray) -> np.ndarray:
    """Scale [group, row] in place so that each row adds up to 1, unless it is all 0."""
    total = shares.sum(axis=0)
    shares /= np.where(total > 0, total, 1)
    return shares


@dataclass(frozen=True)
class Unmixing:
    """The regression for one set of people. An added last group holds those it cannot place."""

    people: Membership
    weight: np.ndarray

    @classmethod
    def of(cls, people: Membership, weight: np.ndarray) -> Self:
        """`people` may be any subset of a file, as their probabilities are updated for that."""
        return cls(people.given(weight), weight)

    def weights(self, rows: slice = _EVERY_ROW) -> np.ndarray:
        """[group, row]. Each row's weights add up to its own weight."""
        return self._weights(rows, self._design(rows))

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Sum each of `values`, [value, row], by group, as [group, value, (Σp·v, Σw·v, Σw²·v)].

        The first is unweighted and only splits people by probability. The last includes `widening`.
        """
        size, sums = self._size, np.zeros((self._size + 1, len(values), 3))
        for rows, design in self._chunks():
            own, weights = values[:, rows].T.astype(float), self._weights(rows, design)
            sums[:size, :, 0] += (design[:size] @ own) * self.is_told_apart[:, None]
            sums[..., 1] += weights @ own
            sums[..., 2] += np.square(weights, out=weights) @ own
        if not self._is_placed.all():
            sums[-1, :, 0] = np.maximum(values.sum(axis=1) - sums[:-1, :, 0].sum(axis=0), 0)
        sums[..., 2] *= self.widening[:, None]
        return sums

    def split_gaps(self, outcome: np.ndarray, rival: int) -> tuple[Mean, Mean]:
        """Each group's gap to the rival in two parts: within areas, and between them.

        The second is the gap that would remain if the outcome depended only on where people live.
        Where no name tells the groups apart, the first is unknown and the second holds both.
        """
        size, targets = self._size, self._targets
        totals = targets[:, :size].sum(axis=1, keepdims=True)
        lives = divide(targets[:, size:], totals)
        within, between = self._inverse[:size], lives @ self._inverse[size:]
        within = np.where(self.is_told_apart[:, None], within, np.nan)
        if not self.is_told_apart.any():
            between = divide(np.eye(size, 2 * size), totals)
        parts = np.vstack([within - within[rival], between - between[rival]])
        centred, sums = outcome - np.average(outcome, weights=self.weight), np.zeros((2, 2 * size))
        for rows, design in self._chunks():
            weights = parts @ (design * self.weight[rows])
            sums += weights @ centred[rows], weights**2 @ centred[rows] ** 2
        value, error = sums[0], np.sqrt(sums[1])
        return Mean(value[:size], error[:size], np.inf), Mean(value[size:], error[size:], np.inf)

    @cached_property
    def widening(self) -> np.ndarray:
        """A variance inflation factor for each group, so that groups can be treated as independent.

        Two groups' errors pull in opposite directions. The less precise of the two takes on their
        covariance, which leaves a large group's own error as it is.
        """
        totals = self._targets[:, : self._size].sum(axis=1, keepdims=True)
        shares = np.nan_to_num(divide(self._coefficients, totals))
        squares = self._gram if (self.weight == 1).all() else self._moments(self.weight**2)
        covariance = shares @ squares @ shares.T
        variance = covariance.diagonal()
        opposed = np.where(variance <= variance[:, None], np.maximum(-covariance, 0), 0).max(axis=1)
        return np.append(1 + _EITHER_WAY * np.nan_to_num(divide(opposed, variance)), 1)

    @cached_property
    def is_told_apart(self) -> np.ndarray:
        """Which groups have a mean that the probabilities determine."""
        return is_determined(self._targets, self._gram, self._inverse)

    @property
    def _size(self) -> int:
        return len(self.people.chance)

    def _chunks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The design, [column, row], in parts that are small enough to stay in the CPU's cache."""
        for start in range(0, max(len(self.weight), 1), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            yield rows, self._design(rows)

    def _design(self, rows: slice) -> np.ndarray:
        return np.vstack([self.people.chance[:, rows], self.people.place[:, rows]], dtype=float)

    def _weights(self, rows: slice, design: np.ndarray) -> np.ndarray:
        weights = np.empty((self._size + 1, design.shape[1]))
        np.matmul(self._coefficients, design, out=weights[:-1])
        weights[-1] = (1 - weights[:-1].sum(axis=0)) * ~self._is_placed[rows]
        weights *= self.weight[rows]
        return weights

    def _moments(self, weight: np.ndarray) -> np.ndarray:
        return np.sum([(part * weight[rows]) @ part.T for rows, part in self._chunks()], axis=0)

    @cached_property
    def _is_placed(self) -> np.ndarray:
        """The rows that lie wholly in groups that can be told apart."""
        present = self._gram.diagonal()[: self._size] > 0
        return self.people.is_known & bool(present.any() and (self.is_told_apart == present).all())

    @cached_property
    def _gram(self) -> np.ndarray:
        return self._moments(self.weight)

    @cached_property
    def _inverse(self) -> np.ndarray:
        return inverse_of(self._gram)

    @cached_property
    def _targets(self) -> np.ndarray:
        """[group, column]: the design's sum over a group's people, if their group were known."""
        own, size = self._gram[: self._size], self._size
        return np.hstack([np.diag(own[:, :size].sum(axis=1)), own[:, size:]])

    @cached_property
    def _coefficients(self) -> np.ndarray:
        return np.asarray((self._targets * self.is_told_apart[:, None]) @ self._inverse)


def is_determined(targets: np.ndarray, gram: np.ndarray, inverse: np.ndarray) -> np.ndarray:
    """Which combinations of a regression's coefficients, [target, column], can be estimated."""
    missed = np.abs(targets @ inverse @ gram - targets).sum(axis=1)
    return np.asarray(missed < 1e-3 * np.abs(targets).sum(axis=1))


def inverse_of(gram: np.ndarray) -> np.ndarray:
    """The pseudo-inverse of a Gram matrix, whatever the scales of its columns."""
    scale = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1))
    scales = np.outer(scale, scale)
    return np.asarray(np.linalg.pinv(gram / scales, _SINGULAR, hermitian=True) / scales)


def whole_people(expected: np.ndarray) -> np.ndarray:
    """Round [cell, group] by largest remainders, so that each cell keeps its number of people."""
    whole = np.floor(expected)
    rank = np.argsort(np.argsort(whole - expected, axis=1, kind="stable"), axis=1)
    return np.asarray(whole + (rank < np.rint((expected - whole).sum(axis=1, keepdims=True))))
