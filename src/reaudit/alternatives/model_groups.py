"""Each model's rates by group, in the form of groups.csv."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from reaudit.alternatives.judging import Contender
from reaudit.base.outcomes import (
    DECISION,
    ERROR_RATES,
    FALSE_POSITIVE,
    PRECISION,
    TRUE_POSITIVE,
    Outcome,
)
from reaudit.base.tables import Row
from reaudit.disparity.attributes import reference_of
from reaudit.disparity.counts import GroupCounts
from reaudit.disparity.figures import against_reference, figures, too_few
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion, rate_interval, ratio_interval

# Each rate's outcome, and why it can be undefined.
_RATES = {
    "favourable_rate": (DECISION, "every test row of this group has weight 0"),
    "true_positive_rate": (TRUE_POSITIVE, "no favourable label in this group"),
    "false_positive_rate": (FALSE_POSITIVE, "no unfavourable label in this group"),
    "precision": (PRECISION, "no favourable decision in this group"),
}


def rates_by_group(
    models: Iterable[tuple[str, str, Contender]], columns: Columns, policy: Policy
) -> Iterator[Row]:
    """Yield each model's main rates by group. Others are omitted to keep the stored table small.

    Each model is a subject, a setting and its results. All are on the same applicants.
    """
    known: dict[tuple[bytes, bool], list[Row]] = {}
    for subject, setting, contender in models:
        key = contender.decided, contender.decision is contender.applicants.deployed
        if key not in known:
            known[key] = list(_of_model(contender, columns, policy))
        yield from (figure | {"subject": subject, "setting": setting} for figure in known[key])


def _of_model(contender: Contender, columns: Columns, policy: Policy) -> Iterator[Row]:
    rows, decision = contender.applicants.rows, contender.decision
    for attribute, grouping in contender.applicants.groupings.items():
        cells = grouping.counts(decision, rows.label, rows.weight)
        for figure in _figures(replace(cells, attribute=attribute), columns, policy):
            if figure["metric"] in ERROR_RATES and not rows.labelled_weight.any():
                figure["note"] = "needs everyone's outcome, which is not known"
            yield figure
        for metric, is_swapped in _swapped(contender).items():
            cells = replace(
                grouping.counts(is_swapped, rows.label, rows.weight), attribute=attribute
            )
            yield from _rates(cells, metric, *_RATES["favourable_rate"], policy)


def _swapped(contender: Contender) -> dict[str, np.ndarray]:
    """Who gains and who loses, which is all that is known for certain without everyone's label."""
    new, old = contender.decision, contender.applicants.deployed
    if old is None or new is old or contender.applicants.rows.labelled_weight.any():
        return {}
    return {"swapped_in_rate": new & ~old, "swapped_out_rate": old & ~new}


def _rates(
    cells: GroupCounts, metric: str, outcome: Outcome, absent: str, policy: Policy
) -> Iterator[Row]:
    share = cells.share(outcome)
    rates = figures(cells, metric, rate_interval(share, policy.level), share.rows.round(), absent)
    return _without_noise(rates, share, policy)


def _figures(cells: GroupCounts, columns: Columns, policy: Policy) -> Iterator[Row]:
    for metric, (outcome, absent) in _RATES.items():
        yield from _rates(cells, metric, outcome, absent, policy)
    share = cells.share(DECISION)
    ratios = against_reference(
        cells,
        "impact_ratio",
        lambda reference: ratio_interval(share, share[reference], policy.level),
        reference_of(cells, share, columns, policy.min_group_size),
        share.rows.round(),
        np.where(share.total > 0, "the reference group's rate is 0", _RATES["favourable_rate"][1]),
    )
    yield from _without_noise(ratios, share, policy)


def _without_noise(rows: Iterable[Row], share: Proportion, policy: Policy) -> Iterator[Row]:
    """Withhold the figures of estimated groups whose effective size is below the minimum."""
    withheld: Row = dict.fromkeys(("value", "low", "high"), np.nan)
    withheld["note"] = f"too small to assess: {too_few(policy, is_estimated=True)}"
    is_noise = share.is_estimated & (share.support < policy.min_group_size)
    return (row | withheld if hide else row for row, hide in zip(rows, is_noise, strict=True))
