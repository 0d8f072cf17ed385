"""The comparisons that a policy asks for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reaudit.base.metrics import IMPACT_RATIO, Metric
from reaudit.base.outcomes import Outcome
from reaudit.disparity.attributes import named_reference, reference_of
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import Limit

MAX_RIVALS = 10
"""Where a group is set against all others, against only this many of the largest."""


@dataclass(frozen=True)
class Comparison:
    """One attribute's groups, on one metric."""

    subject: str
    counts: Counts
    """Of the whole period."""
    cells: GroupCounts
    metric: Metric
    outcome: Outcome
    limit: Limit
    """A group is cleared when it is surely within this."""
    breach_limit: Limit
    """And in breach when it is surely past this, which is 1 where any significant gap counts."""
    share: Proportion
    reference: int | None
    large: np.ndarray
    """Which groups have `policy.min_group_size` rows."""
    reference_is_named: bool

    @property
    def label_problem(self) -> str:
        """Why the labels that the metric needs cannot be used, or empty."""
        return self.counts.why_unknown(self.outcome)

    @property
    def assessed(self) -> np.ndarray:
        """A reference rate of 0 leaves nothing to fall short of, but can still be exceeded."""
        if self.reference is None or self.label_problem or not self.large[self.reference]:
            return np.zeros_like(self.large)
        hits = self.share.hits
        has_ratio = (hits[self.reference] > 0) | ((self.metric.worse == "higher") & (hits > 0))
        return self.large & has_ratio & (np.arange(len(hits)) != self.reference)

    @property
    def bonferroni_factor(self) -> int:
        """Multiplies p-values, since an unnamed reference is the best of this many groups."""
        return 1 if self.reference_is_named else int(self.large.sum())

    @property
    def largest(self) -> list[int]:
        """Up to MAX_RIVALS large groups."""
        by_size = np.argsort(-self.share.rows, kind="stable")
        return [int(index) for index in by_size if self.large[index]][:MAX_RIVALS]

    def rivals(self, index: int) -> list[int]:
        """The groups against all of which this one must be cleared."""
        if self.reference_is_named and index != self.reference:
            return [] if self.reference is None else [self.reference]
        return [int(other) for other in np.flatnonzero(self.large) if other != index]


def judged_metrics(columns: Columns, policy: Policy, stage: str = "") -> list[Metric]:
    """A stage has no label, and so no error rates."""
    if not stage:
        return policy.judged if columns.outcomes else []
    return [metric for metric in policy.judged if not metric.is_error_rate] or [IMPACT_RATIO]


def comparisons(
    counts: Counts, columns: Columns, policy: Policy, stage: str = ""
) -> Iterator[Comparison]:
    """The family that the policy fixes, within one window. `counts` may be those of a stage."""
    strata = tuple(f"{name}=" for name in columns.strata if policy.within_strata)
    for cells in counts:
        for metric in judged_metrics(columns, policy, stage):
            if cells.stratum and (metric.is_error_rate or not cells.stratum.startswith(strata)):
                continue
            outcome = metric.outcome.on(columns.subject)
            share, limit = cells.share(outcome), Limit(policy.limit(metric), metric.sign)
            yield Comparison(
                stage or columns.subject,
                counts,
                cells,
                metric,
                outcome,
                limit,
                limit.parity if policy.breach == "significant" else limit,
                share,
                reference_of(cells, share, columns, policy.min_group_size, metric.sign),
                large=(share.support >= policy.min_group_size) & (share.total > 0),
                reference_is_named=named_reference(cells.attribute, columns) is not None,
            )
