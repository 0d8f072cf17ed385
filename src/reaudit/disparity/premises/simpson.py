"""Simpson's paradox, either way: a gap that the total hides, or one that only it shows."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reaudit.base.premises import STRATA
from reaudit.disparity.premises.case import Case, Failure
from reaudit.disparity.strata import mantel_haenszel, matched_rows, shares_within
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import breach_p, judged_ratio


def within_strata(case: Case) -> Iterator[Failure]:
    comparison = case.comparison
    cells = comparison.cells
    if cells.stratum or comparison.metric.is_error_rate:
        return
    for column in case.columns.strata:
        strata = comparison.counts.strata(cells.attribute, column)
        if not strata:
            continue
        within = shares_within(strata, cells.groups, comparison.outcome)
        counted = sum(part.share_of_everyone(comparison.outcome).rows for part in strata)
        if counted < cells.share_of_everyone(comparison.outcome).rows:
            # Some pooled months were counted before the column was named.
            continue
        names = [part.stratum for part in strata]
        yield from _hidden_gaps(case, column, names, within)
        yield from _vanishing_gaps(case, column, within)


def _hidden_gaps(
    case: Case, column: str, names: list[str], within: Proportion
) -> Iterator[Failure]:
    """Each passing group against the first rival that it is behind, over all strata or in one."""
    comparison, limit, policy = case.comparison, case.comparison.limit, case.policy
    large, waiting = within.support >= policy.min_group_size, case.passing
    # Adjusted limits as (worst, best) for the group.
    sides = slice(None, None, limit.sign)
    for rival in dict.fromkeys([case.reference, *comparison.largest]):
        value, *usual = mantel_haenszel(within, rival, level=policy.level)
        worst, _ = usual[sides]
        _, best = list(mantel_haenszel(within, rival, level=1 - 2 * case.level)[1:])[sides]
        matched, others = matched_rows(within, rival, comparison.share), within[:, [rival]]
        is_pair = large & large[:, [rival]]
        is_breach = is_pair & (breach_p(within, others, limit) * len(names) < case.level)
        is_breach &= not policy.within_strata
        is_past = is_pair & limit.is_crossed_by(judged_ratio(within, others, limit))
        for index in [index for index in waiting if index != rival and comparison.large[rival]]:
            is_own = rival == case.reference and case.status(index) == "cleared"
            is_doubtful = matched[index] >= policy.min_group_size and (
                (limit.parity.is_crossed_by(best[index]) and limit.is_crossed_by(worst[index]))
                or (is_own and limit.is_crossed_by(value[index]))
            )
            if not (is_doubtful or is_breach[:, index].any()):
                continue
            waiting.remove(index)
            is_real = limit.parity.is_crossed_by(best[index]) and limit.is_crossed_by(value[index])
            is_sure = is_real or is_breach[:, index].any()
            failure = partial(
                Failure,
                STRATA,
                [index],
                rival,
                out_of=comparison.share.rows[index],
                note=f"it is behind within {column}",
                status="warning" if is_sure else "inconclusive",
            )
            if is_doubtful:
                estimate = (value[index], usual[0][index], usual[1][index])
                yield failure(estimate, matched[index], stratum=column)
            for at in np.flatnonzero((is_past if is_doubtful else is_breach)[:, index]):
                estimate = case.estimate(within[at, index], within[at, rival])
                yield failure(estimate, within.rows[at, index], stratum=names[at])


def _vanishing_gaps(case: Case, column: str, within: Proportion) -> Iterator[Failure]:
    comparison, limit = case.comparison, case.comparison.limit
    for index, row in case.rows.items():
        if row["status"] not in ("breach", "warning"):
            continue
        rival = comparison.cells.groups.index(row["reference"])
        value, low, high = (
            s[index] for s in mantel_haenszel(within, rival, level=case.policy.level)
        )
        worst, matched = (
            low if limit.sign > 0 else high,
            matched_rows(within, rival, comparison.share)[index],
        )
        is_better = limit.sign * (worst - row["value"]) > 0 and not limit.is_crossed_by(value)
        if is_better and matched >= case.policy.min_group_size:
            note = f"the gap is smaller within {column}"
            estimate = (value, low, high)
            yield Failure(STRATA, [index], rival, estimate, matched, row["n"], note, "", column)
