"""The ratios that `kde_trees` must keep: one group's favourable rate over another's."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from reaudit.learning.applicants import Applicants
from reaudit.stats.criteria import BLOCKS
from reaudit.stats.proportions import divide

_HELD_BY = 0.25
"""The training progress by which a held ratio must be back at the baseline's value."""


@dataclass(frozen=True)
class Floors:
    """Constraints of the form rate[low] ≥ floor × rate[high], each on two cells.

    A cell is a group, or those of it with one label. Every group is paired with its reference
    in both orders, so that no gap closes by opening the other way.
    """

    members: csr_array
    """(cells, n): each row's share of its cell's weight."""
    share: np.ndarray
    """Each cell's share of all the weight."""
    low: np.ndarray
    high: np.ndarray
    start: np.ndarray
    """Each ratio under the plain trees, or the lowest of its kind if its gap is to be closed."""
    is_closed: np.ndarray
    held: np.ndarray
    """The baseline's ratio, the lower rate over the higher. 0 where it need not be kept."""

    @classmethod
    def of(
        cls, applicants: Applicants, plain: np.ndarray, criterion: str, others: str, min_size: int
    ) -> Self:
        """Build the constraints, starting from `plain`, the unconstrained trees' decisions."""
        weight, pairs = applicants.rows.weight, []
        cells: list[np.ndarray] = []
        baseline = plain if applicants.deployed is None else applicants.deployed
        blocks = (np.ones(len(plain), bool), applicants.outcome == 0, applicants.outcome == 1)

        def rate(decision: np.ndarray, cell: np.ndarray) -> float:
            return float(np.average(decision[cell], weights=weight[cell]))

        def ratio(decision: np.ndarray, pair: list[np.ndarray]) -> float:
            lower, higher = sorted(rate(decision, cell) for cell in pair)
            return lower / higher if higher else 1.0

        for attribute, grouping in applicants.groupings.items():
            is_mitigated = attribute == applicants.attribute
            for block, (inside, counts) in enumerate(zip(blocks, BLOCKS[criterion], strict=True)):
                is_closed = counts and (is_mitigated or others == "close")
                is_held = block == 0 and (counts or not is_mitigated)
                large = grouping.large(weight * inside, min_size // (5 if block else 1))
                if not (is_closed or is_held) or len(large) < 2:
                    continue
                at = {code: len(cells) + index for index, code in enumerate(large)}
                cells += [np.flatnonzero(inside & (grouping.group == code)) for code in large]
                reference = at.pop(grouping.reference(large, baseline, weight * inside))
                both = {cell: [cells[cell], cells[reference]] for cell in at.values()}
                lowest = min(ratio(plain, pair) for pair in both.values())
                for cell, pair in both.items():
                    start = lowest if is_closed else ratio(plain, pair)
                    terms = (start, is_closed, is_held * ratio(baseline, pair))
                    pairs += [(cell, reference, *terms), (reference, cell, *terms)]
        total = np.array([weight[cell].sum() for cell in cells])
        cell_of = np.repeat(np.arange(len(cells)), [len(cell) for cell in cells])
        row_of = np.concatenate([np.arange(0), *cells])
        shape = (len(cells), len(weight))
        members = csr_array((weight[row_of] / total[cell_of], (cell_of, row_of)), shape)
        low, high, start, is_closed, held = np.reshape(pairs, (-1, 5)).T
        ends = low.astype(int), high.astype(int)
        return cls(members, divide(total, weight.sum()), *ends, start, is_closed > 0, held)

    def at(self, progress: float) -> np.ndarray:
        """The floors, at a share of the way from the plain trees to parity."""
        closing = self.is_closed * (self.start + (1 - self.start) * progress)
        below = np.maximum(self.held - self.start, 0)
        return np.maximum(closing, self.held - below * max(1 - progress / _HELD_BY, 0))
