"""The committee's responses, in words."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING

from reaudit.base.metrics import GAPS
from reaudit.report.context import Context
from reaudit.report.words import listed, who, whose_ratio

if TYPE_CHECKING:
    from reaudit.monitoring.review import Review

_STATES = {
    "accepted": "accepted until {until}",
    "lapsed": "acceptance lapsed after {until}",
    "worsened": "acceptance ended: it got worse",
    "remediating": "remedy due by {until}",
    "overdue": "remedy overdue since {until}",
}


def response_status(state: str, until: str) -> str:
    return _STATES[state].format(until=until)


def response_sentences(review: "Review", context: Context, *, max_length: int = 2000) -> list[str]:
    """One for each response, however many findings it covers. `max_length` is the reason's."""
    covered = defaultdict(list)
    for entry, _ in review.problems:
        if entry.answer:
            covered[tuple(vars(entry.answer).values())].append(entry.finding.model_dump())
    sentences = []
    for (response, state, answered), findings in covered.items():
        status = response_status(state, response.until)
        if response.down_to and state in ("accepted", "worsened"):
            limit, first = context.ratio(response.down_to), findings[0]
            if first["metric"] in GAPS:
                limit = context.gap(first["subject"], response.down_to, is_ratio_less_1=True)
            status += f", unless surely past {limit}" if state == "accepted" else f" than {limit}"
        elif state == "worsened":
            status = f"acceptance ended: it is significantly worse than in {answered}"
        whose = whose_ratio(findings[0], context)
        if findings[1:]:
            group = who(response.model_dump(include={"attribute", "group"}))
            whose = f"{group}, on {len(findings)} findings"
            if sum(key[0] == response for key in covered) > 1:
                whose = listed((whose_ratio(finding, context) for finding in findings), 3)
        reason = textwrap.shorten(response.reason, max_length, placeholder=" …")
        sentences.append(f"{whose}: {status}. Owner: {response.owner}. Reason: “{reason}”")
    if later := [entry.finding for entry, _ in review.problems if entry.is_beyond_scope]:
        names = listed((whose_ratio(finding.model_dump(), context) for finding in later), 3)
        sentences.append(
            f"No response covers {names}. A response covers a finding only as it stood when the "
            "response was recorded, so a new one is needed."
        )
    return sentences
