"""The comparisons that a policy asks for."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reaudit.base.metrics import Metric
from reaudit.disparity.attributes import named_reference, reference_of
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import Limit


@dataclass(frozen=True)
class Comparison:
    """One attribute's groups, on one metric."""

    cells: GroupCounts
    metric: Metric
    limit: Limit
    share: Proportion
    reference: int | None
    large: np.ndarray
    """Which groups have `policy.min_group_size` rows."""
    reference_is_named: bool
    label_problem: str
    """Why the labels that the metric needs cannot be used, or empty."""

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


def comparisons(counts: Counts, columns: Columns, policy: Policy) -> Iterator[Comparison]:
    """The family that the policy fixes, within one window."""
    problem = counts.label_problem
    for cells in counts:
        for metric in policy.judged:
            if cells.stratum and (metric.is_error_rate or not policy.within_strata):
                continue
            share = cells.share(metric.outcome.on(columns.subject))
            yield Comparison(
                cells,
                metric,
                Limit(policy.limit(metric), metric.sign),
                share,
                reference_of(cells, share, columns, policy.min_group_size, metric.sign),
                large=(share.rows >= policy.min_group_size) & (share.total > 0),
                reference_is_named=named_reference(cells.attribute, columns) is not None,
                label_problem=problem if metric.needs_labels(columns.subject) else "",
            )
