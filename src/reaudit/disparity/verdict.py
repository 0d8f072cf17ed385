"""From the windows' statuses to one for each group, and one word for the audit."""

import math
from typing import Literal

import pandas as pd

from reaudit.base.metrics import METRICS
from reaudit.base.tables import Row
from reaudit.disparity.attributes import JOINT
from reaudit.disparity.findings import ALL_MONTHS, STATUSES, Finding, Judged, finding_of
from reaudit.stats.ratio_tests import Limit

Verdict = Literal["action", "warning", "accepted", "inconclusive", "cleared", "not_assessable"]
FINDING_KEY = list(Finding.model_fields)
_TELLING = {"breach": 0, "warning": 1, "cleared": 3, "inconclusive": 4, "not_assessable": 5}
_DOUBTFUL = 2


def without_settled_doubts(windows: list[Judged]) -> Judged:
    """The windows' rows together, shortest window first.

    A reference has a row only while it is in doubt, so no row of the longest window can speak for
    it. Where that window has none, a doubt that stopped short of the limit is dropped instead.
    """
    *shorter, longest = windows
    judged = {_family(row) for row in longest.findings}
    present = {finding_of(row).key for row in longest.findings}

    def is_settled(row: Row) -> bool:
        return (
            "cleared_level" not in row
            and row["status"] == "inconclusive"
            and not _limit_of(row).is_crossed_by(row["premise_ratio"])
            and _family(row) in judged
            and finding_of(row).key not in present
        )

    together = Judged([], [])
    for window in shorter:
        settled = filter(is_settled, window.findings)
        names = {(row["subject"], row["attribute"], row["metric"], row["group"]) for row in settled}
        together.findings.extend(row for row in window.findings if not is_settled(row))
        together.premises.extend(
            r
            for r in window.premises
            if (r["subject"], r["attribute"], r["metric"], r["group"]) not in names
        )
    return Judged(together.findings + longest.findings, together.premises + longest.premises)


def gravest_first(findings: pd.DataFrame) -> list[Row]:
    """One row for each group and metric, from its most telling window. Joint attributes come last.

    A cleared window says more than an inconclusive one, unless that one is past the limit, by its
    own ratio or by a failed premise's, or has no ratio because nobody in the reference group was
    favoured. The always-valid test has a say only once it has decided.
    """
    rows: list[Row] = [
        row
        for row in findings.to_dict("records")
        if row["window"] != ALL_MONTHS or row["status"] in ("breach", "cleared")
    ]
    telling: dict[tuple[str, ...], Row] = {}
    for row in sorted(rows, key=_how_telling):
        telling.setdefault(finding_of(row).key, row)
    return sorted(telling.values(), key=_how_grave)


def _family(row: Row) -> tuple[str, ...]:
    return row["subject"], row["attribute"], row["metric"], row["stratum"]


def _limit_of(row: Row) -> Limit:
    return Limit(row["limit"], 1 if row["worse"] == "lower" else -1)


def _how_telling(row: Row) -> tuple[int, ...]:
    limit, status = _limit_of(row), row["status"]
    is_doubtful = (
        (status == "inconclusive" and limit.is_crossed_by(row["value"]))
        or (status != "warning" and limit.is_crossed_by(row["premise_ratio"]))
        or (
            row["metric"] in METRICS
            and limit.sign > 0
            and row["reference_rate"] == 0
            and not row["rows_needed"]
        )
    )
    return (
        _DOUBTFUL if is_doubtful else _TELLING[status],
        row["window"] == ALL_MONTHS,
        bool(row["withheld_by"]),
        not row["real_gap"],
        -row["n"],
    )


def _how_grave(row: Row) -> tuple[object, ...]:
    return (
        not row["open_since"],
        STATUSES.index(row["status"]),
        not row["real_gap"],
        JOINT in row["attribute"] or bool(row["stratum"]),
        math.inf if math.isnan(row["people_short"]) else -row["people_short"],
        *(row[name] for name in FINDING_KEY),
    )


def verdict_of(rows: list[Row], *, awaits_labels: bool) -> Verdict:
    """Silence is no pass: to be cleared, every attribute and every large group must be assessed.

    `awaits_labels` means that the policy judges something that this month's labels cannot show.
    """
    if any(row["open_since"] for row in rows):
        return "action"
    assessed = [row for row in rows if row["status"] != "not_assessable"]
    statuses = {row["status"] for row in assessed}
    if not statuses or "warning" in statuses:
        return "warning" if statuses else "not_assessable"
    covered = {_family(row)[:-1] for row in assessed}
    overlooked = any(
        not row["rows_needed"] or row["withheld_by"] or _family(row)[:-1] not in covered
        for row in rows
        if row["status"] == "not_assessable"
    )
    is_cleared = statuses == {"cleared"} and not overlooked and not awaits_labels
    return "cleared" if is_cleared else "inconclusive"
