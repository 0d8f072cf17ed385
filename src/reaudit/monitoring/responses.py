"""Which open findings the committee has answered, and whether each answer still holds."""

import math
from dataclasses import replace

from reaudit.base.errors import InputError
from reaudit.base.matching import name_key
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, METRICS
from reaudit.base.periods import is_past
from reaudit.base.tables import Row
from reaudit.disparity.attributes import JOINT, group_key, stratum_key
from reaudit.disparity.findings import ALL_MONTHS, FindingName
from reaudit.disparity.folding import parents_of
from reaudit.monitoring.memory import Memory
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.standing import Answer, OpenFinding
from reaudit.records.hashing import digest
from reaudit.records.history import History
from reaudit.settings.responses import Response

_MAX_NAMED = 8


def matched(
    responses: list[Response], month: MonthAudit, history: History, *, must_match: bool
) -> list[Response]:
    """Those that name a finding that is open or once was. Closing one must not stop the audit."""
    still_open = [entry.finding for entry in month.review.open_findings]
    ever = [*still_open, *(finding for memory in _memories(history) for finding in memory.breached)]
    kept = []
    for number, response in enumerate(responses, 1):
        findings = [finding for finding in ever if _names(response, finding)]
        if must_match and not findings:
            names = [_as_typed(finding) for finding in still_open[:_MAX_NAMED]]
            of_ratios = (
                " With down_to, it covers a gap only if it names its metric."
                if response.down_to
                else ""
            )
            raise InputError(
                f"responses.yaml: response {number}, for {response.attribute} {response.group!r}, "
                f"matches no finding. Correct it or remove it.{of_ratios} Open now: "
                + ("; ".join(names) or "none")
                + ("; and more." if still_open[_MAX_NAMED:] else ".")
            )
        kept += [response] if findings else []
    return kept


def with_responses(
    month: MonthAudit, responses: list[Response], snapshot: str, history: History
) -> MonthAudit:
    """An audit whose open findings are all accepted asks for no action. It is no pass."""
    review, rows = month.review, month.findings.to_dict("records")
    findings = [entry.finding for entry in review.open_findings]
    ended = {mark for memory in _memories(history) for mark in memory.ended_acceptances}
    entries, ending = list[OpenFinding](), []
    for entry in review.open_findings:
        own = [row for row in rows if FindingName.of(row).key == entry.finding.key]
        # An intersection or a stratum is answered with its whole group, unless it is named.
        named = [r for r in responses if _names(r, entry.finding)] or [
            r
            for r in responses
            for parent in parents_of(entry.finding, findings)
            if _names(r, parent)
        ]
        answers = []
        for response in named:
            _check_bound(response, own)
            mark = digest([response.model_dump(), entry.finding.key])
            bound = _as_estimated(response.down_to, entry.finding, review.memory)
            state = _state(response, snapshot, mark in ended or _is_worse(own, bound))
            answers.append(Answer(response=response, state=state))
            ending += [mark] if state == "worsened" else []
        # A renewal can be written below the response that it renews.
        current = [answer for answer in answers if answer.state not in ("lapsed", "overdue")]
        latest = next(reversed(current or answers), None)
        entries.append(entry.model_copy(update={"answer": latest}))
    verdict = review.verdict
    if entries and all(entry.is_accepted for entry in entries):
        verdict = "warning" if review.warned else "accepted"
    memory = review.memory.model_copy(update={"ended_acceptances": ending})
    update = {"open_findings": entries, "verdict": verdict, "memory": memory}
    return replace(month, review=review.model_copy(update=update))


def _memories(history: History) -> list[Memory]:
    return [Memory.model_validate_json(month.files["memory.json"]) for month in history.months]


def _names(response: Response, finding: FindingName) -> bool:
    def parts(attribute: str, group: str) -> set[tuple[str, str]]:
        columns, groups = name_key(attribute).split(JOINT), group_key(group).split(JOINT)
        return set(zip(columns, groups, strict=True)) if len(columns) == len(groups) else set()

    def spelt(name: str) -> str:
        return name_key(name).replace(" ", "_")

    typed = (
        name.replace(" x ", JOINT) if JOINT in finding.attribute else name
        for name in (response.attribute, response.group)
    )
    return (
        bool(own := parts(*typed))
        and own == parts(finding.attribute, finding.group)
        and spelt(response.subject or finding.subject) == spelt(finding.subject)
        and spelt(response.metric or finding.metric) == finding.metric
        and (response.down_to is None or bool(response.metric) or _is_usual(finding.metric))
        and stratum_key(response.stratum or finding.stratum) == stratum_key(finding.stratum)
    )


def _is_usual(metric: str) -> bool:
    """One figure cannot bound ratios that should be high, ratios that should be low, and gaps."""
    return metric in METRICS and METRICS[metric].worse == "lower"


def _state(response: Response, snapshot: str, has_worsened: bool) -> str:
    try:
        has_ended = is_past(snapshot, response.until)
    except ValueError as error:
        raise InputError(f"responses.yaml: until is {response.until!r}, but {error}.") from None
    if response.response == "remediating":
        return "overdue" if has_ended else "remediating"
    return "lapsed" if has_ended else "worsened" if has_worsened else "accepted"


def _as_estimated(bound: float | None, finding: FindingName, memory: Memory) -> float | None:
    """Under `scale: log` a bound is a share, and a gap like for like is in log points."""
    in_logs = memory.definitions.amounts.get(finding.subject) == "log"
    if bound is None or not (in_logs and finding.metric == LIKE_FOR_LIKE_GAP):
        return bound
    return math.log1p(bound) if bound > -1 else -math.inf


def _is_worse(rows: list[Row], bound: float | None) -> bool:
    """Whether some window's confidence interval is wholly past it."""
    return bound is not None and any(
        row["high"] < bound if row["worse"] == "lower" else row["low"] > bound
        for row in rows
        if row["window"] != ALL_MONTHS and row["status"] != "not_assessable"
    )


def _check_bound(response: Response, rows: list[Row]) -> None:
    """A gap's bound on the favourable side of 0 would end the acceptance at once."""
    if not (bound := response.down_to):
        return
    for row in rows:
        if row["metric"] not in METRICS and row["worse"] == ("lower" if bound > 0 else "higher"):
            raise InputError(
                f"responses.yaml: down_to is {bound:g} for {response.attribute} "
                f"{response.group!r}, but a {row['worse']} {row['subject']} is the worse one. Give "
                f"the gap with its sign: {-bound:g}."
            )


def _as_typed(finding: FindingName) -> str:
    keys = {key: value for key, value in finding.model_dump().items() if value}
    return "{" + ", ".join(f"{key}: {value}" for key, value in keys.items()) + "}"
