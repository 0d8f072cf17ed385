"""DDP and DEO of the label or decision, from counts: the rows of gaps.csv."""

import numpy as np
import pandas as pd

from reaudit.disparity.counts import GroupCounts, audited_subject, cells_in, label_problem
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import divide, gap_interval


def gap_figures(counts: pd.DataFrame, columns: Columns, policy: Policy) -> pd.DataFrame:
    """Over the groups large enough to assess, or over all if fewer than two are."""
    subject = audited_subject(columns)
    metrics: dict[str, list[str]] = {"ddp": [subject]}
    if columns.label and columns.decision:
        metrics["deo"] = ["true_positive_rate", "false_positive_rate"]
    rows = []
    for whole in cells_in(counts[counts["stratum"] == ""]):
        sizes = whole.share(subject).rows
        large = sizes >= policy.min_group_size
        cells = whole.only(large if large.sum() >= 2 else sizes > 0)
        for metric, rates in metrics.items():
            estimate, note = summed_gaps(cells, rates, policy.level), ""
            if np.isnan(estimate[0]):
                note = label_problem(counts) if metric == "deo" else ""
                note = note or "needs two groups, each with rows for every rate"
            elif len(cells.groups) < len(whole.groups):
                note = "groups too small to assess are left out"
            n = int(sum(cells.share(rate).rows.sum() for rate in rates))
            rows.append((subject, whole.attribute, metric, *estimate, n, note))
    headings = ["subject", "attribute", "metric", "value", "low", "high", "n", "note"]
    return pd.DataFrame(rows, columns=headings)


def summed_gaps(cells: GroupCounts, rates: list[str], level: float) -> tuple[float, float, float]:
    """Σ over rates and groups of |group's rate − overall rate|, with its limits.

    Each term gets a Bonferroni interval and the limits are summed, so that the interval holds
    its level when there is no disparity, which a bootstrap of the sum does not.
    """
    if len(cells.groups) < 2:
        return np.nan, np.nan, np.nan
    terms = len(rates) * (1 if len(cells.groups) == 2 else len(cells.groups))
    sums = np.zeros(3)
    for rate in rates:
        share = cells.share(rate)
        gap = gap_interval(share, cells.share_of_others(rate), 1 - (1 - level) / terms)
        nearest = np.maximum(np.maximum(gap.low, -gap.high), 0)
        sizes = np.array([np.abs(gap.value), nearest, np.maximum(gap.high, -gap.low)])
        sums += sizes @ (1 - divide(share.total, share.total.sum()))
    return sums[0], sums[1], sums[2]
