"""Tests whether each ratio and gap has changed significantly over time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reaudit.base import published
from reaudit.base.tables import Row
from reaudit.disparity.attributes import reference_of
from reaudit.disparity.evidence.base import Evidence
from reaudit.disparity.evidence.period import span_name
from reaudit.disparity.measures import Measure
from reaudit.monitoring.series import Series, series_of
from reaudit.monitoring.timeline import Timeline
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Monitor, Policy
from reaudit.stats.contrasts import Contrast
from reaudit.stats.holm import holm

POWER = 0.8
MIN_TREND_MONTHS = 4
_NO_GAP = "the two groups could not be compared"


@dataclass(frozen=True)
class Track:
    """One measure for one attribute's groups, month by month, against one reference."""

    series: Series
    whole: Evidence
    """The evidence pooled over all months."""
    reference: int

    def contrasts(self, start: int, end: int) -> Contrast:
        """Each group against the reference, pooled over months `start` to `end` (exclusive)."""
        evidence = self.series.over(start, end)
        if not all(self.series.is_measured[start:end]):
            evidence = evidence.emptied()
        return evidence.contrast(np.arange(len(evidence.groups)), self.reference)

    def others(self, kept: np.ndarray) -> Iterator[tuple[int, Row]]:
        """Yield the index and the identifying columns of each kept group except the reference."""
        key = {
            "subject": self.whole.measure.subject,
            "metric": self.whole.measure.metric,
            "attribute": self.whole.attribute,
            "reference": self.whole.groups[self.reference],
        }
        for index in np.flatnonzero(kept):
            if index != self.reference:
                yield int(index), key | {"group": self.whole.groups[index]}


def tracks(
    timeline: Timeline, measures: Iterable[Measure], columns: Columns, policy: Policy
) -> list[Track]:
    """Build a track for each measure and attribute.

    An unnamed reference is picked on all months pooled, so that it is the same in every month.
    """
    found = []
    for measure in measures:
        for series in series_of(timeline.months, measure, columns, with_strata=False):
            whole = series.over()
            # A group that is large only when pooled would leave every month untestable.
            least = policy.min_group_size * max(series.informative, 1)
            if not (whole.sizes.support >= least).any():
                least = policy.min_group_size
            reference = reference_of(whole, whole.sizes, columns, least, measure.sign)
            if reference is not None:
                found.append(Track(series, whole, reference))
    return found


def history_table(
    timeline: Timeline, found: list[Track], policy: Policy, monitor: Monitor
) -> pd.DataFrame:
    """Build history.csv: each figure in each recent month and window."""
    rows, last = [], len(timeline.months)
    for track in found:
        measure = track.whole.measure
        for length in sorted({1, *policy.windows}):
            first = max(length, last - monitor.trend_months + 1)
            ends = [end for end in range(first, last + 1) if timeline.can_pool(end - length, end)]
            if not ends:
                continue
            contrasts = Contrast.stack([track.contrasts(end - length, end) for end in ends])
            estimate = np.array(contrasts.interval(policy.level))
            is_noise = track.whole.is_estimated & (contrasts.support < policy.min_group_size)
            for position, end in enumerate(ends):
                for index, key in track.others(
                    (contrasts.rows[position] > 0) & ~is_noise[position]
                ):
                    value, low, high = map(measure.published, estimate[:, position, index])
                    note = "the reference's rate is 0 or unknown" if measure.is_ratio else _NO_GAP
                    rows.append(
                        {
                            **key,
                            "snapshot": timeline.months[end - 1].name,
                            "window": "" if length == 1 else str(length),
                            "value": value,
                            "low": low,
                            "high": high,
                            "n": contrasts.rows[position, index],
                            "reference_n": contrasts.rival_rows[position, index],
                            "note": note if np.isnan(value) else "",
                        }
                    )
    return published.HISTORY.of(rows)


def changes_table(
    timeline: Timeline, found: list[Track], policy: Policy, monitor: Monitor
) -> pd.DataFrame:
    """Test for a change since last month, a change since the baseline, and a trend.

    Holm's correction is applied to the ratios and to the gaps separately. For a ratio, `factor` is
    after divided by before, with its confidence interval. A gap has no factor, and its interval is
    for the change itself, in logs under `scale: log`. `smallest_detectable` is the rise that would
    be detected with 80 % power.
    """
    names, tables = [month.name for month in timeline.months], [published.CHANGES.of()]
    for is_ratio in (True, False):
        rows: list[Row] = []
        for track in (track for track in found if track.whole.measure.is_ratio == is_ratio):
            for against, then, now in compared_spans(timeline, policy, monitor):
                periods = [span_name(names[slice(*span)]) for span in (then, now)]
                for row in _between(track, then, now, policy):
                    rows.append({**row, "against": against, "then": periods[0], "now": periods[1]})
            rows += _trends(track, timeline, policy, monitor)
        if not rows:
            continue
        table = pd.DataFrame(rows)
        p = 2 * ndtr(-np.abs(table["shift"] / table["error"]).to_numpy())
        changed, level = holm(p, 1 - policy.level)
        half = -ndtri(level / 2) * table["error"]
        moves = {"low": table["shift"] - half, "high": table["shift"] + half}
        detectable = half + ndtri(POWER) * table["error"]
        if is_ratio:
            moves = {name: np.exp(x) for name, x in (moves | {"factor": table["shift"]}).items()}
            detectable = np.exp(table["start"]) * np.expm1(detectable)
        table = table.assign(**moves, p_value=p, changed=changed, smallest_detectable=detectable)
        tables.append(published.CHANGES.of(table))
    return pd.concat(tables, ignore_index=True)


def baseline_position(names: list[str], monitor: Monitor) -> int | None:
    if monitor.baseline is None:
        return 0
    return names.index(monitor.baseline) if monitor.baseline in names else None


def compared_spans(
    timeline: Timeline, policy: Policy, monitor: Monitor
) -> Iterator[tuple[str, tuple[int, int], tuple[int, int]]]:
    """Yield the spans of months to compare, for the previous month and for the baseline.

    The baseline comparison uses the longest window for which the two spans do not overlap.
    """
    names = [month.name for month in timeline.months]
    last, start = len(names), baseline_position(names, monitor)
    if last >= 2:
        yield "previous", (last - 2, last - 1), (last - 1, last)
    if start is not None and start < last - 2:
        apart = (n for n in (1, *policy.windows) if start + 2 * n <= last)
        length = max(
            n
            for n in apart
            if timeline.can_pool(start, start + n) and timeline.can_pool(last - n, last)
        )
        yield "baseline", (start, start + length), (last - length, last)


def _for_change(contrasts: Contrast, policy: Policy) -> tuple[np.ndarray, np.ndarray]:
    """The value and variance for testing change. The value is NaN if a group is too small."""
    value, variance = contrasts.for_change()
    return np.where(contrasts.support < policy.min_group_size, np.nan, value), variance


def _between(
    track: Track, then: tuple[int, int], now: tuple[int, int], policy: Policy
) -> Iterator[Row]:
    both, measure = [track.contrasts(*then), track.contrasts(*now)], track.whole.measure
    (before, noise), (after, more_noise) = (_for_change(contrasts, policy) for contrasts in both)
    for index, key in track.others(np.isfinite(after - before)):
        yield {
            **key,
            "before": measure.published(both[0].value[index]),
            "after": measure.published(both[1].value[index]),
            "start": before[index],
            "shift": after[index] - before[index],
            "error": np.sqrt(noise[index] + more_noise[index]),
            "n": int(min(contrasts.rows[index] for contrasts in both)),
        }


def _trends(track: Track, timeline: Timeline, policy: Policy, monitor: Monitor) -> Iterator[Row]:
    """Fit a weighted linear trend to each group's monthly gaps or log ratios.

    The fit starts at the latest change of rule, because that is a step rather than a trend.
    """
    names, measure = [month.name for month in timeline.months], track.whole.measure
    months = np.arange(len(names))[-min(monitor.trend_months, len(timeline.under_this_rule)) :]
    contrasts = Contrast.stack([track.contrasts(month, month + 1) for month in months.tolist()])
    values, variances = _for_change(contrasts, policy)
    for index, key in track.others(np.isfinite(values).sum(0) >= MIN_TREND_MONTHS):
        kept = np.isfinite(values[:, index])
        x = months[kept]
        start, end, error = fitted_line(x, values[kept, index], variances[kept, index])
        before, after = map(np.exp if measure.is_ratio else measure.published, (start, end))
        yield {
            **key,
            "against": "trend",
            "then": names[x[0]],
            "now": names[x[-1]],
            "before": before,
            "after": after,
            "start": start,
            "shift": end - start,
            "error": error,
            "n": int(contrasts.rows[kept, index].sum()),
        }


def fitted_line(x: np.ndarray, y: np.ndarray, variance: np.ndarray) -> tuple[float, float, float]:
    """A weighted line's fitted first and last values, and the standard error of their difference.

    The error is inflated if the points scatter more than their variances explain.
    """
    line, covariance = np.polyfit(x, y, 1, w=np.sqrt(1 / variance), cov="unscaled")
    scatter = (y - np.polyval(line, x)) ** 2 @ (1 / variance) / (len(x) - 2)
    start, end = np.polyval(line, x[[0, -1]])
    return start, end, np.sqrt(covariance[0, 0] * max(scatter, 1)) * np.ptp(x)
