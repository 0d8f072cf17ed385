"""What the committee has decided, and what it still has to decide."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from reaudit.base.metrics import MEAN_GAP, METRICS
from reaudit.monitoring.standing import Answer
from reaudit.report.facts import Facts, Note
from reaudit.report.problems import Problem
from reaudit.report.sentences.text import listed

_DECIDE = "the committee must decide whether to fix it or accept it as justified"
_STEPS = {
    "partial": "the recorded response covers only part of it, so the committee must decide again",
    "worsened": "its acceptance ended when it got worse, so the committee must decide again",
    "lapsed": "its acceptance ended after {until}, so the committee must decide again",
    "overdue": "the fix that was due by {until} is overdue (owner: {owner})",
    "remediating": "a fix is due by {until} (owner: {owner})",
    "accepted": "the committee has accepted it until {until} (owner: {owner})",
}
"""By the state of a response, most urgent first."""
_LONGEST_REASON = 200


def most_urgent(problem: Problem) -> Answer | None:
    """Of the responses to a problem's findings, the one that says most about what is due."""
    answers = (entry.answer for entry in problem.entries if entry.answer)
    return min(answers, key=lambda answer: list(_STEPS).index(answer.state), default=None)


def state_of(problem: Problem) -> str:
    """The state of that response, or "partial" if some finding has none."""
    answer = most_urgent(problem)
    is_partial = any(entry.answer is None for entry in problem.entries)
    return "" if answer is None else "partial" if is_partial else answer.state


def next_step(problem: Problem) -> str:
    if answer := most_urgent(problem):
        return _STEPS[state_of(problem)].format(**answer.response.model_dump())
    if any(entry.is_beyond_scope for entry in problem.entries):
        return f"the group's earlier response does not cover it, so {_DECIDE}"
    return _DECIDE


def recorded(facts: Facts) -> Iterator[Note]:
    """One note for each response, however many problems it covers."""
    covered = defaultdict(list)
    for position, problem in enumerate(facts.problems, 1):
        for entry in problem.entries:
            if answer := entry.answer:
                covered[tuple(vars(answer).values())].append((position, entry))
    for (response, state, answered), entries in covered.items():
        which = list(dict.fromkeys(str(position) for position, _ in entries))
        whose = f"problem{'s' * (len(which) > 1)} {listed(which)}"
        if any(state_of(facts.problems[at - 1]) == "partial" for at, _ in entries):
            whose = f"part of {whose}"
        text = f"The committee has asked for {whose} to be fixed by {response.until}."
        if response.response == "accepted":
            bound = f"it was in {answered}"
            if response.down_to:
                row = entries[0][1].finding.model_dump()
                # The user gives a bound on a log scale as a share, as a mean gap is.
                row |= {} if row["metric"] in METRICS else {"metric": MEAN_GAP}
                bound = facts.context.figure(row, response.down_to)
            worse = f"significantly worse than {bound}"
            ending = (
                f"but it then became {worse}" if state == "worsened" else f"unless it gets {worse}"
            )
            text = f"The committee accepted {whose} until {response.until}, {ending}."
        reason = textwrap.shorten(response.reason, _LONGEST_REASON, placeholder=" …")
        yield Note(f"{text} Owner: {response.owner}. Reason: “{reason}”")
