"""This month's findings, in the light of the months before."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from pydantic import BaseModel

from reaudit.disparity.counts import label_problem
from reaudit.disparity.findings import findings_table, judge
from reaudit.disparity.groups import group_figures
from reaudit.disparity.reliability import reliability
from reaudit.disparity.rule import comparisons
from reaudit.disparity.verdict import Verdict, gravest_first, verdict_of
from reaudit.monitoring.labels import label_caution, last_matured
from reaudit.monitoring.memory import (
    Definitions,
    Finding,
    Memory,
    OpenFinding,
    OpenFindings,
    can_be_cleared,
    replay,
)
from reaudit.monitoring.timeline import Period, Timeline
from reaudit.settings.params import Params


class Review(BaseModel):
    verdict: Verdict
    periods: dict[str, list[str]]
    """The snapshots in each window. The empty window is the audited snapshot alone."""
    compared: list[str]
    """Every comparable snapshot, ending with this one."""
    open_findings: list[OpenFinding]
    new_breaches: list[Finding]
    closed: list[Finding]
    """Open before this audit, and cleared by it."""
    lapsed: list[OpenFinding]
    """Never cleared, but no longer judged under these params."""
    label_problem: str
    label_caution: str
    matured: str | None
    """The latest earlier snapshot with usable labels, where this one has none."""
    notes: list[str]
    memory: Memory


@dataclass(frozen=True)
class Reviewed:
    review: Review
    tables: dict[str, pd.DataFrame]


def review_month(timeline: Timeline, definitions: Definitions, params: Params) -> Reviewed:
    columns, policy, month = params.columns, params.policy, timeline.months[-1]
    problem = label_problem(month.counts) if columns.label else ""
    # A window with nothing from this month would pass off earlier months' result as today's.
    periods = _periods(timeline, [] if problem and not columns.decision else policy.windows)
    before, lapsed = _carried(timeline, params)
    findings = pd.concat(
        [
            judge(period.counts, columns, policy, window=window, still_open=before)
            for window, period in periods.items()
        ],
        ignore_index=True,
    )
    findings = _with_absent_groups(findings, before)
    named = findings_in(findings)
    breached, cleared = (
        list(
            dict.fromkeys(f for f, s in zip(named, findings["status"], strict=True) if s == status)
        )
        for status in ("breach", "cleared")
    )
    cleared = [finding for finding in cleared if finding not in breached]
    memory = Memory(definitions=definitions, breached=breached, cleared=cleared)
    after = replay([(month.name, memory)], before)
    findings["open_since"] = [after[f.key].since if f.key in after else "" for f in named]

    awaits_labels = bool(problem) and set(policy.metrics) != {"impact_ratio"}
    matured = last_matured(timeline) if problem and columns.decision else None
    review = Review(
        verdict=verdict_of(gravest_first(findings, policy.floor), awaits_labels=awaits_labels),
        periods={window: period.snapshots for window, period in periods.items()},
        compared=[period.name for period in timeline.months],
        open_findings=list(after.values()),
        new_breaches=[finding for finding in breached if finding.key not in before],
        closed=[entry.finding for key, entry in before.items() if key not in after],
        lapsed=lapsed,
        label_problem=problem,
        label_caution=label_caution(timeline) if columns.label and not problem else "",
        matured=matured and matured.name,
        notes=timeline.notes,
        memory=memory,
    )
    tables = {"findings": findings, "reliability": _reliability(periods, params)}
    pooled = [_pooled_figures(timeline, p, w, params) for w, p in periods.items() if w]
    if pooled:
        tables["window_groups"] = pd.concat(pooled, ignore_index=True)
    if matured:
        tables["matured_groups"] = group_figures(matured.counts, columns, policy)
    return Reviewed(review, tables)


def findings_in(table: pd.DataFrame) -> list[Finding]:
    return [Finding(**row) for row in table[list(Finding.model_fields)].to_dict("records")]


def _periods(timeline: Timeline, windows: list[int]) -> dict[str, Period]:
    pooled = {"" if n == 1 else str(n): timeline.pooled(n) for n in sorted({1, *windows})}
    return {window: p for window, p in pooled.items() if p is not None and len(p.counts)}


def _carried(timeline: Timeline, params: Params) -> tuple[OpenFindings, list[OpenFinding]]:
    memories = dict(timeline.memories)
    earlier = replay(timeline.memories, {})
    carried = {
        key: entry
        for key, entry in earlier.items()
        if can_be_cleared(
            entry.finding, memories[entry.last_breach].definitions, params.columns, params.policy
        )
    }
    return carried, [entry for key, entry in earlier.items() if key not in carried]


def _with_absent_groups(findings: pd.DataFrame, still_open: OpenFindings) -> pd.DataFrame:
    """An open finding keeps its row in a month that does not judge its group."""
    present = {finding.key for finding in findings_in(findings[findings["window"] == ""])}
    note = "this snapshot has no comparison for the group"
    absent: list[dict[str, Any]] = [
        {**entry.finding.model_dump(), "status": "not_assessable", "note": note}
        for key, entry in still_open.items()
        if key not in present
    ]
    return pd.concat([findings, findings_table(absent)], ignore_index=True)


def _reliability(periods: dict[str, Period], params: Params) -> pd.DataFrame:
    tables = []
    for window, period in periods.items():
        family = list(comparisons(period.counts, params.columns, params.policy))
        if label_problem(period.counts):
            family = [c for c in family if c.metric == "impact_ratio" and params.columns.decision]
        draws = params.monitor.simulations
        tables.append(
            reliability(family, params.policy, window=window, draws=draws, seed=params.seed)
        )
    return pd.concat(tables, ignore_index=True).astype({"true_ratio": float, "value": float})


def _pooled_figures(
    timeline: Timeline, period: Period, window: str, params: Params
) -> pd.DataFrame:
    table = group_figures(period.counts, params.columns, params.policy).assign(window=window)
    months = timeline.months[-len(period.snapshots) :]
    usable = sum(not label_problem(month.counts) for month in months)
    if 0 < usable < len(months):
        favourable = table["metric"].str.match("favourable_rate|impact_ratio|adjusted|shortfall")
        of_labels = (table["subject"] == "label") | ~favourable
        table.loc[of_labels & (table["note"] == ""), "note"] = (
            f"labels of {usable} of {len(months)} snapshots"
        )
    return table
