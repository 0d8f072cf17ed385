"""Differences between two sets of decisions on the same rows, with their intervals."""

import numpy as np

from reaudit.stats.criteria import label_states, signed_gaps
from reaudit.stats.proportions import Estimate, divide, normal_quantile
from reaudit.stats.sums import cell_sums

DRAWS = 2000
CLEAR_SIGN = 3.0
"""A gap this many standard errors from 0 is taken to have the sign that was seen."""


def rate_change(sums: np.ndarray, level: float) -> Estimate:
    """The first rate less the second, from [..., first, second, (rows, Σw, Σw²)].

    The interval is Bonett and Price's (2012), with Kish's effective size for weighted rows.
    """
    total, squares = (sums[..., index].sum(axis=(-2, -1)) for index in (1, 2))
    size = divide(total**2, squares)
    gained, lost = divide(sums[..., 1, 0, 1], total), divide(sums[..., 0, 1, 1], total)
    up, down = ((share * size + 1) / (size + 2) for share in (gained, lost))
    half = normal_quantile(level) * np.sqrt((up + down - (up - down) ** 2) / (size + 2))
    return Estimate(
        gained - lost, np.maximum(up - down - half, -1), np.minimum(up - down + half, 1)
    )


def paired_sums(
    first: np.ndarray, second: np.ndarray, label: np.ndarray, group: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """[group, label, first, second, sum], for the known groups that have rows."""
    shape = (int(group.max()) + 2, label_states(label), 2, 2)
    sums = cell_sums((group, label, first, second), shape, weight)[:-1]
    return sums[sums[..., 1].sum(axis=(1, 2, 3)) > 0]


def plausible_weights(
    sums: np.ndarray, rng: np.random.Generator, *, noise: float = 1.0
) -> np.ndarray:
    """DRAWS tables like sums[..., 1]: a Bayesian bootstrap of the cells, not of the rows.

    Each (group, label, decision) gets Jeffreys's half a row, so an empty cell is not certain.
    `noise` multiplies the variance.
    """
    total, squares = sums[..., 1], sums[..., 2]
    within = tuple(range(1, total.ndim))
    typical = divide(squares.sum(within, keepdims=True), total.sum(within, keepdims=True))
    unit = np.where(total > 0, divide(squares, total), typical)
    prior = 2 / np.prod(total.shape[1:])
    return rng.gamma((total / unit + prior) / noise, unit * noise, (DRAWS, *total.shape))


def gap_change(
    sums: np.ndarray, criterion: str, level: float, rng: np.random.Generator
) -> tuple[float, float, float]:
    """The first decisions' summed gap less the second's, from `paired_sums`.

    A plain bootstrap of Σ|gap| is biased upward where gaps are near 0. So each sum gets two
    errors: for its upper limit, the noise along the signs seen; for its lower limit, the same,
    except that a gap of unclear sign is charged its whole noise. Pairing is kept in both.
    """
    if len(sums) < 2:
        return np.nan, np.nan, np.nan
    draws = plausible_weights(sums, rng)
    sizes, upward, downward = [], [], []
    for other in (-1, -2):
        seen = signed_gaps(sums[..., 1].sum(axis=other), criterion)
        errors = signed_gaps(draws.sum(axis=other), criterion) - seen
        along = np.where(seen == 0, np.abs(errors), np.sign(seen) * errors)
        clear = np.abs(seen) > CLEAR_SIGN * errors.std(axis=0)
        sizes.append(np.abs(seen).sum())
        upward.append(along.sum(axis=1))
        downward.append(np.where(clear, along, -np.abs(errors)).sum(axis=1))
    change, tail = sizes[0] - sizes[1], (1 - level) / 2
    return (
        change,
        change + np.quantile(downward[0] - upward[1], tail),
        change + np.quantile(upward[0] - downward[1], 1 - tail),
    )
