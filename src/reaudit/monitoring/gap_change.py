"""Amounts' gaps and unexplained gaps over the months: rows of history.csv and changes.csv."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reaudit.base import published
from reaudit.base.tables import Row
from reaudit.disparity.gap_findings import Gap, gaps_of
from reaudit.monitoring.change import MIN_TREND_MONTHS, POWER, compared_spans, fitted_line
from reaudit.monitoring.timeline import Timeline, span_name
from reaudit.settings.params import Params
from reaudit.stats.holm import holm

Gaps = dict[tuple[str, ...], Gap]
"""By their names."""


def gap_tables(timeline: Timeline, params: Params) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each gap is set against this month's reference, and left out of months that had another."""
    columns, policy, months = params.columns, params.policy, timeline.months
    if not (columns.amounts or columns.controls):
        return published.HISTORY.of(), published.CHANGES.of()

    @cache
    def over(start: int, end: int) -> Gaps:
        gaps = gaps_of([month.gap_sums[0] for month in months[start:end]], columns, policy)
        usable = [gap for gap in gaps if not gap.note and np.isfinite(gap.estimate.error)]
        return {tuple(g.names.values()): g for gap in usable for g in (gap.mirrored, gap)}

    last, history, tests = len(months), [], []
    latest = [gap for gap in gaps_of(months[-1].gap_sums, columns, policy) if not gap.note]
    keys = [tuple(gap.names.values()) for gap in latest]
    first = max(last - params.monitor.trend_months, 0)
    for length in sorted({1, *policy.windows}):
        for end in range(max(length, first + 1), last + 1):
            found = over(end - length, end) if timeline.can_pool(end - length, end) else {}
            for gap in (found[key] for key in keys if key in found):
                limits = gap.estimate.interval(policy.level)._asdict()
                when = {
                    "snapshot": months[end - 1].name,
                    "window": "" if length == 1 else str(length),
                }
                sizes = {"n": gap.rows[0], "reference_n": gap.rows[1]}
                history.append(
                    gap.names | when | sizes | {k: gap.shown(v, columns) for k, v in limits.items()}
                )

    def series(key: tuple[str, ...], spans: list[tuple[int, int]]) -> dict[tuple[int, int], Gap]:
        found = {span: over(*span).get(key) for span in spans}
        return {
            s: gap for s, gap in found.items() if gap and min(gap.rows) >= policy.min_group_size
        }

    names, start = (
        [month.name for month in months],
        max(first, last - len(timeline.under_this_rule)),
    )
    for key in keys:
        for against, *spans in compared_spans(timeline, policy, params.monitor):
            if len(pair := series(key, spans)) == 2:
                tests.append(_between(pair, names, params) | {"against": against})
        tests += _trend(series(key, [(m, m + 1) for m in range(start, last)]), names, params)
    return published.HISTORY.of(history), _decided(tests, policy.level)


def _between(pair: dict[tuple[int, int], Gap], names: list[str], params: Params) -> Row:
    (then, before), (now, after) = pair.items()
    return after.names | {
        "then": span_name(names[slice(*then)]),
        "now": span_name(names[slice(*now)]),
        "before": before.shown(before.estimate.value, params.columns),
        "after": after.shown(after.estimate.value, params.columns),
        "shift": after.estimate.value - before.estimate.value,
        "error": np.hypot(before.estimate.error, after.estimate.error),
        "n": min(before.rows[0], after.rows[0]),
    }


def _trend(gaps: dict[tuple[int, int], Gap], names: list[str], params: Params) -> Iterator[Row]:
    if len(gaps) < MIN_TREND_MONTHS:
        return
    x, gap = np.array([start for start, _ in gaps]), next(iter(gaps.values()))
    values, errors, _ = np.array([gap.estimate for gap in gaps.values()], float).T
    before, after, error = fitted_line(x, values, np.maximum(errors, 1e-9) ** 2)
    yield gap.names | {
        "against": "trend",
        "then": names[x[0]],
        "now": names[x[-1]],
        "before": gap.shown(before, params.columns),
        "after": gap.shown(after, params.columns),
        "shift": after - before,
        "error": error,
        "n": sum(gap.rows[0] for gap in gaps.values()),
    }


def _decided(tests: list[Row], level: float) -> pd.DataFrame:
    """`low` and `high` are of the change itself, in logs under `scale: log`. There is no factor."""
    if not tests:
        return published.CHANGES.of()
    table = pd.DataFrame(tests).astype({"shift": float, "error": float})
    p = 2 * ndtr(-np.abs(table["shift"] / table["error"].clip(lower=1e-9)).to_numpy())
    changed, corrected = holm(p, 1 - level)
    half = -ndtri(corrected / 2) * table["error"]
    return published.CHANGES.of(
        table.assign(
            low=table["shift"] - half,
            high=table["shift"] + half,
            p_value=p,
            changed=changed,
            smallest_detectable=half + ndtri(POWER) * table["error"],
        )
    )
