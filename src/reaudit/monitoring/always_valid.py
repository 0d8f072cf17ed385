"""The test over all months: the rows of findings.csv whose window is `all`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from reaudit.base.premises import LEFT_OUT
from reaudit.base.tables import Row
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.disparity.figures import too_few
from reaudit.disparity.findings import ALL_MONTHS, against, finding_of, finding_row
from reaudit.disparity.premises.left_out import bounds
from reaudit.disparity.rule import Comparison, comparisons
from reaudit.monitoring.timeline import Period, span_name
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.betting import allowances, log_capital, log_factors
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import Limit

Positions = Mapping[tuple[str, ...], int]
"""A month's position in the timeline, by `Finding.key`."""


@dataclass(frozen=True)
class Series:
    """One comparison, month by month."""

    whole: Comparison
    months: list[GroupCounts]
    pairs: np.ndarray
    """[2, pair]: each group, and a rival of it."""

    def sides(self, group: list[Proportion], rival: list[Proportion]) -> list[Proportion]:
        stacked = Proportion.stack(group), Proportion.stack(rival)
        return [share[:, side] for share, side in zip(stacked, self.pairs, strict=True)]

    def since(self, start: int) -> Comparison:
        cells = sum(self.months[start + 1 :], self.months[start])
        return replace(self.whole, cells=cells, share=cells.share(self.whole.outcome))


def lasting_findings(
    months: Mapping[int, Period],
    columns: Columns,
    policy: Policy,
    *,
    opened: Positions,
    closed: Positions,
) -> list[Row]:
    """`months` are by their position, and hold different people under one rule.

    Evidence of a breach counts from after the finding was last closed. Evidence that clears an open
    finding counts from after it opened. All pairs of groups share one allowance a month, so the
    level holds over all of them together.
    """
    periods, positions = list(months.values()), np.array(list(months))
    family = [
        s for stage in ("", *columns.funnel) for s in _series(periods, stage, columns, policy)
    ]
    shares = [[cells.share(s.whole.outcome) for cells in s.months] for s in family]
    sides = [series.sides(share, share) for series, share in zip(family, shares, strict=True)]
    bets = [(group.total > 0) & (rival.total > 0) for group, rival in sides]
    allowance = allowances(positions) / np.maximum(sum(bet.sum(axis=1) for bet in bets), 1)
    threshold, rows = -np.log(1 - policy.level), []
    for series, (group, rival), bet in zip(family, sides, bets, strict=True):
        whole = series.whole
        capital = log_capital(
            log_factors(group, rival, whole.breach_limit), allowance[:, None] * bet
        )
        for index in np.unique(series.pairs[0]).tolist():
            key = finding_of(finding_row(whole, index, columns, policy)).key
            start = int(np.searchsorted(positions, closed.get(key, -1), side="right"))
            own = np.flatnonzero(series.pairs[0] == index)
            if not bet[start:, own].any():
                continue
            evidence = logsumexp(capital[start:, own], axis=0)
            pair, status = own[np.argmax(evidence)], "inconclusive"
            # A ratio can be within the limit and still be a gap, where any gap is a breach.
            is_gap = whole.breach_limit != whole.limit and evidence.max() >= threshold
            if key in opened and not is_gap:
                after = int(np.searchsorted(positions, opened[key], side="right"))
                if _clearing(series, own, after, policy) >= threshold + np.log(len(opened)):
                    status, start = "cleared", after
            if status != "cleared" and evidence.max() >= threshold:
                status = "breach"
                pooled = against(series.since(start), index, series.pairs[1, pair])
                if not whole.breach_limit.is_crossed_by(pooled["value"]):
                    # The fall came late, and the months before it would mask it.
                    start += int(np.argmax(capital[start:, pair]))
            row = _figures(series.since(start), index, series.pairs[1, pair], columns, policy)
            if status == "inconclusive" and index == whole.reference:
                continue
            rows.append(
                row
                | {
                    "status": row["status"] if "note" in row else status,
                    "period": span_name([period.name for period in periods[start:]]),
                    "p_breach": np.exp(-max(evidence.max(), 0)),
                    "real_gap": status == "breach" and "note" not in row,
                }
            )
    return rows


def _series(
    periods: list[Period], stage: str, columns: Columns, policy: Policy
) -> Iterator[Series]:
    months = [period.of_stage(stage) for period in periods]
    whole = Counts.added(part for month in months for part in month.only(months[-1].overall))
    parts = [{(part.attribute, part.stratum): part for part in month} for month in months]
    for comparison in comparisons(whole, columns, policy, stage):
        cells, reference = comparison.cells, comparison.reference
        if reference is None:
            continue
        nobody = replace(cells, sums=0 * cells.sums, ungrouped=0 * cells.ungrouped)
        monthly = [
            nobody
            if month.why_unknown(comparison.outcome)
            else part.get((cells.attribute, cells.stratum), nobody).over(cells.groups)
            for month, part in zip(months, parts, strict=True)
        ]
        rivals = [reference] if comparison.reference_is_named else comparison.largest
        pairs = [(g, rival) for g in range(len(cells.groups)) for rival in rivals if g != rival]
        if pairs:
            yield Series(comparison, monthly, np.array(pairs).T)


def _clearing(series: Series, own: np.ndarray, start: int, policy: Policy) -> float:
    """The log evidence that a group is within the limit, against its hardest rival."""
    whole, months = series.whole, series.months[start:]
    if not months:
        return -np.inf
    if policy.tests(LEFT_OUT):
        worst, best = map(list, zip(*(bounds(cells, whole) for cells in months), strict=True))
    else:
        worst = best = [cells.share(whole.outcome) for cells in months]
    group, rival = (side[:, own] for side in series.sides(worst, best))
    factors = log_factors(group, rival, Limit(whole.limit.ratio, -whole.limit.sign))
    capital = log_capital(factors, allowances(np.arange(len(months)))[:, None])
    return float(logsumexp(capital, axis=0).min())


def _figures(pooled: Comparison, index: int, rival: int, columns: Columns, policy: Policy) -> Row:
    row = finding_row(pooled, index, columns, policy) | against(pooled, index, rival)
    if pooled.share.support[[index, rival]].min() < policy.min_group_size:
        few = too_few(policy, is_estimated=pooled.cells.is_estimated)
        row["note"] = f"the group or its reference has {few} so far"
    return row | {"window": ALL_MONTHS}
