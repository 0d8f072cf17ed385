"""The sequential test over all months: the findings whose window is `all`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from reaudit.base.premises import LEFT_OUT
from reaudit.disparity.comparisons import Comparison, is_judged
from reaudit.disparity.evidence.period import Period, span_name
from reaudit.disparity.evidence.rates import MATERIAL
from reaudit.disparity.figures import too_few
from reaudit.disparity.findings import ALL_MONTHS, Finding, Key
from reaudit.disparity.measures import measures_of
from reaudit.monitoring.series import Series, series_of
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.betting import allowances, log_capital
from reaudit.stats.contrasts import Contrast, Ratio

Positions = Mapping[Key, int]
"""A month's position in the timeline, by a finding's key."""


@dataclass(frozen=True)
class Bets:
    """One comparison's monthly contrasts, for the sequential test."""

    series: Series
    whole: Comparison
    pairs: np.ndarray
    """The indices [2, pair] of each group and one of its rivals."""
    contrasts: Contrast
    """The contrasts, indexed [month, pair]."""


def sequential_findings(
    months: Mapping[int, Period],
    columns: Columns,
    policy: Policy,
    *,
    opened: Positions,
    closed: Positions,
) -> list[Finding]:
    """Run the sequential test on `months`, which must hold different people under one rule.

    `months` is keyed by position in the timeline. Evidence of a breach counts from after the
    finding was last closed. Evidence that clears an open finding counts from after it opened. All
    pairs of groups, on every measure, share one allowance a month, which controls the family-wise
    error rate.
    """
    periods, positions = list(months.values()), np.array(list(months))
    family = list(_bets(periods, columns, policy))
    placed = sum(bets.contrasts.has_sides.sum(axis=1) for bets in family)
    allowance = allowances(positions) / np.maximum(placed, 1)
    threshold, findings = -np.log(1 - policy.level), []
    for bets in family:
        whole, is_bet = bets.whole, bets.contrasts.has_sides
        capital = log_capital(
            bets.contrasts.log_factors(to_clear=False), allowance[:, None] * is_bet
        )
        for index in np.unique(bets.pairs[0]).tolist():
            key = Finding.of(whole, index).key
            start = int(np.searchsorted(positions, closed.get(key, -1), side="right"))
            own = np.flatnonzero(bets.pairs[0] == index)
            if not is_bet[start:, own].any():
                continue
            evidence = logsumexp(capital[start:, own], axis=0)
            pair, status = own[np.argmax(evidence)], "inconclusive"
            rival, has_alarm = bets.pairs[1, pair], evidence.max() >= threshold
            # A figure can be within the limit and still be a gap, where any gap is a breach.
            if key in opened and not (has_alarm and whole.measure.any_gap_breaches):
                after = int(np.searchsorted(positions, opened[key], side="right"))
                capitals = _clearing(bets, own, after, policy)
                if logsumexp(capitals) >= threshold + np.log(len(opened)):
                    status, start = "cleared", after
                    if (pooled := bets.series.over(start).contrast(index, rival)).is_past(
                        pooled.limit
                    ):
                        start += int(np.argmax(capitals))
            if status != "cleared" and has_alarm:
                status, pooled = "breach", bets.series.over(start).contrast(index, rival)
                if not pooled.is_past(pooled.breach_limit):
                    # The fall came late, and the months before it would mask it.
                    start += int(np.argmax(capital[start:, pair]))
            if status == "inconclusive" and index == whole.reference:
                continue
            start += bets.series.is_measured[start:].index(True) if status != "cleared" else 0
            # A month without both groups gave no evidence, so the period does not extend to it.
            compared = start + np.flatnonzero(is_bet[start:, pair])
            start, end = (
                (int(compared[0]), int(compared[-1]) + 1) if len(compared) else (start, None)
            )
            pooled_months = replace(whole, evidence=bets.series.over(start, end))
            finding = _figures(pooled_months, index, rival, policy)
            finding = _within_months(finding, bets.contrasts[compared, pair])
            findings.append(
                replace(
                    finding,
                    status=finding.status if finding.note else status,
                    period=span_name([period.name for period in periods[start:end]]),
                    p_breach=float(np.exp(-max(evidence.max(), 0))),
                    real_gap=status == "breach" and not finding.note,
                )
            )
    return findings


def _bets(periods: list[Period], columns: Columns, policy: Policy) -> Iterator[Bets]:
    for measure in measures_of(columns, policy):
        for series in series_of(periods, measure, columns, with_strata=policy.within_strata):
            is_new = sum(series.is_measured) < 2 and policy.always_valid != "only"
            if is_new or not is_judged(series.months[0].stratum, columns, policy):
                continue
            whole = Comparison.of(series.over(), columns, policy)
            if whole.reference is None:
                continue
            rivals = [whole.reference] if whole.reference_is_named else whole.largest
            pairs = np.array(
                [(g, rival) for g in whole.everyone for rival in rivals if g != rival]
            ).T
            if pairs.size:
                contrasts = Contrast.stack([month.contrast(*pairs) for month in series.months])
                yield Bets(series, whole, pairs, contrasts)


def _clearing(bets: Bets, own: np.ndarray, start: int, policy: Policy) -> np.ndarray:
    """The log evidence, by starting month, that a group is cleared against its hardest rival."""
    if not (months := bets.series.months[start:]):
        return np.array([-np.inf])
    contrasts = bets.contrasts[start:, own]
    if policy.tests(LEFT_OUT):
        contrasts = Contrast.stack([month.at_worst(*bets.pairs[:, own]) for month in months])
    factors = contrasts.log_factors(to_clear=True)
    capital = log_capital(factors, allowances(np.arange(len(months)))[:, None])
    return np.asarray(capital[:, logsumexp(capital, axis=0).argmin()])


def _figures(pooled: Comparison, index: int, rival: int, policy: Policy) -> Finding:
    evidence = pooled.evidence
    contrast, note = evidence.contrast(index, rival), ""
    if contrast.support < policy.min_group_size:
        few = too_few(policy, is_estimated=evidence.is_estimated)
        note = f"the group or its reference has {few} so far"
    finding = Finding.of(pooled, index).against(evidence.groups[rival], contrast, pooled.measure)
    return replace(finding, window=ALL_MONTHS, note=note)


def _within_months(finding: Finding, months: Contrast) -> Finding:
    """Compare like months, if a shift in both the rates and the groups' sizes distorts the pool.

    The test itself always compares within months. The reference's rate is then the average of its
    monthly rates, weighted by the group's size in each month (indirect standardisation).
    """
    if not (isinstance(months, Ratio) and (size := months.group.total.sum()) > 0):
        return finding
    rate, expected = (
        float(r @ months.group.total / size) for r in (months.level, months.rival_level)
    )
    if not (expected > 0 and abs(rate / expected - finding.value) > MATERIAL):
        return finding
    short = float(months.people_short.sum())
    return replace(
        finding, rate=rate, reference_rate=expected, value=rate / expected, people_short=short
    )
