"""Which open findings the committee has answered, and whether each answer still holds."""

import math
from dataclasses import replace

from reaudit.base.errors import InputError
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, METRICS
from reaudit.base.periods import is_past, time_order
from reaudit.base.tables import Row
from reaudit.disparity.findings import ALL_MONTHS, FindingName
from reaudit.disparity.folding import parents_of
from reaudit.monitoring.memory import Definitions, Memory
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.standing import Answer, OpenFinding
from reaudit.records.hashing import digest
from reaudit.records.history import History
from reaudit.records.scopes import Covered, Scope, Scopes, names, response_key, scope_in
from reaudit.settings.responses import Response

_MAX_NAMED = 8
_NOISE = 1e-6
"""A relative tolerance, since a fixed pay scale can give a confidence interval of zero width."""


def matched(
    responses: list[Response],
    known: Scopes,
    month: MonthAudit,
    history: History,
    *,
    must_match: bool,
) -> list[Response]:
    """The responses that match a finding that is open or once was.

    Closed findings count, so that closing one does not make its response an error. So does the
    name that a group had when it was answered, though a restatement has renamed it since.
    """
    still_open = [entry.finding for entry in month.review.open_findings]
    ever = [
        *still_open,
        *(finding for memory in _memories(history).values() for finding in memory.breached),
    ]
    renamed = month.review.memory.definitions.renamed
    keys, kept = {renamed(finding).key for finding in ever}, []
    for number, response in enumerate(responses, 1):
        scope = known.get(response_key(response))
        answered = [
            f for f in map(_name, scope.findings if scope else []) if renamed(f).key in keys
        ]
        findings = [finding for finding in (*ever, *answered) if names(response, vars(finding))]
        if must_match and not findings:
            typed = [_as_typed(finding) for finding in still_open[:_MAX_NAMED]]
            of_ratios = (
                " With down_to, it covers a gap only if it names its metric."
                if response.down_to
                else ""
            )
            raise InputError(
                f"responses.yaml: response {number}, for {response.attribute} {response.group!r}, "
                f"matches no finding. Correct it or remove it.{of_ratios} Open now: "
                + ("; ".join(typed) or "none")
                + ("; and more." if still_open[_MAX_NAMED:] else ".")
            )
        kept += [response] if findings else []
    return kept


def scopes_of(responses: list[Response], known: Scopes, month: MonthAudit, snapshot: str) -> Scopes:
    """The findings that each response covers. A new response covers those open in this audit."""
    rows, scales = month.findings.to_dict("records"), month.review.memory.definitions.amounts
    return {
        key: known.get(key)
        or scope_in(response, snapshot, rows, scales).model_copy(update={"was_published": False})
        for response in responses
        if (key := response_key(response))
    }


def with_responses(
    month: MonthAudit, responses: list[Response], scopes: Scopes, snapshot: str, history: History
) -> MonthAudit:
    """Attach the committee's responses to the open findings, and update the verdict.

    If every open finding is accepted, the audit needs no action, but it is not a pass.
    """
    review, rows = month.review, month.findings.to_dict("records")
    findings = [entry.finding for entry in review.open_findings]
    memories = _memories(history)
    # A file that a corrected one has replaced is no evidence that anything got worse.
    standing = (memory for name, memory in memories.items() if name not in review.left_out.replaced)
    ended = {mark for memory in standing for mark in memory.ended_acceptances}
    definitions = review.memory.definitions
    entries, ending = list[OpenFinding](), []
    for entry in review.open_findings:
        own = [row for row in rows if FindingName.of(row).key == entry.finding.key]
        is_named = {response: names(response, vars(entry.finding)) for response in responses}
        answers, parents = [], parents_of(entry.finding, findings)
        for response in responses:
            scope = scopes[response_key(response)]
            if not (covered := _covered(entry, scope, definitions)):
                continue
            is_named[response] |= names(response, vars(covered))
            if not _is_as_answered(covered, scope, definitions, memories):
                continue
            if (
                covered.low is None
                and not response.down_to
                and time_order(entry.last_breach) > time_order(scope.snapshot)
            ):
                # It was answered with no figure, so nothing could tell that it has got worse.
                continue
            _check_bound(response, own)
            mark = digest([response.model_dump(), _name(covered).key])
            has_worsened = mark in ended or _is_worse(own, response, covered)
            state = _state(response, snapshot, has_worsened)
            answers.append(Answer(response=response, state=state, scope=scope.snapshot))
            ending += [mark] if state == "worsened" else []
        # An intersection or a stratum is answered with its whole group, unless it is named.
        answers = [answer for answer in answers if is_named[answer.response]] or answers
        # A renewal can be written below the response that it renews.
        current = [answer for answer in answers if answer.state not in ("lapsed", "overdue")]
        latest = next(reversed(current or answers), None)
        is_beyond = latest is None and any(
            is_named[response] or any(names(response, vars(parent)) for parent in parents)
            for response in responses
        )
        entries.append(entry.model_copy(update={"answer": latest, "is_beyond_scope": is_beyond}))
    verdict = review.verdict
    if entries and all(entry.is_accepted for entry in entries):
        verdict = "warning" if review.warned else "accepted"
    memory = review.memory.model_copy(update={"ended_acceptances": ending})
    update = {"open_findings": entries, "verdict": verdict, "memory": memory}
    return replace(month, review=review.model_copy(update=update))


def _memories(history: History) -> dict[str, Memory]:
    """The earlier months' memories, keyed by snapshot."""
    return {m.snapshot: Memory.model_validate_json(m.files["memory.json"]) for m in history.months}


def _covered(entry: OpenFinding, scope: Scope, definitions: Definitions) -> Covered | None:
    """The covered finding that this open one continues, allowing for renaming by `merge`."""
    same = (c for c in scope.findings if definitions.renamed(_name(c)).key == entry.finding.key)
    return next(same, None)


def _is_as_answered(
    covered: Covered, scope: Scope, definitions: Definitions, memories: dict[str, Memory]
) -> bool:
    """Whether the finding is still the one answered: not since closed, rescaled or merged."""
    name, answered = _name(covered), time_order(scope.snapshot)
    now = definitions.renamed(name)
    later = (memory for snapshot, memory in memories.items() if time_order(snapshot) > answered)
    cleared = (found for memory in later for found in memory.cleared)
    if any(definitions.renamed(finding).key == now.key for finding in cleared):
        return False
    if covered.scale != definitions.amounts.get(name.subject, ""):
        return False
    groups = scope.groups.get(name.attribute, [name.group])
    renamed = [definitions.renamed(name.model_copy(update={"group": group})) for group in groups]
    return sum(other.key == now.key for other in renamed) == 1


def _name(covered: Covered) -> FindingName:
    return FindingName.of(vars(covered))


def _state(response: Response, snapshot: str, has_worsened: bool) -> str:
    try:
        has_ended = is_past(snapshot, response.until)
    except ValueError as error:
        raise InputError(f"responses.yaml: until is {response.until!r}, but {error}.") from None
    if response.response == "remediating":
        return "overdue" if has_ended else "remediating"
    return "lapsed" if has_ended else "worsened" if has_worsened else "accepted"


def _is_worse(rows: list[Row], response: Response, covered: Covered) -> bool:
    """Whether some window's confidence interval is wholly past `down_to` or the accepted range."""
    low, high = covered.low, covered.high
    if (bound := response.down_to) is not None:
        # Under `scale: log` a bound is a share, and a gap like for like is in log points.
        if covered.scale == "log" and covered.metric == LIKE_FOR_LIKE_GAP:
            bound = math.log1p(bound) if bound > -1 else -math.inf
        low = high = bound
    if low is None or high is None:
        return False
    return any(
        row["high"] < low - abs(low) * _NOISE
        if row["worse"] == "lower"
        else row["low"] > high + abs(high) * _NOISE
        for row in rows
        if row["window"] != ALL_MONTHS and row["status"] != "not_assessable"
    )


def _check_bound(response: Response, rows: list[Row]) -> None:
    """Reject a gap's `down_to` on the favourable side of 0, which would end acceptance at once."""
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
