"""Which findings are open, given this month's statuses and the months before."""

import pandas as pd
from pydantic import BaseModel

from reaudit.base.metrics import METRICS
from reaudit.base.periods import time_order
from reaudit.base.tables import Row
from reaudit.disparity.counts import Labelled
from reaudit.disparity.findings import Finding, finding_of, findings_table
from reaudit.disparity.folding import folded
from reaudit.disparity.rule import judged_metrics
from reaudit.disparity.verdict import Verdict, gravest_first, verdict_of
from reaudit.monitoring.always_valid import lasting_findings
from reaudit.monitoring.labels import LabelDoubts, label_doubts, last_matured
from reaudit.monitoring.memory import Memory
from reaudit.monitoring.standing import OpenFinding, Standing
from reaudit.monitoring.timeline import LeftOut, Period, Timeline
from reaudit.records.history import History
from reaudit.settings.params import Params

ONLY_LASTING = "always_valid"
"""In `withheld_by`: a window's breach, under a policy that leaves findings to that test."""
NO_ROWS = "this snapshot has no comparison for the group"


class Review(BaseModel):
    verdict: Verdict
    periods: dict[str, list[str]]
    """The snapshots in each window. The empty window is the audited snapshot alone."""
    compared: list[str]
    """Every comparable snapshot, ending with this one."""
    left_out: LeftOut
    policy_changes: dict[str, tuple[str, str]]
    """Each setting's value in the month before, and now."""
    open_findings: list[OpenFinding]
    new_breaches: list[Finding]
    closed: list[Finding]
    """Open before this audit, and cleared by it."""
    lapsed: list[OpenFinding]
    """Never cleared, but no longer judged under these params."""
    label_problem: str
    labelled: Labelled
    """In the latest month whose labels can tell."""
    unknowable: list[str]
    """The policy's metrics that need the outcomes of others than those."""
    label_doubts: LabelDoubts | None
    matured: str | None
    """The latest earlier snapshot with usable labels, where this one has none."""
    memory: Memory

    @property
    def problems(self) -> list[tuple[OpenFinding, list[Finding]]]:
        """The open findings, each with those that fold under it. An accepted one hides no other."""
        every = folded([entry.finding for entry in self.open_findings])
        accepted = {entry.finding for entry in self.open_findings if entry.is_accepted}
        urgent = folded([e.finding for e in self.open_findings if e.finding not in accepted])
        return [
            (
                entry,
                [
                    part
                    for part in every.get(finding, urgent.get(finding, []))
                    if part not in urgent
                ],
            )
            for entry in self.open_findings
            if (finding := entry.finding) in every or finding in urgent
        ]


def with_lasting_findings(
    rows: list[Row], before: Standing, timeline: Timeline, params: Params
) -> list[Row]:
    """The windows' rows, and after them those of the test over all months, where it applies."""
    policy, months, now = params.policy, timeline.independent(), len(timeline.months) - 1
    is_beside = policy.always_valid == "beside" and bool(policy.windows) and len(months) > 1
    if now not in months or not (is_beside or policy.always_valid == "only"):
        return rows
    if policy.always_valid == "only":
        note = "past the limit, but the policy opens findings on the always-valid test alone"
        held_back = {"status": "warning", "withheld_by": ONLY_LASTING, "note": note}
        rows = [
            row | held_back if row["status"] == "breach" and row["metric"] in METRICS else row
            for row in rows
        ]

    def position(snapshot: str) -> int:
        return sum(time_order(month.name) <= time_order(snapshot) for month in timeline.months) - 1

    closed = {finding.key: position(snapshot) for finding, snapshot in before.closed.items()}
    if before.open:
        closing = (finding.key for finding in _cleared(findings_table(rows)))
        closed |= {key: now for key in closing if key in before.open}
    opened = {key: position(entry.since) for key, entry in before.open.items()}
    return rows + lasting_findings(months, params.columns, policy, opened=opened, closed=closed)


def review_findings(
    rows: list[Row],
    before: Standing,
    memory: Memory,
    timeline: Timeline,
    periods: dict[str, Period],
    history: History,
    params: Params,
) -> tuple[Review, pd.DataFrame]:
    """The review, and findings.csv. `memory` is this month's, as yet without findings."""
    columns, month = params.columns, timeline.months[-1]
    findings = findings_table([*rows, *_absent_groups(rows, before, month.name)])
    breached = list(dict.fromkeys(finding_of(row) for row in rows if row["status"] == "breach"))
    memory = memory.model_copy(update={"breached": breached, "cleared": _cleared(findings)})
    after = before.after(month.name, memory).open
    keys = (finding_of(row).key for row in findings.to_dict("records"))
    findings["open_since"] = pd.array([after[k].since if k in after else "" for k in keys], "str")

    problem = month.counts.label_problem if columns.label else ""
    outcomes = {
        m.name: m.outcome.on(columns.subject) for m in judged_metrics(columns, params.policy)
    }
    awaits_labels = any(map(month.counts.why_unknown, outcomes.values()))
    matured = last_matured(timeline) if problem and columns.deployed else None
    telling = [
        m.counts
        for m in timeline.months
        if m.counts.labelled != "all" or not m.counts.label_problem
    ]
    labels = telling[-1] if telling else month.counts
    judging, earlier = params.judging, history.months[-1].judging if history.months else {}
    review = Review(
        verdict=verdict_of(gravest_first(findings), awaits_labels=awaits_labels),
        periods={window: period.snapshots for window, period in periods.items()},
        compared=[period.name for period in timeline.months],
        left_out=timeline.left_out,
        policy_changes={
            key: (value, judging[key])
            for key, value in earlier.items()
            if judging.get(key, value).casefold() != value.casefold()
        },
        open_findings=list(after.values()),
        new_breaches=[finding for finding in breached if finding.key not in before.open],
        closed=[entry.finding for key, entry in before.open.items() if key not in after],
        lapsed=before.lapsed,
        label_problem=problem,
        labelled=labels.labelled,
        unknowable=[name for name, outcome in outcomes.items() if labels.can_never_show(outcome)],
        label_doubts=label_doubts(timeline) if columns.label and not problem else None,
        matured=matured and matured.name,
        memory=memory,
    )
    return review, findings


def _cleared(findings: pd.DataFrame) -> list[Finding]:
    """Those whose one status, over all windows, is cleared."""
    return [finding_of(row) for row in gravest_first(findings) if row["status"] == "cleared"]


def _absent_groups(rows: list[Row], before: Standing, snapshot: str) -> list[Row]:
    """An open finding keeps its row in a month that does not judge its group."""
    present = {finding_of(row).key for row in rows if not row["window"]}
    absent = {"status": "not_assessable", "note": NO_ROWS, "period": snapshot}
    return [e.finding.model_dump() | absent for key, e in before.open.items() if key not in present]
