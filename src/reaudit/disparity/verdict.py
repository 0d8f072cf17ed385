"""From every group's statuses to one word for the audit."""

from typing import Literal

import pandas as pd

from reaudit.base.metrics import METRICS
from reaudit.base.tables import Row
from reaudit.disparity.attributes import JOINT
from reaudit.disparity.findings import STATUSES, Finding
from reaudit.stats.ratio_tests import Limit

Verdict = Literal["action", "warning", "inconclusive", "cleared", "not_assessable"]
FINDING_KEY = list(Finding.model_fields)
_TELLING = {"breach": 0, "warning": 1, "cleared": 3, "inconclusive": 4, "not_assessable": 5}
_DOUBTFUL = 2


def gravest_first(findings: pd.DataFrame) -> list[Row]:
    """One row for each group and metric, from its most telling window. Joint attributes come last.

    A cleared window says more than an inconclusive one, unless that one is past the limit, or has
    no ratio because nobody in the reference group was favoured.
    """
    sign = findings["metric"].map({name: metric.sign for name, metric in METRICS.items()})
    is_past = Limit(findings["limit"], sign).is_crossed_by(findings["value"])
    is_doubtful = (findings["status"] == "inconclusive") & is_past
    is_doubtful |= (sign > 0) & (findings["reference_rate"] == 0) & (findings["rows_needed"] == 0)
    ranked = findings.assign(
        closed=findings["open_since"] == "",
        rank=findings["status"].map(STATUSES.index),
        telling=findings["status"].map(_TELLING).mask(is_doubtful, _DOUBTFUL),
        joint=findings["attribute"].str.contains(JOINT, regex=False) | (findings["stratum"] != ""),
    )
    ranked = ranked.sort_values(["telling", "n"], ascending=[True, False])
    order = ["closed", "rank", "joint", "people_short", *FINDING_KEY]
    rising = [name != "people_short" for name in order]
    ranked = ranked.drop_duplicates(FINDING_KEY).sort_values(order, ascending=rising)
    rows: list[Row] = ranked.to_dict("records")
    return rows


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
    covered = {(row["attribute"], row["metric"]) for row in assessed}
    overlooked = any(
        not row["rows_needed"] or (row["attribute"], row["metric"]) not in covered
        for row in rows
        if row["status"] == "not_assessable"
    )
    is_cleared = statuses == {"cleared"} and not overlooked and not awaits_labels
    return "cleared" if is_cleared else "inconclusive"
