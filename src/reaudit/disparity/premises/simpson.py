"""Simpson's paradox, either way: a gap that the total hides, or one that only it shows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reaudit.base.premises import STRATA
from reaudit.disparity.evidence.base import Evidence, UntestableError
from reaudit.disparity.premises.case import FALSE_FAILURE, Case, Failure
from reaudit.stats.contrasts import Contrast

_MIN_ROWS = 10
"""A stratum too small to assess can still withhold a pass, if both sides have this many."""


def within_strata(case: Case) -> Iterator[Failure]:
    unmeasured = []
    for column in case.columns.strata:
        if (
            case.comparison.evidence.is_covered_by(strata := case.comparison.strata(column))
            and strata
        ):
            yield from _hidden_gaps(case, column, strata)
            yield from _vanishing_gaps(case, column, strata)
        else:
            unmeasured.append(column)
    if unmeasured:
        raise UntestableError(f"not every snapshot was measured within {unmeasured[0]}")


def _hidden_gaps(case: Case, column: str, strata: list[Evidence]) -> Iterator[Failure]:
    """Check whether a passing group is behind a rival, in one stratum or adjusted for all."""
    comparison, evidence, policy = case.comparison, case.comparison.evidence, case.policy
    everyone, waiting, level = comparison.everyone, case.passing, case.level / len(strata)
    doubting_level = level * (1 - policy.level) / FALSE_FAILURE
    # Confidence limits as (worst, best) for the group.
    sides = slice(None, None, comparison.measure.sign)
    for rival in dict.fromkeys([case.reference, *comparison.largest]):
        if not (waiting and comparison.large[rival]):
            continue
        (value, *usual), matched = evidence.across(strata, rival, policy.level)
        _, *strict = evidence.across(strata, rival, 1 - 2 * case.level)[0]
        whole = evidence.contrast(everyone, rival)
        is_worse = whole.is_past(whole.PARITY, strict[sides][1])
        is_past, may_be_past = (whole.is_past(whole.limit, v) for v in (value, usual[sides][0]))

        within = Contrast.stack([stratum.contrast(everyone, rival) for stratum in strata])
        is_past_in = (within.support >= policy.min_group_size) & within.is_past(within.limit)
        is_unjudged = is_past_in & (not policy.within_strata)
        is_behind_in = is_unjudged & (within.p_worse(within.PARITY) < doubting_level)
        is_breach_in = is_unjudged & (within.p_worse(within.limit) < level)
        is_small = (within.support >= _MIN_ROWS) & (within.support < policy.min_group_size)
        is_small &= within.is_past(within.limit)
        is_behind_in[is_small] = within[is_small].p_behind() < level
        is_past_in |= is_behind_in
        for index in [index for index in waiting if index != rival]:
            is_own = rival == case.reference and case.status(index) == "cleared"
            is_doubtful = matched[index] >= policy.min_group_size and (
                (is_worse[index] and may_be_past[index]) or (is_own and is_past[index])
            )
            if not (is_doubtful or is_behind_in[:, index].any()):
                continue
            waiting.remove(index)
            is_sure = (is_worse[index] and is_past[index]) or is_breach_in[:, index].any()
            failure = partial(
                Failure,
                STRATA,
                [index],
                rival,
                out_of=evidence.sizes.rows[index],
                note=f"it is behind within {column}",
                status="warning" if is_sure else "inconclusive",
            )
            if is_doubtful:
                estimate = (value[index], usual[0][index], usual[1][index])
                yield failure(estimate, matched[index], stratum=column)
            for at in np.flatnonzero((is_past_in if is_doubtful else is_behind_in)[:, index]):
                one = within[at, index]
                yield failure(case.estimate(one), int(one.rows), stratum=strata[at].stratum)


def _vanishing_gaps(case: Case, column: str, strata: list[Evidence]) -> Iterator[Failure]:
    evidence, sign = case.comparison.evidence, case.comparison.measure.sign
    for index, finding in list(case.findings.items()):
        if finding.status not in ("breach", "warning"):
            continue
        rival = evidence.groups.index(finding.reference)
        estimates, matched = evidence.across(strata, rival, case.policy.level)
        (value, low, high), whole = (s[index] for s in estimates), evidence.contrast(index, rival)
        is_better = sign * ((low if sign > 0 else high) - whole.value) > 0
        is_within = not whole.is_past(whole.limit, value)
        if is_better and is_within and matched[index] >= case.policy.min_group_size:
            note, sizes = f"the gap is smaller within {column}", (matched[index], finding.n)
            yield Failure(STRATA, [index], rival, (value, low, high), *sizes, note, "", column)
