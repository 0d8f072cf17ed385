"""Finds the groups, in any protected attribute, whose gap a model would significantly widen."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reaudit.alternatives.goal import Goal
from reaudit.learning.applicants import Applicants
from reaudit.learning.groupings import Grouping
from reaudit.stats.paired import PairedRatios

NEGLIGIBLE = 0.01
"""The smallest widening of a ratio that counts. In a large file, any change is significant."""


@dataclass(frozen=True)
class Watched:
    """One attribute's groups that are large enough to compare, and their reference."""

    grouping: Grouping
    groups: np.ndarray
    reference: int


@dataclass(frozen=True)
class Guard:
    watched: dict[str, Watched]
    baseline: np.ndarray
    weight: np.ndarray
    level: float
    """The confidence level, after Bonferroni's correction for all the groups watched."""

    @classmethod
    def of(cls, applicants: Applicants, baseline: np.ndarray, goal: Goal) -> Self:
        """Watch every attribute, except the mitigated one if the goal is on error rates.

        Equal error rates can require unequal selection rates.
        """
        weight, watched = applicants.rows.weight, {}
        for attribute, grouping in applicants.groupings.items():
            is_free = attribute == applicants.attribute and goal.criterion != "demographic_parity"
            large = grouping.large(weight, goal.min_group_size)
            if len(large) > 1 and not is_free:
                reference = grouping.reference(large, baseline, weight)
                watched[attribute] = Watched(grouping, large[large != reference], reference)
        count = sum(len(part.groups) for part in watched.values())
        return cls(watched, baseline, weight, 1 - (1 - goal.level) / max(count, 1))

    def widened(self, decision: np.ndarray) -> list[tuple[str, str]]:
        """The (attribute, group) pairs whose gap widens significantly, whichever side is behind."""
        found = []
        for attribute, part in self.watched.items():
            sums = part.grouping.sums((decision, self.baseline), (2, 2), self.weight)
            pairs = sums[np.column_stack(np.broadcast_arrays(part.groups, part.reference))]
            change = PairedRatios(pairs, np.array([False, True]), self.level).lowest_change()
            is_wider = (change.high < 0) & (change.value < -NEGLIGIBLE)
            found += [(attribute, part.grouping.names[code]) for code in part.groups[is_wider]]
        return found


def in_words(widened: list[tuple[str, str]]) -> str:
    return "; ".join(f"{attribute} {group}" for attribute, group in widened)
