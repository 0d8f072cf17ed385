"""The rule that gives each group its status. Arrays may have a leading axis of simulations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import hypergeom

from reaudit.disparity.counts import (
    GroupCounts,
    audited_subject,
    cells_in,
    named_reference,
    reference_of,
)
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion, ratio, ratio_z


@dataclass(frozen=True)
class Comparison:
    """One attribute's groups, on one metric."""

    cells: GroupCounts
    metric: str
    share: Proportion
    reference: int | None
    large: np.ndarray
    """Which groups have the least size."""
    reference_is_named: bool

    @property
    def assessed(self) -> np.ndarray:
        if self.reference is None:
            return np.zeros_like(self.large)
        usable = self.large[self.reference] and self.share.hits[self.reference] > 0
        return self.large & usable & (np.arange(len(self.large)) != self.reference)

    @property
    def bonferroni_factor(self) -> int:
        """A reference picked for its high rate is the best of several, and is paid for as such."""
        return 1 if self.reference_is_named else int(self.large.sum())


def comparisons(counts: pd.DataFrame, columns: Columns, policy: Policy) -> Iterator[Comparison]:
    """The family that the policy fixes, within one window."""
    judged = counts if policy.within_strata else counts[counts["stratum"] == ""]
    for cells in cells_in(judged):
        for metric in dict.fromkeys(policy.metrics):
            if cells.stratum and metric != "impact_ratio":
                continue
            share = cells.share(rate_behind(metric, columns))
            yield Comparison(
                cells,
                metric,
                share,
                reference_of(cells, share, columns, policy.min_group_size),
                (share.rows >= policy.min_group_size) & (share.total > 0),
                named_reference(cells.attribute, columns) is not None,
            )


def rate_behind(metric: str, columns: Columns) -> str:
    return audited_subject(columns) if metric == "impact_ratio" else metric.removesuffix("_ratio")


def breach_p(group: Proportion, reference: Proportion, floor: float) -> np.ndarray:
    """One-sided p-value for a ratio under the floor (Koopman)."""
    return np.asarray(ndtr(ratio_z(group, reference, floor)))


def cleared_p(group: Proportion, reference: Proportion, floor: float) -> np.ndarray:
    return np.asarray(ndtr(-ratio_z(group, reference, floor)))


def warning_p(group: Proportion, reference: Proportion, floor: float) -> np.ndarray:
    """Fisher's one-sided p-value for a ratio under 1; or 1, if it is not under the floor."""
    hits, size, other_hits, other_size, under = np.broadcast_arrays(
        np.rint(group.rate * group.size),
        np.rint(group.size),
        np.rint(reference.rate * reference.size),
        np.rint(reference.size),
        ratio(group, reference) < floor,
    )
    p = np.ones(under.shape)
    table = (hits, size + other_size, hits + other_hits, size)
    p[under] = hypergeom.cdf(*(side[under] for side in table))
    return p


def holm(p: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Which hypotheses fall, along the last axis, and the level at which each was last tried."""
    count = p.shape[-1]
    order = np.argsort(p, axis=-1, kind="stable")
    passed = np.take_along_axis(p, order, -1) < alpha / (count - np.arange(count))
    rejected: Any = np.logical_and.accumulate(passed, axis=-1).sum(-1, keepdims=True)
    rank = np.argsort(order, axis=-1)
    return rank < rejected, alpha / (count - np.minimum(rank, rejected))
