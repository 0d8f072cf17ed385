"""The impact ratio among people in the same stratum, such as applicants for one job."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reaudit.base.outcomes import Outcome
from reaudit.base.tables import Row
from reaudit.disparity.attributes import reference_of
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.disparity.figures import against_reference
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import (
    Estimate,
    Proportion,
    divide,
    normal_quantile,
    with_calibration,
)


def adjusted_figures(
    whole: GroupCounts,
    counts: Counts,
    outcome: Outcome,
    columns: Columns,
    policy: Policy,
) -> Iterator[Row]:
    """Yield `adjusted_impact_ratio` for each stratum column, with its name as `stratum`."""
    share = whole.share(outcome)
    reference = reference_of(whole, share, columns, policy.min_group_size)
    for name in columns.strata:
        within = shares_within(counts.strata(whole.attribute, name), whole.groups, outcome)
        compare = partial(mantel_haenszel, within, level=policy.level)
        matched = share.rows if reference is None else matched_rows(within, reference, share)
        reason = "the reference group has no favourable outcome in a stratum that both share"
        rows = against_reference(
            whole, "adjusted_impact_ratio", compare, reference, matched, reason
        )
        for row, everyone in zip(rows, share.rows, strict=True):
            if row["n"] < everyone and not row["note"]:
                row["note"] = (
                    f"only {row['n']:,} of {everyone:,.0f} people share a stratum with the "
                    "reference group; coarser strata would match more"
                )
            yield {**row, "stratum": name}


def shares_within(strata: list[GroupCounts], groups: list[str], outcome: Outcome) -> Proportion:
    """The outcome's rates, as [stratum, group]."""
    return Proportion.stack([cells.over(groups).share(outcome) for cells in strata])


def matched_rows(within: Proportion, reference: int, whole: Proportion) -> np.ndarray:
    """Each group's people who have someone of the reference group in their stratum."""
    matched = within.rows[within.total[:, reference] > 0].sum(axis=0)
    # An estimated group's size is rounded in each stratum, so the parts need not add up.
    is_whole = whole.is_estimated & (matched == within.rows.sum(axis=0))
    return np.where(is_whole, whole.rows, matched)


def mantel_haenszel(share: Proportion, reference: int, *, level: float) -> Estimate:
    """The Mantel-Haenszel ratio Σ w·p / Σ w·p_ref over strata, with w = n·n_ref / (n + n_ref).

    The interval is Fieller's, on Agresti-Coull variances, so that it keeps its width where a
    group has no favourable outcome. An unbounded upper limit is NaN.
    """
    z = normal_quantile(level)
    total = share.total
    weight = np.nan_to_num(divide(total * total[:, [reference]], total + total[:, [reference]]))
    padding = z**2 / np.maximum((weight > 0).sum(0), 1)

    def summed(side: Proportion) -> tuple[np.ndarray, np.ndarray]:
        padded = (np.nan_to_num(side.rate) * side.size + padding / 2) / (side.size + padding)
        variance = padded * (1 - padded) / np.maximum(side.size - 1, 1)
        variance += side.excess_variance(variance)
        mean = np.maximum((weight * np.nan_to_num(side.unbiased_rate)).sum(0), 0)
        return mean, z**2 * (weight**2 * variance).sum(0)

    top, top_error = summed(share)
    bottom, bottom_error = summed(share[:, [reference]])
    leading = bottom**2 - bottom_error
    root = np.sqrt(np.maximum((top * bottom) ** 2 - leading * (top**2 - top_error), 0))
    low = np.where(top**2 > top_error, divide(top**2 - top_error, top * bottom + root), 0)
    high = np.where(leading > 0, divide(top * bottom + root, leading), np.nan)
    errors = share.calibration_error.max(axis=0)
    estimate = Estimate(divide(top, bottom), low, high)
    value, low, high = with_calibration(estimate, errors + errors[reference], level, parity=1)
    return Estimate(value, np.maximum(low, 0), high)
