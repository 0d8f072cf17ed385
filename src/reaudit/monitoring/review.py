"""Which findings are open, given this month's statuses and the months before."""

import pandas as pd
from pydantic import BaseModel

from reaudit.base.tables import Row
from reaudit.disparity.findings import Finding, findings_table
from reaudit.disparity.verdict import FINDING_KEY, Verdict, gravest_first, verdict_of
from reaudit.monitoring.labels import LabelDoubts, label_doubts, last_matured
from reaudit.monitoring.memory import (
    Definitions,
    Memory,
    OpenFinding,
    OpenFindings,
    can_be_cleared,
    replay,
)
from reaudit.monitoring.timeline import LeftOut, Period, Timeline
from reaudit.settings.params import Params


class Review(BaseModel):
    verdict: Verdict
    periods: dict[str, list[str]]
    """The snapshots in each window. The empty window is the audited snapshot alone."""
    compared: list[str]
    """Every comparable snapshot, ending with this one."""
    left_out: LeftOut
    open_findings: list[OpenFinding]
    new_breaches: list[Finding]
    closed: list[Finding]
    """Open before this audit, and cleared by it."""
    lapsed: list[OpenFinding]
    """Never cleared, but no longer judged under these params."""
    label_problem: str
    label_doubts: LabelDoubts | None
    matured: str | None
    """The latest earlier snapshot with usable labels, where this one has none."""
    memory: Memory


def carried_findings(timeline: Timeline, params: Params) -> OpenFindings:
    """Those that earlier months left open, and that these params still judge."""
    memories = dict(timeline.memories)
    return {
        key: entry
        for key, entry in replay(timeline.memories, {}).items()
        if can_be_cleared(
            entry.finding, memories[entry.last_breach].definitions, params.columns, params.policy
        )
    }


def review_findings(
    findings: pd.DataFrame,
    before: OpenFindings,
    timeline: Timeline,
    periods: dict[str, Period],
    params: Params,
) -> tuple[Review, pd.DataFrame]:
    """The review, and the findings with their `open_since`. `before` is `carried_findings`."""
    columns, month = params.columns, timeline.months[-1]
    findings = _with_absent_groups(findings, before)
    breached, cleared = (
        list(dict.fromkeys(findings_in(findings[findings["status"] == status])))
        for status in ("breach", "cleared")
    )
    memory = Memory(
        definitions=Definitions.of(columns, params.ingest),
        breached=breached,
        cleared=[finding for finding in cleared if finding not in breached],
    )
    after = replay([(month.name, memory)], before)
    since = [after[f.key].since if f.key in after else "" for f in findings_in(findings)]
    findings = findings.assign(open_since=pd.array(since, "str"))

    problem = month.counts.label_problem if columns.label else ""
    needs_labels = any(metric.needs_labels(columns.subject) for metric in params.policy.judged)
    matured = last_matured(timeline) if problem and columns.decision else None
    review = Review(
        verdict=verdict_of(gravest_first(findings), awaits_labels=bool(problem) and needs_labels),
        periods={window: period.snapshots for window, period in periods.items()},
        compared=[period.name for period in timeline.months],
        left_out=timeline.left_out,
        open_findings=list(after.values()),
        new_breaches=[finding for finding in breached if finding.key not in before],
        closed=[entry.finding for key, entry in before.items() if key not in after],
        lapsed=[e for key, e in replay(timeline.memories, {}).items() if key not in before],
        label_problem=problem,
        label_doubts=label_doubts(timeline) if columns.label and not problem else None,
        matured=matured and matured.name,
        memory=memory,
    )
    return review, findings


def findings_in(table: pd.DataFrame) -> list[Finding]:
    return [Finding(**row) for row in table[FINDING_KEY].to_dict("records")]


def _with_absent_groups(findings: pd.DataFrame, still_open: OpenFindings) -> pd.DataFrame:
    """An open finding keeps its row in a month that does not judge its group."""
    present = {finding.key for finding in findings_in(findings[findings["window"] == ""])}
    note = "this snapshot has no comparison for the group"
    absent: list[Row] = [
        {**entry.finding.model_dump(), "status": "not_assessable", "note": note}
        for key, entry in still_open.items()
        if key not in present
    ]
    return pd.concat([findings, findings_table(absent)], ignore_index=True)
