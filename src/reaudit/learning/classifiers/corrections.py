"""Fits a linear correction to a score under the KDE penalty.

The new score is margin + design @ values. The values minimise its cross-entropy plus the squared
shortfalls from `Floors`, where a group's rate is the mean of Φ((score − cut) / h), and the cut
holds the approval rate. Raising the floors step by step gives a series of candidates.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, ndtr

from reaudit.learning.classifiers.floors import Floors
from reaudit.learning.classifiers.ridge import fit_ridge

Penalty = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""A term of the objective, which returns its value and its gradient."""
PENALTY = 30.0
"""The weight of the squared shortfalls."""
MAX_SHORTFALL = 0.03
"""The floors stop rising once the correction leaves a rate this far below one."""
_MAX_ITERATIONS, _CUT_STEPS, _ATTEMPTS, _FAILURES, _BETWEEN = 30, 30, 3, 2, 3


class Constraint(Protocol):
    """A condition on the decisions for imagined people."""

    def penalty(self, smoothed: np.ndarray) -> tuple[float, np.ndarray]:
        """How far smoothed decisions are from meeting it, and the gradient of that."""

    def is_kept(self, decision: np.ndarray) -> bool:
        """Whether these decisions meet it."""

    def tighten(self, decision: np.ndarray) -> None:
        """Raise the penalty where these decisions break it, or nearly do."""


@dataclass(frozen=True)
class Correction:
    margin: np.ndarray
    """The score of each person, and then of any imagined people whom `constraint` is about."""
    design: Any
    """A dense or sparse matrix, with a row for each margin."""
    weight: np.ndarray
    """Each person's weight."""
    target: np.ndarray
    """What each person's score should predict: a label or a probability. NaN if it is unknown."""
    approval_rate: float
    on_values: Penalty
    lowest: np.ndarray | float = -np.inf
    highest: float = np.inf
    """The bounds on the values."""
    constraint: Constraint | None = None

    def score(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(self.margin + self.design @ values)

    def cut(self, values: np.ndarray) -> float:
        """The corrected score from which the same share of people is favoured."""
        own = self.score(values)[: len(self.weight)]
        return threshold_for(own, self.weight, self.approval_rate)

    def path(self, floors: Floors, points: int, *, between: bool = True) -> Iterator[np.ndarray]:
        """Yield zeros, and then the values for floors that rise toward parity, slowly at first.

        With `between`, only every third step is fitted, and the others lie between those. Values
        that break the constraint, even after it was tightened, are skipped.
        """
        count = self.design.shape[1]
        if not (count and np.ptp(self.margin) and floors.is_closed.any()):
            return
        loss, failures, last = _Loss(self), 0, np.zeros(count)
        given = np.append(last, loss.calibration())
        yield from filter(self._is_kept, [last])
        steps = _BETWEEN if between else 1
        for progress in np.linspace(0, 1, -(-points // steps) + 1)[1:] ** 1.5:
            for _ in range(_ATTEMPTS):
                given = loss.minimum(given, floors, floors.at(progress))
                if is_kept := self._is_kept(given[:count], tighten=True):
                    break
            yield from filter(self._is_kept, np.linspace(last, given[:count], steps + 1)[1:])
            last, failures = given[:count], 0 if is_kept else failures + 1
            if loss.shortfall > MAX_SHORTFALL or failures == _FAILURES:
                return

    def _is_kept(self, values: np.ndarray, *, tighten: bool = False) -> bool:
        if self.constraint is None:
            return True
        decision = self.score(values)[len(self.weight) :] >= self.cut(values)
        if tighten:
            self.constraint.tighten(decision)
        return self.constraint.is_kept(decision)


def bandwidth_for(rows: int) -> float:
    """Silverman's bandwidth, in standard deviations of the score."""
    return float((4 / (3 * rows)) ** 0.2)


def threshold_for(score: np.ndarray, weight: np.ndarray, approval_rate: float) -> float:
    """The threshold that best matches the approval rate, midway between two adjacent scores."""
    values, position = np.unique(score, return_inverse=True)
    above = 1 - np.cumsum(np.bincount(position, weight))[:-1] / weight.sum()
    if not len(above):
        return float(values[0])
    best = np.abs(above - approval_rate).argmin()
    return float(values[best : best + 2].mean())


class _Loss:
    """The objective and its gradient, by the values and a calibration's intercept and slope."""

    def __init__(self, problem: Correction) -> None:
        self.problem, self.people = problem, slice(len(problem.weight))
        self.weight = problem.weight / problem.weight.sum()
        self.target = np.nan_to_num(problem.target)
        self.known = self.weight * ~np.isnan(problem.target)
        self.known /= self.known.sum()
        self.bandwidth = bandwidth_for(len(self.weight))
        self.cut, self.shortfall = 0.0, 0.0
        # L-BFGS converges slowly unless the design's columns have similar sizes.
        sizes = self.weight @ problem.design[self.people] ** 2 / problem.margin[self.people].var()
        self.scale = np.append((sizes + 1e-3) ** -0.5, [1, 1])

    def __call__(
        self, given: np.ndarray, floors: Floors, floor: np.ndarray
    ) -> tuple[float, np.ndarray]:
        values, (intercept, slope) = given[:-2], given[-2:]
        score, spread = self.standardised(values)
        own = score[self.people]
        odds = intercept + slope * own
        loss = self.known @ (np.logaddexp(0, odds) - self.target * odds)
        error = self.known * (expit(odds) - self.target)
        penalty, by_score = self._penalties(score, floors, floor)
        by_score[self.people] += slope * error
        by_score[self.people] -= self.weight * (by_score.sum() + own * (by_score @ score))
        cost, by_value = self.problem.on_values(values)
        by_value = by_value + by_score @ self.problem.design / spread
        return loss + penalty + cost, np.append(by_value, [error.sum(), error @ own])

    def minimum(self, start: np.ndarray, floors: Floors, floor: np.ndarray) -> np.ndarray:
        scale, problem = self.scale, self.problem

        def scaled(given: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self(given * scale, floors, floor)
            return value, gradient * scale

        bounds = np.tile([-np.inf, np.inf], (len(scale), 1))
        bounds[:-2, 0], bounds[:-2, 1] = problem.lowest / scale[:-2], problem.highest / scale[:-2]
        options = {"maxiter": _MAX_ITERATIONS, "ftol": 1e-7}
        found = minimize(
            scaled, start / scale, (), "L-BFGS-B", True, bounds=bounds, options=options
        )
        return np.asarray(found.x * scale)

    def calibration(self) -> np.ndarray:
        """The intercept and slope that turn the standardised margin into the target's log-odds."""
        own = self.standardised(np.zeros(self.problem.design.shape[1]))[0][self.people, None]
        kept = self.known > 0
        fit = fit_ridge(own[kept], self.target[kept], self.known[kept], c=1e3)
        return np.append(fit["intercept"], fit["coefficients"])

    def standardised(self, values: np.ndarray) -> tuple[np.ndarray, float]:
        """The score at unit variance, so that bunching or spreading it gains nothing."""
        score = self.problem.score(values)
        score -= self.weight @ score[self.people]
        spread = float(np.sqrt(self.weight @ score[self.people] ** 2)) + 1e-12
        return score / spread, spread

    def decisions(self, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The smoothed decisions at the approval rate, and their derivatives by the score."""
        for step in range(_CUT_STEPS):
            favoured, density = self._kernel(score[self.people])
            excess = self.weight @ favoured - self.problem.approval_rate
            if abs(excess) < 1e-6:
                break
            reach = 1 / (1 + step)
            self.cut += np.clip(excess / (self.weight @ density + 1e-9), -reach, reach)
        others = self._kernel(score[len(self.weight) :])
        return np.append(favoured, others[0]), np.append(density, others[1])

    def _kernel(self, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        distance = np.clip((score - self.cut) / self.bandwidth, -8, 8)
        return ndtr(distance), np.exp(-0.5 * distance**2) / (self.bandwidth * np.sqrt(2 * np.pi))

    def _penalties(
        self, score: np.ndarray, floors: Floors, floor: np.ndarray
    ) -> tuple[float, np.ndarray]:
        favoured, density = self.decisions(score)
        rate = floors.members @ favoured[self.people]
        short = floor * rate[floors.high] - rate[floors.low] - floors.tolerance(rate, floor)
        short = np.maximum(short, 0)
        self.shortfall = float(short.max())
        by_cell = np.bincount(floors.high, floor * short, len(rate))
        by_cell -= np.bincount(floors.low, short, len(rate))
        penalty, push = PENALTY * float(short @ short), 2 * PENALTY * by_cell @ floors.members
        if self.problem.constraint:
            more, by_decision = self.problem.constraint.penalty(favoured[len(self.weight) :])
            penalty, push = penalty + more, np.append(push, by_decision)
        push, near = push * density, self.weight * density[self.people]
        push[self.people] -= near * push.sum() / (near.sum() + 1e-9)
        return penalty, push
