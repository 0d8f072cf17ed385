"""The rows of groups.csv that come from cell counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reaudit.disparity.counts import GroupCounts, Subject, cells_in, label_problem, reference_of
from reaudit.disparity.figures import Figure, against_reference, figure_table, figures
from reaudit.disparity.strata import adjusted_figures
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import (
    Estimate,
    Proportion,
    divide,
    gap_interval,
    rate_interval,
    ratio_interval,
)

# Each error rate, with why it can be undefined and the comparisons made of it.
_ERROR_RATES = {
    "true_positive_rate": ("no favourable label in this group", ("gap", "ratio")),
    "false_positive_rate": ("no unfavourable label in this group", ("gap",)),
    "precision": ("no labelled favourable decision in this group", ("ratio",)),
    "negative_predictive_value": ("no labelled unfavourable decision in this group", ()),
}
_INTERVALS = {"gap": gap_interval, "ratio": ratio_interval}


def group_figures(counts: pd.DataFrame, columns: Columns, policy: Policy) -> pd.DataFrame:
    """Every figure for the label and the decision, as far as `columns` names them."""
    problem = label_problem(counts)
    subjects: list[Subject] = [s for s in ("label", "decision") if getattr(columns, s)]
    everything = list(cells_in(counts))
    rows: list[Figure] = []
    for subject in subjects:
        found: list[Figure] = []
        for cells in everything:
            found += _favourable_rates(cells, subject, columns, policy)
            if cells.stratum:
                continue
            found += _unknowns(cells, subject)
            found += adjusted_figures(cells, everything, subject, columns, policy)
            if subject == "decision" and columns.label:
                found += _error_rates(cells, problem, columns, policy)
        for row in found:
            row["subject"] = subject
            if subject == "label" and problem:
                row["note"] = problem
        rows += found
    return figure_table(rows, policy)


def _favourable_rates(
    cells: GroupCounts, subject: Subject, columns: Columns, policy: Policy
) -> Iterator[Figure]:
    share, level = cells.share(subject), policy.level
    absent = f"no known {subject} in this group"
    yield from figures(cells, "favourable_rate", rate_interval(share, level), share.rows, absent)
    reference = reference_of(cells, share, columns, policy.min_group_size)
    for metric, kind in (("impact_ratio", "ratio"), ("favourable_rate_gap", "gap")):
        yield from _compared(cells, metric, kind, share, reference, level, absent)
    if cells.stratum:
        return
    # size × overall rate − hits, written so that two independent rates give its interval.
    scale = share.total * (1 - divide(share.total, share.total.sum()))
    gap = gap_interval(cells.share_of_others(subject), share, level)
    shortfall = Estimate(*(scale * side for side in gap))
    yield from figures(cells, "shortfall", shortfall, share.rows, "no other group to compare with")


def _error_rates(
    cells: GroupCounts, problem: str, columns: Columns, policy: Policy
) -> Iterator[Figure]:
    for rate, (absent, comparisons) in _ERROR_RATES.items():
        share = cells.share(rate)
        rows = list(figures(cells, rate, rate_interval(share, policy.level), share.rows, absent))
        reference = reference_of(cells, share, columns, policy.min_group_size)
        for kind in comparisons:
            rows += _compared(cells, f"{rate}_{kind}", kind, share, reference, policy.level, absent)
        blank: dict[str, Any] = {"value": np.nan, "low": np.nan, "high": np.nan, "note": problem}
        yield from ({**row, **blank} if problem else row for row in rows)


def _compared(
    cells: GroupCounts,
    metric: str,
    kind: str,
    share: Proportion,
    reference: int | None,
    level: float,
    absent: str,
) -> Iterator[Figure]:
    def compare(index: int) -> Estimate:
        return _INTERVALS[kind](share, share[index], level)

    reference_is_zero = reference is not None and share.rate[reference] == 0
    reason = np.select(
        [share.total == 0, reference_is_zero],
        [absent, "the reference group's rate is 0"],
        "the reference group has no such rows",
    )
    return against_reference(cells, metric, compare, reference, share.rows, reason)


def _unknowns(cells: GroupCounts, subject: Subject) -> Iterator[Figure]:
    """Rows that no rate counts: those of no known group, and those with no known outcome."""
    by_outcome = cells.sums[..., 0].sum(axis=2 if subject == "label" else 1)
    unknown = {"": (cells.unknown, "the group is not known")} | {
        group: (int(rows), f"the {subject} is not known")
        for group, rows in zip(cells.groups, by_outcome[:, 2], strict=True)
    }
    for group, (rows, note) in unknown.items():
        if rows:
            counted = dict.fromkeys(("value", "low", "high", "n"), rows)
            key = {"attribute": cells.attribute, "group": group, "metric": "unknown_rows"}
            yield {**key, **counted, "note": note}
