"""Gaps that no comparison of one large group with the reference would show."""

from collections.abc import Iterator

import numpy as np

from reaudit.base.premises import REFERENCE, SMALL_GROUPS, TOLD_APART
from reaudit.disparity.premises.case import (
    FALSE_FAILURE,
    NO_ESTIMATE,
    WARNING_SHARE,
    Case,
    Failure,
    worst_among,
)

UNSHOWN = "the reference itself may be past the limit against another group"
_SOLID = 50
"""The size below which a group can appear far ahead by chance alone."""


def small_groups(case: Case) -> Iterator[Failure]:
    """Check whether groups too small to assess are disadvantaged when combined.

    First all are combined, and then only those that are each behind, so that better-off groups
    cannot mask them.
    """
    comparison, evidence, reference = case.comparison, case.comparison.evidence, case.reference
    small = ~comparison.large & (evidence.sizes.total > 0)
    if small.sum() < 2 or not comparison.large[reference]:
        return
    p = evidence.contrast(comparison.everyone, reference).p_behind()
    for kept in filter(np.any, (small, small & (p * small.sum() < FALSE_FAILURE))):
        together = evidence.together(kept, reference)
        if together.support >= case.policy.min_group_size and case.is_behind(together):
            groups = list(map(int, np.flatnonzero(kept)))
            note = f"{len(groups)} groups that are too small to assess are behind together"
            sizes = int(together.rows), evidence.sizes.rows.sum()
            yield Failure(SMALL_GROUPS, groups, reference, case.estimate(together), *sizes, note)
            return


def told_apart(case: Case) -> Iterator[Failure]:
    """Check for estimated groups that have enough people, but too small an effective size.

    Such a group would be judged if membership were recorded, so leaving it out is not a pass.
    """
    comparison, sizes = case.comparison, case.comparison.evidence.sizes
    for index in np.flatnonzero(~comparison.large & (sizes.rows >= case.policy.min_group_size)):
        if index in case.findings:
            worth, people = int(sizes.support[index]), sizes.rows[index]
            note = "the estimate of who is in it is too weak"
            yield Failure(
                TOLD_APART, [int(index)], case.reference, NO_ESTIMATE, worth, people, note
            )


def behind_another(case: Case) -> Iterator[Failure]:
    """Check whether a passing group, or the reference, is behind some other group.

    The four-fifths rule compares with the best-off group, which may not be the reference. The
    reference must be shown to be within the limit, like any group. Only a small group, whose lead
    may be due to chance, must be significantly ahead to count against it. In a like-for-like
    comparison the reference can itself be in breach, because unequal treatment does not depend on
    which group was named.
    """
    comparison, evidence, reference = case.comparison, case.comparison.evidence, case.reference
    everyone, sizes = comparison.everyone, evidence.sizes
    others = comparison.large & evidence.contrast(reference, everyone).is_past(
        comparison.measure.parity
    )
    for index in case.passing if others.any() else []:
        if index != reference and not comparison.reference_is_named:
            continue
        contrasts = evidence.contrast(index, everyone)
        behind = others & case.is_behind(contrasts)
        if index == reference and comparison.measure.any_gap_breaches:
            behind = others & (contrasts.p_worse(contrasts.PARITY) < case.level)
        is_sure, doubts = behind.any(), behind
        if not is_sure and index == reference:
            is_solid = sizes.support >= min(_SOLID, sizes.support[index])
            is_passed = [case.status(other) == "cleared" for other in everyone]
            doubts = others & is_solid & is_passed & (contrasts.p_within() >= 1 - case.policy.level)
        if not doubts.any():
            continue
        contrast, status = contrasts[rival := worst_among(contrasts, doubts)], "inconclusive"
        is_certain = contrast.p_worse(contrast.PARITY) < case.level * WARNING_SHARE
        limit = contrast.breach_limit if index == reference else contrast.limit
        if is_certain and contrast.is_past(limit):
            can_breach = index == reference and comparison.measure.is_like_for_like
            status = "breach" if can_breach and contrast.p_worse(limit) < case.level else "warning"
        yield Failure(
            REFERENCE,
            [index],
            rival,
            case.estimate(contrast),
            sizes.rows[index],
            sizes.rows[rival],
            note="it is behind a group that is not the named reference" if is_sure else UNSHOWN,
            status=status,
        )
