"""Checks whether this month's labels are reliable."""

import numpy as np
from pydantic import BaseModel

from reaudit.disparity.evidence.period import Period
from reaudit.monitoring.timeline import Timeline
from reaudit.stats.proportions import Proportion, gap_interval

_SUSPECT_JUMP = 0.15


class LabelDoubts(BaseModel):
    """Signs that recent labels are a biased subset, since bad outcomes often arrive first."""

    rows: int
    """The number of people whose outcome can be observed."""
    unlabelled: int
    jump: tuple[float, float] | None = None
    """The favourable share before and now, if it has moved significantly by over 15 points."""


def last_matured(timeline: Timeline) -> Period | None:
    usable = [month for month in timeline.under_this_rule[:-1] if not month.counts.label_problem]
    return usable[-1] if usable else None


def label_doubts(timeline: Timeline) -> LabelDoubts:
    *before, month = (period.counts for period in timeline.under_this_rule)
    is_expected = slice(None) if month.labelled == "all" else [int(month.labelled == "favoured")]
    rows = month.rows[:, is_expected]
    doubts = LabelDoubts(rows=rows.sum(), unlabelled=rows[-1].sum())
    if earlier := [counts.label_rows for counts in before if not counts.label_problem]:
        then, now = (
            Proportion.of_counts(favourable, favourable + unfavourable)
            for unfavourable, favourable, _ in (np.sum(earlier, axis=0), month.label_rows)
        )
        gap = gap_interval(now, then, 0.99)
        if gap.low > _SUSPECT_JUMP or gap.high < -_SUSPECT_JUMP:
            doubts.jump = float(then.rate), float(now.rate)
    return doubts
