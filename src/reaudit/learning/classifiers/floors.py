"""The ratios that a fairer model must keep: one group's favourable rate over another's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from reaudit.learning.applicants import Applicants
from reaudit.learning.groupings import Grouping
from reaudit.stats.criteria import BLOCKS
from reaudit.stats.proportions import divide

_HELD_BY = 0.25
"""The training progress by which a held ratio must be back at the baseline's value."""
NOISY = 0.015
"""A shortfall of half a standard error is tolerated, or of a whole one if that exceeds this."""


class _Cell(NamedTuple):
    rows: np.ndarray
    weight: np.ndarray
    least_variance: float


@dataclass(frozen=True)
class Floors:
    """Constraints of the form rate[low] ≥ floor × rate[high], each on two cells.

    A cell is a group, or those of it with one label. Every group is paired with its reference
    in both orders, so that no gap closes by opening the other way. A row counts toward an
    estimated group by its probability of being in it.
    """

    members: csr_array
    """(cells, n): each row's share of its cell's weight."""
    share: np.ndarray
    """Each cell's share of all the weight."""
    variance: np.ndarray
    """The variance of each cell's rate, over that of one row."""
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
        cells: list[_Cell] = []
        baseline = plain if applicants.deployed is None else applicants.deployed
        blocks = (np.ones(len(plain), bool), applicants.outcome == 0, applicants.outcome == 1)

        def rate(decision: np.ndarray, cell: _Cell) -> float:
            return float(np.average(decision[cell.rows], weights=cell.weight))

        def ratio(decision: np.ndarray, pair: list[_Cell]) -> float:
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
                cells += _cells(grouping, large, inside, weight)
                reference = at.pop(grouping.reference(large, baseline, weight * inside))
                both = {cell: [cells[cell], cells[reference]] for cell in at.values()}
                lowest = min(ratio(plain, pair) for pair in both.values())
                for cell, pair in both.items():
                    start = lowest if is_closed else ratio(plain, pair)
                    terms = (start, is_closed, is_held * ratio(baseline, pair))
                    pairs += [(cell, reference, *terms), (reference, cell, *terms)]
        total = np.array([cell.weight.sum() for cell in cells])
        cell_of = np.repeat(np.arange(len(cells)), [len(cell.rows) for cell in cells])
        row_of = np.concatenate([np.arange(0), *(cell.rows for cell in cells)])
        weights = np.concatenate([np.zeros(0), *(cell.weight for cell in cells)])
        members = csr_array(
            (weights / total[cell_of], (cell_of, row_of)), (len(cells), len(weight))
        )
        variance = np.maximum(members.power(2).sum(axis=1), [cell.least_variance for cell in cells])
        low, high, start, is_closed, held = np.reshape(pairs, (-1, 5)).T
        ends = low.astype(int), high.astype(int)
        return cls(
            members, divide(total, weight.sum()), variance, *ends, start, is_closed > 0, held
        )

    def at(self, progress: float) -> np.ndarray:
        """The floors, at a share of the way from the plain trees to parity."""
        closing = self.is_closed * (self.start + (1 - self.start) * progress)
        below = np.maximum(self.held - self.start, 0)
        return np.maximum(closing, self.held - below * max(1 - progress / _HELD_BY, 0))

    def tolerance(self, rate: np.ndarray, floor: np.ndarray) -> np.ndarray:
        """How far each pair of rates may fall short of its floor through sampling error alone."""
        variance = np.maximum(rate * (1 - rate), 0) * self.variance
        error = np.sqrt(variance[self.low] + floor**2 * variance[self.high])
        return np.asarray(error * np.where(error > NOISY, 1, 0.5))


def _cells(
    grouping: Grouping, codes: np.ndarray, inside: np.ndarray, weight: np.ndarray
) -> Iterator[_Cell]:
    """These groups' rows among `inside`. An estimated rate is no surer than its effective size."""
    support = grouping.support(weight * inside)
    for code in codes:
        share = grouping.members(code)
        rows = np.flatnonzero(inside & (share > 0))
        yield _Cell(rows, weight[rows] * share[rows], grouping.is_estimated / support[code])
