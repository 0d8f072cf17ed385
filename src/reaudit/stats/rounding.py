"""Rounding that hides one person's contribution to a figure without changing its conclusion."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping

import numpy as np

_MEDIAN_PRECISION = 0.005
_WITHIN_STEP = (0.5, 0.4, 0.6, 0.3, 0.7)
_MAX_REFINEMENTS = 30
_CLEARANCE = 0.02
_SPREAD_STEP = math.log(1.15)


def round_step(at_most: float) -> float:
    """The largest of …, 0.1, 0.2, 0.5, 1, 2, 5, … up to this number. 0 if there is none."""
    if not 0 < at_most < math.inf:
        return 0.0
    power = 10.0 ** math.floor(math.log10(at_most))
    return max(m * power for m in (0.5, 1, 2, 5) if m * power <= at_most)


def rounded(
    value: float,
    step: float,
    lines: Iterable[float] = (),
    direction: Callable[[float], int] = round,
) -> float:
    """Round to a multiple of `step`, or of a finer step if the value would reach or cross a line.

    Lines are thresholds that decide a status, such as a tolerance. For a confidence bound,
    `direction` is `math.floor` or `math.ceil`, so that the interval can only widen.
    """
    if not (step and math.isfinite(value)):
        return value
    lines = list(lines)
    above = max((line for line in lines if line < value), default=-math.inf)
    below = min((line for line in lines if line > value), default=math.inf)
    for _ in range(_MAX_REFINEMENTS):
        if above < (shown := _tidy(direction(round(value / step, 9)) * step)) < below:
            break
        step = round_step(0.9 * step)
    return shown


def rounded_estimate(
    estimate: Mapping[str, float], steps: tuple[float, float], lines: Collection[float] = ()
) -> dict[str, float]:
    """Round a value by the first step, and its confidence interval outwards by the second."""
    value = rounded(estimate["value"], steps[0], lines)
    low = rounded(estimate["low"], steps[1], lines, math.floor)
    high = rounded(estimate["high"], steps[1], lines, math.ceil)
    return {"value": value, "low": min(low, value), "high": max(high, value)}


def rounded_up(value: float, digits: int) -> float:
    """Round up to this many significant digits."""
    if not 1e-300 < value < math.inf:
        return value
    step = 10.0 ** (math.floor(math.log10(value)) + 1 - digits)
    return _tidy(math.ceil(round(value / step, 9)) * step)


def coarse_spread(value: float) -> float:
    """Round a standard deviation or standard error up to the next power of 1.15."""
    if not 0 < value < math.inf:
        return value
    return math.exp(math.ceil(round(math.log(value) / _SPREAD_STEP, 6)) * _SPREAD_STEP)


def nobodys_value(value: float, everyones: np.ndarray) -> float:
    """A number within 0.4 % of this one that is not among the sorted `everyones`.

    It depends only on the value's first three digits or so. For example, 52,317 becomes 52,350.
    """
    if not (value and math.isfinite(value)):
        return value
    step = 10.0 ** math.floor(math.log10(abs(value) * _MEDIAN_PRECISION))
    start = math.floor(round(value / step, 9))
    for within in _WITHIN_STEP:
        near = (start + within + np.array([-_CLEARANCE, _CLEARANCE])) * step
        if np.searchsorted(everyones, near[0]) == np.searchsorted(everyones, near[1], "right"):
            return _tidy((start + within) * step)
    # Where values are that dense, only more decimals than money has can miss them all.
    return _tidy((start + 0.500003) * step)


def _tidy(value: float) -> float:
    return float(f"{value:.12g}") + 0.0
