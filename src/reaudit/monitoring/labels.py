"""Whether this month's labels can be believed."""

from reaudit.disparity.counts import label_problem
from reaudit.monitoring.timeline import Period, Timeline
from reaudit.stats.proportions import Proportion, gap_interval

_SUSPECT_JUMP = 0.15


def last_matured(timeline: Timeline) -> Period | None:
    usable = [month for month in timeline.months[:-1] if not label_problem(month.counts)]
    return usable[-1] if usable else None


def label_caution(timeline: Timeline) -> str:
    """Bad outcomes often arrive first, so young labels can be a biased part of the month."""
    favourable, known, rows = _labels(timeline.months[-1])
    cautions = []
    if known < rows:
        cautions.append(
            f"{rows - known:,} of {rows:,} people have no label yet; the rest may be unlike them."
        )
    earlier = [_labels(m) for m in timeline.months[:-1] if not label_problem(m.counts)]
    if earlier:
        now = Proportion.of_counts(favourable, known)
        then = Proportion.of_counts(*(sum(month[part] for month in earlier) for part in (0, 1)))
        gap = gap_interval(now, then, 0.99)
        if gap.low > _SUSPECT_JUMP or gap.high < -_SUSPECT_JUMP:
            cautions.append(
                f"{now.rate:.0%} of labels are favourable, against {then.rate:.0%} before: these "
                "rows may have been selected on the outcome, which would distort error rates."
            )
    return " ".join(cautions)


def _labels(month: Period) -> tuple[int, int, int]:
    """Rows with a favourable label, rows with any, and all rows."""
    counts = month.counts
    once = counts[(counts["attribute"] == counts["attribute"].iloc[0]) & (counts["stratum"] == "")]
    by_label = once.groupby("label")["n"].sum().reindex(["1", "0", ""], fill_value=0)
    favourable, known, rows = map(int, by_label.cumsum())
    return favourable, known, rows
