"""The committee's responses, in words."""

import textwrap
from typing import TYPE_CHECKING

from reaudit.report.context import Context
from reaudit.report.words import whose_ratio

if TYPE_CHECKING:
    from reaudit.monitoring.standing import OpenFinding

_STATES = {
    "accepted": "accepted until {until}",
    "lapsed": "acceptance lapsed after {until}",
    "worsened": "acceptance ended: it got worse",
    "remediating": "remedy due by {until}",
    "overdue": "remedy overdue since {until}",
}


def response_status(state: str, until: str) -> str:
    return _STATES[state].format(until=until)


def response_sentence(entry: "OpenFinding", context: Context, *, max_words: int = 400) -> str:
    assert entry.answer is not None
    response, state = entry.answer.response, entry.answer.state
    status = response_status(state, response.until)
    if response.down_to and state in ("accepted", "worsened"):
        limit = context.ratio(response.down_to)
        status += f", unless surely past {limit}" if state == "accepted" else f" than {limit}"
    reason = textwrap.shorten(response.reason, 6 * max_words, placeholder=" …")
    return (
        f"{whose_ratio(entry.finding.model_dump(), context)}: {status}. "
        f"Owner: {response.owner}. Reason: “{reason}”"
    )
