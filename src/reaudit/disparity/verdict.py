"""Combines the windows' statuses into one status for each group, and one verdict for the audit."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from reaudit.base.matching import JOINT
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP
from reaudit.disparity.findings import ALL_MONTHS, STATUSES, Finding, FindingName, Key
from reaudit.disparity.judging import Judged

Verdict = Literal["action", "warning", "accepted", "inconclusive", "cleared", "not_assessable"]
FINDING_KEY = list(FindingName.model_fields)
_TELLING = {"breach": 0, "warning": 1, "cleared": 3, "inconclusive": 4, "not_assessable": 5}
_DOUBTFUL = 2


def without_settled_doubts(windows: list[Judged]) -> Judged:
    """Merge the windows' findings, shortest first, dropping doubts that the longest resolves.

    A reference group has a finding only while it is in doubt, so the longest window cannot clear it
    with a finding. If that window has none for it, a shorter window's doubt is dropped, unless its
    estimate is past the limit.
    """
    *shorter, longest = windows
    judged = {_family(finding) for finding in longest.findings}
    present = {finding.key for finding in longest.findings}

    def is_settled(finding: Finding) -> bool:
        return (
            finding.cleared_level is None
            and finding.status == "inconclusive"
            and not finding.is_past_limit(finding.premise_ratio)
            and _family(finding) in judged
            and finding.key not in present
        )

    together = Judged([], [])
    for window in shorter:
        settled = (finding.name for finding in window.findings if is_settled(finding))
        names = {(name.subject, name.attribute, name.metric, name.group) for name in settled}
        together.findings.extend(finding for finding in window.findings if not is_settled(finding))
        together.premises.extend(
            r
            for r in window.premises
            if (r["subject"], r["attribute"], r["metric"], r["group"]) not in names
        )
    return Judged(together.findings + longest.findings, together.premises + longest.premises)


def one_each(findings: Iterable[Finding]) -> list[Finding]:
    """One finding per group and measure, from its most informative window, most serious first.

    A cleared window outranks an inconclusive one, unless the inconclusive one is past the limit (by
    its own figure or a failed check's), or has no ratio because nobody in the reference group was
    favoured. The sequential test counts only once it has reached a breach or a pass.
    """
    decided = (f for f in findings if f.window != ALL_MONTHS or f.status in ("breach", "cleared"))
    telling: dict[Key, Finding] = {}
    for finding in sorted(decided, key=_how_telling):
        telling.setdefault(finding.key, finding)
    return sorted(telling.values(), key=_how_serious)


def not_tested(findings: list[Finding]) -> list[Finding]:
    """The findings that block a pass because they could not be tested, each with its reason.

    First comes each measure and attribute on which no group was assessed, with an empty group name.
    Then comes each large group that was not assessed. Open findings are left out.
    """
    covered = {_family(f)[:-1] for f in findings if f.status != "not_assessable"}
    missed = [f for f in findings if f.status == "not_assessable" and not f.open_since]
    wholly: dict[Key, Finding] = {}
    for finding in sorted(missed, key=lambda f: (bool(f.name.stratum), -f.n)):
        if (family := _family(finding)[:-1]) not in covered:
            name = finding.name.model_copy(update={"group": "", "stratum": ""})
            wholly.setdefault(family, replace(finding, name=name))
    # A group that is large enough for its raw figure can be too small in the sample like for like.
    assessed = {(f.key[0], *f.key[2:]) for f in findings if f.status != "not_assessable"}
    large = [
        f
        for f in missed
        if _family(f)[:-1] in covered
        and (
            not f.rows_needed
            or (f.name.metric == LIKE_FOR_LIKE_GAP and (f.key[0], *f.key[2:]) in assessed)
        )
    ]
    return [*sorted(wholly.values(), key=lambda f: JOINT in f.name.attribute), *large]


def _family(finding: Finding) -> Key:
    name = finding.name
    return name.subject, name.attribute, name.metric, name.stratum


def _how_telling(finding: Finding) -> tuple[int, ...]:
    status = finding.status
    has_nothing_to_match = finding.worse == "lower" and finding.reference_rate == 0
    is_doubtful = (
        (status == "inconclusive" and finding.is_past_limit(finding.value))
        or (status not in ("breach", "warning") and finding.is_past_limit(finding.premise_ratio))
        or (finding.is_ratio and has_nothing_to_match and not finding.rows_needed)
    )
    return (
        _DOUBTFUL if is_doubtful else _TELLING[status],
        finding.window == ALL_MONTHS,
        bool(finding.withheld_by),
        not finding.real_gap,
        -finding.n,
    )


def _how_serious(finding: Finding) -> tuple[object, ...]:
    name = finding.name
    return (
        not finding.open_since,
        STATUSES.index(finding.status),
        not finding.real_gap,
        JOINT in name.attribute or bool(name.stratum),
        math.inf if math.isnan(finding.people_short) else -finding.people_short,
        *(getattr(name, part) for part in FINDING_KEY),
    )


def verdict_of(findings: list[Finding], *, awaits_labels: bool) -> Verdict:
    """The overall verdict. "cleared" needs every measure, attribute and large group to be cleared.

    `findings` are those of `one_each`. `awaits_labels` means that the policy judges something that
    this month's labels cannot show.
    """
    if any(finding.open_since for finding in findings):
        return "action"
    statuses = {finding.status for finding in findings} - {"not_assessable"}
    if not statuses or "warning" in statuses:
        return "warning" if statuses else "not_assessable"
    overlooked = not_tested(findings) or any(finding.withheld_by for finding in findings)
    is_cleared = statuses == {"cleared"} and not overlooked and not awaits_labels
    return "cleared" if is_cleared else "inconclusive"
