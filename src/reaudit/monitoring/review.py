"""Which findings are open, given this month's statuses and the months before."""

from dataclasses import replace

from pydantic import BaseModel

from reaudit.base.periods import time_order
from reaudit.base.premises import LEFT_OUT, PREMISES
from reaudit.disparity.counts import Labelled
from reaudit.disparity.evidence.period import Period
from reaudit.disparity.findings import Finding, FindingName
from reaudit.disparity.folding import folded, warned_apart
from reaudit.disparity.measures import measures_of
from reaudit.disparity.verdict import Verdict, one_each, verdict_of
from reaudit.monitoring.labels import LabelDoubts, label_doubts, last_matured
from reaudit.monitoring.memory import Memory
from reaudit.monitoring.sequential import sequential_findings
from reaudit.monitoring.standing import OpenFinding, Standing
from reaudit.monitoring.timeline import LeftOut, Timeline
from reaudit.records.history import History
from reaudit.settings.params import Params, judging_changes
from reaudit.settings.policy import Policy

ONLY_SEQUENTIAL = "always_valid"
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
    new_breaches: list[FindingName]
    closed: list[FindingName]
    """Open before this audit, and cleared by it."""
    lapsed: list[OpenFinding]
    """Never cleared, but no longer judged under these params."""
    warned: list[FindingName]
    """Warnings that are neither open, nor part of a group that is open or has one."""
    has_sequential_test: bool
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
    def outermost(self) -> list[tuple[OpenFinding, list[FindingName]]]:
        """Each open finding that is not part of another, with the findings that are part of it.

        A finding that asks for action is never counted as part of an accepted one.
        """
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


def with_sequential_findings(
    findings: list[Finding], before: Standing, timeline: Timeline, params: Params
) -> list[Finding]:
    """The windows' findings, and then those of the test over all months, where it applies."""
    policy, months, now = params.policy, timeline.independent(), len(timeline.months) - 1
    if not _has_sequential_test(timeline, policy):
        return findings
    if policy.always_valid == "only":
        note = "past the limit, but the policy opens findings on the always-valid test alone"
        findings = [
            replace(f, status="warning", withheld_by=ONLY_SEQUENTIAL, note=note)
            if f.status == "breach"
            else f
            for f in findings
        ]

    def position(snapshot: str) -> int:
        return sum(time_order(month.name) <= time_order(snapshot) for month in timeline.months) - 1

    closed = {finding.key: position(snapshot) for finding, snapshot in before.closed.items()}
    closed |= {name.key: now for name in _cleared(findings) if name.key in before.open}
    # That test allows for people who are left out, and for no other premise of a pass.
    others = PREMISES.keys() - {LEFT_OUT.name}
    barred = {f.key for f in findings if f.withheld_by in others}
    barred |= {f.key for f in findings if f.status in ("breach", "warning")}
    opened = {key: position(e.since) for key, e in before.open.items() if key not in barred}
    more = sequential_findings(months, params.columns, policy, opened=opened, closed=closed)
    return findings + more


def review_findings(
    findings: list[Finding],
    before: Standing,
    memory: Memory,
    timeline: Timeline,
    periods: dict[str, Period],
    history: History,
    params: Params,
) -> tuple[Review, list[Finding]]:
    """The review, and the findings with their dates. `memory` is this month's, as yet without."""
    columns, month = params.columns, timeline.months[-1]
    findings = [*findings, *_absent_groups(findings, before, month.name)]
    breached = list(dict.fromkeys(f.name for f in findings if f.status == "breach"))
    memory = memory.model_copy(update={"breached": breached, "cleared": _cleared(findings)})
    after = before.after(month.name, memory).open
    findings = [
        replace(f, open_since=after[f.key].since) if f.key in after else f for f in findings
    ]
    statuses = one_each(findings)

    problem = month.counts.label_problem if columns.label else ""
    measures = (m for m in measures_of(columns, params.policy) if m.subject == columns.subject)
    outcomes = {measure.metric: measure.outcome for measure in measures if measure.outcome}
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
        verdict=verdict_of(statuses, awaits_labels=awaits_labels),
        periods={window: period.snapshots for window, period in periods.items()},
        compared=[period.name for period in timeline.months],
        left_out=timeline.left_out,
        policy_changes=judging_changes(earlier, judging),
        open_findings=list(after.values()),
        new_breaches=[finding for finding in breached if finding.key not in before.open],
        closed=[entry.finding for key, entry in before.open.items() if key not in after],
        lapsed=before.lapsed,
        warned=warned_apart(statuses),
        has_sequential_test=_has_sequential_test(timeline, params.policy),
        label_problem=problem,
        labelled=labels.labelled,
        unknowable=[name for name, outcome in outcomes.items() if labels.can_never_show(outcome)],
        label_doubts=label_doubts(timeline) if columns.label and not problem else None,
        matured=matured and matured.name,
        memory=memory,
    )
    return review, findings


def _has_sequential_test(timeline: Timeline, policy: Policy) -> bool:
    months = timeline.independent()
    is_beside = policy.always_valid == "beside" and bool(policy.windows) and len(months) > 1
    return len(timeline.months) - 1 in months and (is_beside or policy.always_valid == "only")


def _cleared(findings: list[Finding]) -> list[FindingName]:
    """Those whose one status, over all windows, is cleared."""
    return [finding.name for finding in one_each(findings) if finding.status == "cleared"]


def _absent_groups(findings: list[Finding], before: Standing, snapshot: str) -> list[Finding]:
    """An open finding keeps its row in a month that does not judge its group."""
    present = {finding.key for finding in findings if not finding.window}
    absent = (entry.finding for key, entry in before.open.items() if key not in present)
    return [Finding(name, note=NO_ROWS, period=snapshot) for name in absent]
