"""Batches of one group and the rest, for the learners that compare them."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from reaudit.learning.dataset import CannotApply, Rows
from reaudit.learning.representations.moments import compared_groups


def two_sided_batches(
    rows: Rows, *, size: int, steps: int, turn: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Positions of `size` rows of one group, then `size` of the rest, and each row's share.

    Rows are drawn by weight. The shares sum to 1 and undo the balance, so that a weighted mean
    over the batch estimates the population's. Each group stays for `turn` steps.
    """
    groups = compared_groups(rows.group, rows.weight)
    if not len(groups):
        raise CannotApply("fewer than two groups have rows of any weight")
    weight = rows.weight * (rows.group >= 0)
    totals = [
        [np.cumsum(weight * (rows.group == group)), np.cumsum(weight * (rows.group != group))]
        for group in groups
    ]
    for sides in islice(cycle(pair for pair in totals for _ in range(turn)), steps):
        drawn = [np.searchsorted(s, np.sort(rng.random(size)) * s[-1], "right") for s in sides]
        shares = np.array([side[-1] for side in sides]) / weight.sum() / size
        yield rng.permuted(drawn, axis=1).ravel(), shares.repeat(size)
