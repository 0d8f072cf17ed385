"""A pass must survive the worst case for people with a blank, since blanks are seldom at random."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reaudit.base.premises import LEFT_OUT
from reaudit.disparity.attributes import JOINT, attributes_of, group_key
from reaudit.disparity.counts import GroupCounts
from reaudit.disparity.premises.case import Case, Failure
from reaudit.disparity.rule import Comparison
from reaudit.settings.columns import Columns
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import cleared_p, judged_ratio

NOTABLE = 0.05
"""From this share of rows, blanks are told of even where they overturn nothing."""


def left_out(case: Case) -> Iterator[Failure]:
    comparison, limit, share = case.comparison, case.comparison.limit, case.comparison.share
    cells = comparison.cells
    *in_groups, ungrouped = cells.blank_rows(comparison.outcome)
    blank = sum(in_groups) + ungrouped
    everyone = share.rows.sum() + blank
    if not blank:
        return
    lacking = [cells.attribute.replace(JOINT, " or ")] if ungrouped else []
    lacking += [
        comparison.subject if name == case.columns.subject else name
        for name in comparison.outcome.conditions
        if cells.unknown_rows(name).any()
    ]
    failure = partial(Failure, LEFT_OUT, n=blank, out_of=everyone, blank=" or ".join(lacking))
    if blank > NOTABLE * everyone and not cells.stratum:
        nothing = (np.nan, np.nan, np.nan)
        yield failure([], case.reference, nothing, note="many are left out", status="")
    worst, best = bounds(cells, comparison, _possible_members(comparison, case.columns))
    for index in range(len(cells.groups)):
        rivals, row = comparison.rivals(index), case.rows.get(index, {})
        if not rivals or case.status(index) in ("breach", "warning"):
            continue
        ratios = judged_ratio(worst[index], best[rivals], limit)
        if not comparison.large[index]:
            would_be_large = share.support[index] + in_groups[index] >= case.policy.min_group_size
            is_kept_small = would_be_large and in_groups[index] > NOTABLE * share.rows[index]
            fails = limit.is_crossed_by(ratios) & is_kept_small
        elif "cleared_level" not in row:
            # The reference, which has no test of its own.
            fails = case.is_behind(worst[index], share[rivals])
            fails &= ~case.is_behind(share[index], share[rivals])
        elif row["status"] == "cleared":
            fails = cleared_p(worst[index], best[rivals], limit) >= row["cleared_level"]
        else:
            fails = limit.is_crossed_by(ratios) & (blank > NOTABLE * everyone)
        if fails.any():
            at = int(np.argmin(np.where(fails, limit.sign * ratios, np.inf)))
            note = "people with no known group or outcome could overturn it"
            yield failure([index], rivals[at], (float(ratios[at]), np.nan, np.nan), note=note)


def bounds(
    cells: GroupCounts, comparison: Comparison, others: np.ndarray | None = None
) -> list[Proportion]:
    """Each group's rate at its worst and at its best, whatever the blanks stand for (Manski)."""
    lowest = cells.lowest_share(comparison.outcome, others)
    highest = cells.lowest_share(comparison.outcome.opposite, others).opposite
    return [lowest, highest][:: comparison.limit.sign]


def _possible_members(comparison: Comparison, columns: Columns) -> np.ndarray | None:
    """For each group of an intersection, the ungrouped people whom no known part rules out."""
    cells, parts = comparison.cells, attributes_of(columns)[comparison.cells.attribute]
    names = [group.split(JOINT) for group in cells.groups]
    singles = [p for p in comparison.counts if p.attribute in parts and p.stratum == cells.stratum]
    if cells.is_estimated:
        return None
    if len(parts) < 2 or not singles or any(len(name) != len(parts) for name in names):
        return None
    possible = []
    for single in singles:
        position = {group_key(group): index for index, group in enumerate(single.groups)}
        own = [position[group_key(name[parts.index(single.attribute)])] for name in names]
        unplaced = single.sums.copy()
        np.subtract.at(unplaced, own, cells.sums)
        possible.append(np.maximum(single.ungrouped + unplaced[own], 0))
    return np.asarray(np.min(possible, axis=0))
