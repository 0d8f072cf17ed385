"""Gaps that no comparison of one large group with the reference would show."""

from collections.abc import Iterator

import numpy as np

from reaudit.base.premises import REFERENCE, SMALL_GROUPS, TOLD_APART
from reaudit.disparity.premises.case import FALSE_FAILURE, Case, Failure
from reaudit.stats.ratio_tests import breach_p, cleared_p, gap_p

UNSHOWN = "the reference itself may be past the limit against another group"
_WARNING_SHARE = 0.1
"""Of the premise's level, so that the policy's rate of false warnings hardly grows."""
_SOLID = 50
"""With fewer people, a group can look far ahead by luck alone."""


def small_groups(case: Case) -> Iterator[Failure]:
    """All of them together, and then those that are each behind, lest better ones mask them."""
    comparison, share, reference = case.comparison, case.comparison.share, case.reference
    small = ~comparison.large & (share.total > 0)
    if small.sum() < 2 or not comparison.large[reference]:
        return
    p = gap_p(share, share[reference], comparison.limit.sign, small)
    for kept in (small, p * small.sum() < FALSE_FAILURE):
        together = comparison.cells.only(kept).share_of_groups(comparison.outcome)
        if together.support >= case.policy.min_group_size and case.is_behind(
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


def told_apart(case: Case) -> Iterator[Failure]:
    """Were its people known, such a group would be judged, so silence about it is no pass."""
    comparison, share = case.comparison, case.comparison.share
    for index in np.flatnonzero(~comparison.large & (share.rows >= case.policy.min_group_size)):
        if share.is_estimated[index] and index in case.rows:
            nothing, note = (np.nan, np.nan, np.nan), "the estimate of who is in it is too weak"
            worth, people = int(share.support[index]), share.rows[index]
            yield Failure(TOLD_APART, [int(index)], case.reference, nothing, worth, people, note)


def behind_another(case: Case) -> Iterator[Failure]:
    """The four-fifths rule compares with the best-off group, which a named reference may not be.

    The reference must be shown to be within the limit, like anyone. Only a small group, whose high
    rate may be luck, must be ahead beyond doubt to count against it.
    """
    comparison, share, reference = case.comparison, case.comparison.share, case.reference
    if not comparison.reference_is_named:
        return
    others = comparison.large & (comparison.limit.sign * (share.rate - share.rate[reference]) > 0)
    for index in case.passing:
        behind = others & case.is_behind(share[index], share)
        is_sure, doubts = behind.any(), behind
        if not is_sure and index == reference:
            is_solid = share.support >= min(_SOLID, share.support[index])
            is_passed = [case.status(other) == "cleared" for other in range(len(others))]
            unshown = cleared_p(share[index], share, comparison.limit) >= 1 - case.policy.level
            doubts = others & is_solid & is_passed & unshown
        if doubts.any():
            rival = case.worst_of(share[index], share, doubts)
            estimate = case.estimate(share[index], share[rival])
            p = breach_p(share[index], share[rival], comparison.limit.parity)
            warns = p < case.level * _WARNING_SHARE and comparison.limit.is_crossed_by(estimate[0])
            yield Failure(
                REFERENCE,
                [index],
                rival,
                estimate,
                share.rows[index],
                share.rows[rival],
                note="it is behind a group that is not the named reference" if is_sure else UNSHOWN,
                status="warning" if warns else "inconclusive",
            )
