"""Gaps that no comparison of one large group with the reference would show."""

from collections.abc import Iterator

import numpy as np

from reaudit.base.premises import REFERENCE, SMALL_GROUPS
from reaudit.disparity.premises.case import FALSE_FAILURE, Case, Failure
from reaudit.stats.ratio_tests import gap_p


def small_groups(case: Case) -> Iterator[Failure]:
    """All of them together, and then those that are each behind, lest better ones mask them."""
    comparison, share, reference = case.comparison, case.comparison.share, case.comparison.reference
    small = ~comparison.large & (share.total > 0)
    if reference is None or small.sum() < 2 or not comparison.large[reference]:
        return
    p = gap_p(share, share[reference], comparison.limit.sign, small)
    for kept in (small, p * small.sum() < FALSE_FAILURE):
        together = comparison.cells.only(kept).share_of_groups(comparison.outcome)
        if together.rows >= case.policy.min_group_size and case.is_behind(
            together, share[reference]
        ):
            groups = list(map(int, np.flatnonzero(kept)))
            note = f"{len(groups)} groups that are too small to assess are behind together"
            estimate = case.estimate(together, share[reference])
            yield Failure(
                SMALL_GROUPS,
                groups,
                reference,
                estimate,
                int(together.rows),
                share.rows.sum(),
                note,
            )
            return


def behind_another(case: Case) -> Iterator[Failure]:
    """The four-fifths rule compares with the best-off group, which a named reference may not be."""
    comparison, share = case.comparison, case.comparison.share
    if not comparison.reference_is_named:
        return
    others = comparison.large & (np.arange(len(comparison.large)) != comparison.reference)
    for index in case.passing:
        behind = others & case.is_behind(share[index], share)
        if behind.any():
            rival = case.worst_of(share[index], share, behind)
            estimate = case.estimate(share[index], share[rival])
            is_past = comparison.limit.is_crossed_by(estimate[0])
            yield Failure(
                REFERENCE,
                [index],
                rival,
                estimate,
                share.rows[index],
                share.rows[rival],
                note="it is behind a group that is not the named reference",
                status="warning" if is_past else "inconclusive",
            )
