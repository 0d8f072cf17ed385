"""A new model's bad rate, where only the people whom the old one approved have an outcome.

The two differ only in the people swapped in and out, and only those swapped in have no outcome.
Their risk is modelled from the approved. The lender may have refused them for reasons that the file
lacks, so their true risk is taken to be from 1 to 2.5 times that (compare Guerdan et al., 2024).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, ndtr, ndtri

from reaudit.stats.proportions import normal_quantile
from reaudit.stats.regression import coefficients

MULTIPLES = (1.0, 2.5)
MIN_OUTCOMES = 10
"""The risk is modelled only if this many approved people have each outcome."""
POWER = 0.8
LEAST_DIFFERENCE = 0.25
"""A trial is sized to detect a difference of at least this share of the modelled risk."""
_RIDGE, _STEP = 0.1, 0.01
_OWN = 0.25 * _RIDGE**0.5
"""Those swapped out get their own log-odds, with a prior standard deviation of 0.25.

Their risk then comes from their own outcomes if they are many, and from the model if they are few.
"""


@dataclass(frozen=True)
class _Line:
    """An estimate that is linear in the multiple, with its variance, which is quadratic."""

    value: np.polynomial.Polynomial
    variance: np.polynomial.Polynomial

    @classmethod
    def of(cls, value: np.ndarray, influence: np.ndarray) -> Self:
        """`value` and the rows' `influence` each have a constant part and a slope."""
        (a, b), (_, c) = influence @ influence.T
        line = np.polynomial.Polynomial
        return cls(line(value), line([a, 2 * b, c]))

    def bound(self, multiple: np.ndarray | float, errors: float) -> np.ndarray:
        return np.asarray(self.value(multiple) + errors * np.sqrt(self.variance(multiple)))


@dataclass(frozen=True)
class SwapSet:
    bad_rate: tuple[float, float]
    change: tuple[float, float]
    """The ranges of the new bad rate and of its change, over MULTIPLES and sampling error."""
    worst_error: float
    """The standard error of the change at the highest multiple."""
    modelled_change: float
    """The change in the bad rate at a multiple of 1."""
    modelled_accuracy_change: float
    break_even: tuple[float, float, float]
    """The multiple at which the two bad rates are equal, with its confidence interval."""
    trial_size: float
    """How many people to swap in, and compare with as many swapped out, to tell which do better."""

    @property
    def is_safe(self) -> bool:
        """Whether the whole range excludes a higher bad rate."""
        return self.change[1] <= 0

    def promise(self, noise: float) -> float:
        """The chance of passing a trial, raised up to threefold by the chance of needing none.

        All of MULTIPLES are taken to be equally likely. The difference between these rows' figures
        and new rows' has `noise` times the variance of the former.
        """
        passes = float(np.interp(np.nan_to_num(self.break_even[0]), MULTIPLES, [0, 1]))
        is_safe = float(ndtr(-self.change[1] / (self.worst_error * noise**0.5 + 1e-12)))
        return passes * (1 + 2 * is_safe)

    @classmethod
    def of(
        cls,
        new: np.ndarray,
        old: np.ndarray,
        label: np.ndarray,
        scores: list[np.ndarray],
        weight: np.ndarray,
        level: float,
    ) -> Self | None:
        """Compare two sets of decisions. None if too few of the approved have outcomes.

        `label` is 1, 0 or negative for unknown. Risk is modelled on `scores`. If they are the two
        models' own, they hold all that the file says about who is swapped.
        """
        weight = weight / weight.mean()
        seen, bad = weight * (old & (label >= 0)), label == 0
        if min(np.count_nonzero(seen * side) for side in (bad, ~bad)) < MIN_OUTCOMES:
            return None
        # Some approved people have no outcome yet. Those swapped in are counted at the same rate.
        coverage = seen.sum() / (weight @ old)
        dropped, added = seen * ~new, coverage * weight * (new & ~old)
        if not (size := seen.sum() - dropped.sum() + added.sum()):
            return None
        predictors = [*(_normal_scores(score, weight) for score in scores), _OWN * (old & ~new)]
        risk, model_error = _risk_model(np.column_stack(predictors), bad, seen)
        before = seen @ bad / seen.sum()
        after = np.array([seen @ bad - dropped @ risk, added @ risk]) / size
        own = np.array([seen * bad - dropped * risk, added * risk])
        own -= np.outer(after, seen - dropped + added)
        influence = np.array([model_error(-dropped, own[0]), model_error(added, own[1])]) / size
        rate = _Line.of(after, influence)
        influence[0, : len(seen)] -= seen * (bad - before) / seen.sum()
        change = _Line.of(after - [before, 0], influence)

        z, modelled = normal_quantile(level), added @ risk / added.sum() if added.any() else 0.0
        most = 1 / max(modelled, 1e-3)
        ends = (MULTIPLES[0], -z), (min(MULTIPLES[1], most), z)
        even = _break_even(change, z, most) if modelled else (np.nan,) * 3
        gained = (added - dropped) @ (1 - 2 * risk)
        return cls(
            tuple(float(rate.bound(*end).clip(0, 1)) for end in ends),  # type: ignore[arg-type]
            tuple(float(change.bound(*end).clip(-before, 1)) for end in ends),  # type: ignore[arg-type]
            float(np.sqrt(change.variance(ends[1][0]))),
            float(change.value(1)),
            float(gained / coverage / len(weight)),
            even,
            _trial_size(modelled, even[0], z) if modelled else np.nan,
        )


def _risk_model(
    predictors: np.ndarray, bad: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray, np.ndarray], np.ndarray]]:
    """Everyone's risk by logistic regression, and a function for its share of an error.

    That function takes the weights of a sum of risks, and each row's direct influence. It adds the
    row's influence through the coefficients, and appends that of their prior.
    """
    design = np.column_stack([np.ones(len(bad)), predictors])
    risk = expit(design @ coefficients(design, bad * 1.0, weight, is_logit=True, ridge=_RIDGE))
    hessian = design.T * (weight * risk * (1 - risk)) @ design + _RIDGE * np.eye(design.shape[1])

    def with_model_error(summed: np.ndarray, direct: np.ndarray) -> np.ndarray:
        slopes = np.linalg.solve(hessian, summed * risk * (1 - risk) @ design)
        return np.append(direct + weight * (bad - risk) * (design @ slopes), _RIDGE**0.5 * slopes)

    return risk, with_model_error


def _normal_scores(score: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The scores' ranks on a normal scale, so that their own scale does not matter."""
    position = np.unique(score, return_inverse=True)[1]
    mass = np.bincount(position, weight)
    return np.asarray(ndtri((mass.cumsum() - mass / 2 + 0.5) / (weight.sum() + 1))[position])


def _break_even(change: _Line, z: float, most: float) -> tuple[float, float, float]:
    """Fieller's interval. No multiple exceeds `most`, at which everyone swapped in is bad."""
    grid = np.append(np.arange(0, most, _STEP), most)
    low, high = (grid[np.append(change.bound(grid[:-1], e) >= 0, True).argmax()] for e in (z, -z))
    constant, slope = change.value.coef.astype(float)
    return float(np.clip(-constant / slope, 0, most)), float(low), float(high)


def _trial_size(risk: float, break_even: float, z: float) -> float:
    """The size of each of two samples, to tell `risk` from the rate at the break-even."""
    other = min(break_even * risk, 1)
    difference = max(abs(other - risk), LEAST_DIFFERENCE * risk)
    variance = risk * (1 - risk) + other * (1 - other)
    return float(np.ceil((z + ndtri(POWER)) ** 2 * variance / difference**2))
