"""What a cell of a protected column says: a group, several groups, or no answer."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache

from reaudit.base.matching import JOINT, match_key, name_key, tidy

SEVERAL = "Two or more"

_NON_ANSWER = re.compile(
    r"""\?+ | -+ | \. | \#?n/a | nan | null | <na> | \\n | unk | \(?(blank|empty|missing)\)?
    | no\ (data|info|information) | not\ (given|identified|asked|captured)
    | .*\b( unknown | undisclosed | unspecified | unreported | unanswered | unavailable | undeclared
        | declin(e|es|ed) | refus(e|es|ed) | withheld | opt(ed)?[\ -]out
        | no\ (answer|response|reply) | non-?response | (do\ not|don['’]?t)\ know
        | not\ (available|applicable|answered|collected|declared|disclosed|known|provided|recorded
            |reported|specified|stated)
        | (prefer|prefers|preferred|choose|chose|rather|wish)\ not | (not|don['’]?t)\ (wish|want)
        | (not|\w+n['’]t)\ (to\ )?(say|answer|disclose|respond|self.?identify) )\b.*""",
    re.VERBOSE,
)
# "Hispanic, origin unspecified" and "Other or unknown" do name a group, in part.
_NAMES_A_GROUP = re.compile(
    r"\b(other|white|black|asian|hispanic|latin\w|islander|indian|mixed|female|male)\b"
)
_FILLERS = ("exempt", "none", "pending", "tbd", "suppressed", "redacted", "error")


@cache
def is_non_answer(value: str) -> bool:
    """Whether the value means that no group was given, such as "Declined to state".

    "NA" and "None" do not count: they can mean Native American, and no religion.
    """
    key = match_key(value).replace("_", " ")
    return bool(_NON_ANSWER.fullmatch(key)) and not _NAMES_A_GROUP.search(key)


def is_filler(value: str) -> bool:
    """Whether text in a numeric column is a common placeholder for a missing value."""
    key = match_key(value)
    return key in _FILLERS or key.startswith("#") or (len(key) < 25 and is_non_answer(value))


def group_of(
    value: str,
    merged: Mapping[str, str],
    split_at: str,
    several: str,
    is_answer: Callable[[str], bool],
) -> str:
    """The group that a value belongs to, after merging and splitting multiple answers.

    Answers are merged first, so that "Chinese;Filipino" can become Asian rather than several
    groups.
    """
    if (key := match_key(value)) in merged or not split_at:
        return tidy(merged.get(key, value))
    parts = [tidy(merged.get(match_key(p), p)) for p in re.split(f"[{re.escape(split_at)}]", value)]
    answers = {match_key(part): part for part in parts if part and is_answer(part)}
    # N/A is one non-answer, also where a slash parts answers.
    if not answers or not (is_answer(value) or any(p and not is_answer(p) for p in parts)):
        return tidy(value) if any(parts) else ""
    return several if len(answers) > 1 else next(iter(answers.values()))


def regrouped(
    attribute: str,
    group: str,
    merged: Mapping[str, Mapping[str, str]],
    split: Mapping[str, Sequence[str]],
) -> str:
    """What a group of an earlier audit is called under `Columns.merges` and `Columns.splits`."""
    columns, parts = attribute.split(JOINT), group.split(JOINT)
    if len(columns) != len(parts):
        return group
    renamed = []
    for column, part in zip(map(name_key, columns), parts, strict=True):
        split_at, several = split.get(column, ("", ""))
        own = merged.get(column, {})
        renamed.append(group_of(part, own, split_at, several, lambda v: not is_non_answer(v)))
    return JOINT.join(renamed)
