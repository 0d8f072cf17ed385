"""The rows of groups.csv that only estimated groups have: their sizes, and the effect of place."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reaudit.base.matching import group_key
from reaudit.base.outcomes import Outcome
from reaudit.base.tables import Row
from reaudit.disparity.attributes import named_reference, reference_of
from reaudit.disparity.counts import Counts
from reaudit.disparity.estimated import Estimated, Estimates
from reaudit.disparity.figures import against_reference, figures
from reaudit.disparity.held_rows import PERSON_CODE
from reaudit.disparity.outcome_rows import OutcomeRows, amount_rows, rate_rows
from reaudit.disparity.people import design_effect
from reaudit.settings.params import Params
from reaudit.stats.means import Mean
from reaudit.stats.proportions import (
    USELESS_ERROR,
    Estimate,
    Proportion,
    divide,
    ratio_interval,
    with_calibration,
)

ESTIMATED_SHARE, RESIDENT_SHARE = "estimated_share", "resident_share"
CALIBRATION_ERROR = "calibration_error"
EFFECTIVE_PEOPLE, WEIGHTED_RATIO = "effective_people", "weighted_impact_ratio"
WITHIN_PLACE_GAP, PLACE_GAP = "within_place_gap", "place_gap"
_UNDERSTATES = "weighted by probability, which understates a gap; no status rests on it"
_AREAS = "a gap between areas, which includes any effect of race"


def estimate_figures(
    rows: pd.DataFrame, estimates: Estimates, counts: Counts, params: Params
) -> Iterator[Row]:
    """`rows` holds every row's outcomes. Figures that concern no outcome have no subject."""
    columns = params.columns
    for attribute, estimated in estimates.items():
        found = [*_sizes(estimated, counts), *estimated.checks]
        for outcome in (*rate_rows(rows, columns), *amount_rows(rows, columns, params.ingest)):
            own = list[Row]()
            if outcome.subject == columns.subject:
                if counts.can_never_show(Outcome(columns.subject)):
                    continue
                own += _of_the_decision(outcome, estimated, counts, params)
            has_places = columns.protected[attribute].has_places and estimated.shows_place
            if has_places and not (outcome.amount and columns.count):
                persons = rows[PERSON_CODE].to_numpy() if PERSON_CODE in rows else None
                own += _place_figures(outcome, estimated, design_effect(persons), params)
            found += (row | {"subject": outcome.subject} for row in own)
        yield from (row | {"attribute": attribute} for row in found)


def _sizes(estimated: Estimated, counts: Counts) -> Iterator[Row]:
    chance, cells = estimated.people.chance, counts.overall[estimated.attribute]
    # Where counts.csv has the group, its rounding is kept, so that the page gives one number.
    counted = dict(zip(cells.groups, cells.sums[..., 0].sum(axis=(1, 2)), strict=True))
    totals, rows = chance @ estimated.weight.astype(chance.dtype), chance.sum(axis=1, dtype=float)
    for metric, values in {
        ESTIMATED_SHARE: divide(totals, totals.sum()).astype(float).round(4),
        RESIDENT_SHARE: estimated.residents,
        CALIBRATION_ERROR: estimated.errors,
    }.items():
        for group, value, n in zip(estimated.groups, values, rows.round(), strict=True):
            if metric == ESTIMATED_SHARE or not np.isnan(value):
                yield {"group": group, "metric": metric, "value": value, "n": counted.get(group, n)}


def _of_the_decision(
    outcome: OutcomeRows, estimated: Estimated, counts: Counts, params: Params
) -> Iterator[Row]:
    """Yield each group's effective size, and its probability-weighted impact ratio."""
    cells, policy = counts.overall[estimated.attribute], params.policy
    share = cells.share(Outcome(outcome.subject))
    own = [estimated.groups.index(group) for group in cells.groups]
    chance, weight = estimated.people.chance, estimated.weight.astype(np.float32)
    sides = np.array([outcome.values == 1, outcome.values == 0]) * weight
    totals, squares = sides @ chance.T, (sides * weight) @ np.square(chance).T
    mild = Proportion.of_sums(
        *np.stack([0 * totals, totals, squares], axis=-1, dtype=float)[:, own]
    )
    yield from figures(
        cells, EFFECTIVE_PEOPLE, Estimate(*[share.support.round()] * 3), share.rows, ""
    )
    for row in against_reference(
        cells,
        WEIGHTED_RATIO,
        lambda index: ratio_interval(mild, mild[index], policy.level),
        reference_of(cells, share, params.columns, policy.min_group_size),
        share.rows,
        "the reference group's rate is 0",
    ):
        yield row | {"note": row["note"] or _UNDERSTATES}


def _place_figures(
    outcome: OutcomeRows, estimated: Estimated, widening: float, params: Params
) -> Iterator[Row]:
    """Split each group's gap to the named reference, or to the largest group, in two.

    A rate's gap is a difference. On a log scale, an amount's is a share of the reference's mean.
    """
    if not (rows := np.flatnonzero(~np.isnan(outcome.values) & (estimated.weight > 0))).size:
        return
    unmixing, values, policy = estimated.unmixing(rows), outcome.values[rows], params.policy
    sizes = unmixing.people.chance.sum(axis=1, dtype=float)
    rival = reference_position(
        estimated.groups, sizes, named_reference(estimated.attribute, params.columns)
    )
    if rival is None or sizes[rival] < policy.min_group_size:
        return
    within, between = unmixing.split_gaps(values, rival)
    errors, scale = estimated.errors + estimated.errors[rival], 1.0
    if outcome.amount and outcome.amount.scale == "log":
        weights = (
            unmixing.weights()[rival]
            if unmixing.is_told_apart.any()
            else unmixing.weight * unmixing.people.chance[rival]
        )
        scale = float(divide(weights @ values, weights.sum()))
    # Whatever a wrong calibration takes from one part, it gives to the other.
    moved = errors * np.nan_to_num(within.value)
    parts = {
        WITHIN_PLACE_GAP: with_calibration(
            _limits(within, widening, 0, policy.level), errors, policy.level
        ),
        PLACE_GAP: _limits(between, widening, moved, policy.level),
    }
    is_area_only = not unmixing.is_told_apart.any()
    effective = sizes if is_area_only else np.fmin(divide(values.var(), within.error**2), sizes)
    effective = effective * (is_area_only | (errors < USELESS_ERROR))
    for index in np.flatnonzero(effective / widening >= policy.min_group_size):
        key = {"group": estimated.groups[index], "reference": estimated.groups[rival]}
        key |= {"n": round(sizes[index]), "note": _AREAS * is_area_only}
        for metric, estimate in parts.items():
            if index != rival and np.isfinite(estimate.value[index]) and scale > 0:
                limits = {name: own[index] / scale for name, own in estimate._asdict().items()}
                yield key | {"metric": metric} | limits


def _limits(gap: Mean, widening: float, more_error: np.ndarray | float, level: float) -> Estimate:
    return gap._replace(error=np.hypot(gap.error * widening**0.5, more_error)).interval(level)


def reference_position(groups: list[str], sizes: np.ndarray, named: str | None) -> int | None:
    """The position of the named reference, or else of the largest group."""
    keys = list(map(group_key, groups))
    if named is None:
        return int(sizes.argmax()) if len(sizes) else None
    return keys.index(group_key(named)) if group_key(named) in keys else None
