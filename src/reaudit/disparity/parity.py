"""DDP and DEO of the label or decision, from counts: the rows of gaps.csv."""

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base.outcomes import FALSE_POSITIVE, TRUE_POSITIVE, Outcome
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.criteria import rate_gaps
from reaudit.stats.proportions import divide, gap_interval


def gap_figures(counts: Counts, columns: Columns, policy: Policy) -> pd.DataFrame:
    """Build gaps.csv, from the groups large enough to assess (all, if fewer than two are)."""
    audited = Outcome(columns.subject)
    gaps = {"ddp": [audited]}
    if columns.label and columns.deployed:
        gaps["deo"] = [TRUE_POSITIVE, FALSE_POSITIVE]
    rows = []
    for whole in counts.overall.values() if columns.outcomes else ():
        cells = whole.only(assessable(whole.share(audited).support, policy.min_group_size))
        for name, outcomes in gaps.items():
            (value, low, high), note = summed_gaps(cells, outcomes, policy.level), ""
            if any(map(counts.can_never_show, outcomes)):
                value = low = high = np.nan
            if np.isnan(value):
                note = counts.why_unknown(TRUE_POSITIVE) if name == "deo" else ""
                note = note or "needs two groups, each with rows for every rate"
            elif len(cells.groups) < len(whole.groups):
                note = "groups too small to assess are left out"
            n = sum(cells.share(outcome).rows.sum() for outcome in outcomes)
            key = {"subject": columns.subject, "attribute": whole.attribute, "metric": name}
            rows.append(key | {"value": value, "low": low, "high": high, "n": n, "note": note})
    return published.GAPS.of(rows)


def assessable(rows: np.ndarray, min_size: int) -> np.ndarray:
    """The groups with at least this many rows, or all that have rows if fewer than two do."""
    return rows >= (min_size if (rows >= min_size).sum() >= 2 else 1)


def summed_gaps(
    cells: GroupCounts, outcomes: list[Outcome], level: float
) -> tuple[float, float, float]:
    """Σ over outcomes and groups of |group's rate − overall rate|, with a confidence interval.

    Each term gets a Bonferroni interval and the limits are summed, so that the interval holds
    its level when there is no disparity, which a bootstrap of the sum does not.
    """
    if len(cells.groups) < 2:
        return np.nan, np.nan, np.nan
    terms = len(outcomes) * (1 if len(cells.groups) == 2 else len(cells.groups))
    value = low = high = 0.0
    for outcome in outcomes:
        share = cells.share(outcome)
        value += np.abs(rate_gaps(share.hits, share.total)).sum()
        # The gap to everyone is the gap to the others, who are independent, times their share.
        gap = gap_interval(share, cells.share_of_others(outcome), 1 - (1 - level) / terms)
        others = 1 - divide(share.total, share.total.sum())
        low += np.maximum(np.maximum(gap.low, -gap.high), 0) @ others
        high += np.maximum(gap.high, -gap.low) @ others
    return value, low, high
