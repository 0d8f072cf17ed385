"""The comparisons that a policy asks for."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np

from reaudit.disparity.attributes import named_reference, reference_of
from reaudit.disparity.evidence.base import Evidence
from reaudit.disparity.evidence.period import Cells, Period
from reaudit.disparity.measures import Measure, measures_of
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy

MAX_RIVALS = 10
"""A group that is compared with all others is compared with at most this many, the largest."""


@dataclass(frozen=True)
class Comparison:
    """One attribute's groups on one measure, with their reference."""

    evidence: Evidence
    reference: int | None
    reference_is_named: bool
    min_size: int
    cells: Cells = field(default_factory=dict)
    """All the period's evidence on this measure."""

    @classmethod
    def of(
        cls, evidence: Evidence, columns: Columns, policy: Policy, cells: Cells | None = None
    ) -> Self:
        least, sign = policy.min_group_size, evidence.measure.sign
        reference = reference_of(evidence, evidence.sizes, columns, least, sign)
        is_named = named_reference(evidence.attribute, columns) is not None
        return cls(evidence, reference, is_named, least, cells or {})

    @property
    def measure(self) -> Measure:
        return self.evidence.measure

    @property
    def everyone(self) -> np.ndarray:
        """The position of each group."""
        return np.arange(len(self.evidence.groups))

    @cached_property
    def large(self) -> np.ndarray:
        """A mask of the groups that reach `policy.min_group_size`."""
        sizes = self.evidence.sizes
        return np.asarray((sizes.support >= self.min_size) & (sizes.total > 0))

    @cached_property
    def assessed(self) -> np.ndarray:
        """Which groups can be tested against the reference."""
        if self.reference is None or self.evidence.obstacle or not self.large[self.reference]:
            return np.zeros_like(self.large)
        contrast = self.evidence.contrast(self.everyone, self.reference)
        is_testable = contrast.is_testable & (contrast.support >= self.min_size)
        return np.asarray(self.large & is_testable & (self.everyone != self.reference))

    @property
    def bonferroni_factor(self) -> int:
        """The factor on p-values that allows for picking an unnamed reference as the best group."""
        return 1 if self.reference_is_named else int(self.large.sum())

    @property
    def largest(self) -> list[int]:
        """The indices of up to MAX_RIVALS large groups, largest first."""
        by_size = np.argsort(-self.evidence.sizes.rows, kind="stable")
        return [int(index) for index in by_size if self.large[index]][:MAX_RIVALS]

    def rivals(self, index: int) -> list[int]:
        """The groups that this one is compared with. It must be cleared against every one."""
        if self.reference_is_named and index != self.reference:
            return [] if self.reference is None else [self.reference]
        others = np.flatnonzero(self.large & (self.everyone != index))
        if self.large[index]:
            others = others[self.evidence.contrast(index, others).has_sides]
        return list(map(int, others))

    def strata(self, column: str) -> list[Evidence]:
        """The evidence within each value of a column of strata, laid out for the same groups."""
        return [
            evidence.over(self.evidence.groups)
            for (attribute, stratum), evidence in self.cells.items()
            if attribute == self.evidence.attribute and stratum.startswith(f"{column}=")
        ]


def comparisons(period: Period, columns: Columns, policy: Policy) -> Iterator[Comparison]:
    """Yield every comparison that the policy judges in one window."""
    measures = measures_of(columns, policy)
    for _, alike in groupby(measures, lambda measure: (measure.subject, measure.is_ratio)):
        found = [period.evidence(measure, columns) for measure in alike]
        for cell in dict.fromkeys(cell for cells in found for cell in cells):
            if is_judged(cell[1], columns, policy):
                yield from (Comparison.of(c[cell], columns, policy, c) for c in found if cell in c)


def is_judged(stratum: str, columns: Columns, policy: Policy) -> bool:
    """Whether the policy judges this stratum. The empty stratum, all rows, is always judged."""
    strata = tuple(f"{name}=" for name in columns.strata if policy.within_strata)
    return not stratum or stratum.startswith(strata)
