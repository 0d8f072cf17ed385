"""Whether each of the policy's ratios has moved, told apart from noise."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reaudit.base import published
from reaudit.base.metrics import Metric
from reaudit.base.outcomes import Outcome
from reaudit.base.tables import Row
from reaudit.disparity.attributes import reference_of
from reaudit.disparity.counts import GroupCounts
from reaudit.monitoring.timeline import Timeline, span_name
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Monitor, Policy
from reaudit.stats.holm import holm
from reaudit.stats.proportions import Proportion, ratio, ratio_interval

POWER = 0.8
MIN_TREND_MONTHS = 4


@dataclass(frozen=True)
class Track:
    """One metric for one attribute's groups, month by month, against one reference."""

    subject: str
    outcome: Outcome
    metric: Metric
    cells: GroupCounts
    """Of all months together."""
    sums: np.ndarray
    """Those of `cells`, with a leading axis of months."""
    reference: int

    def share(self, start: int, end: int) -> Proportion:
        """Over the months from `start` up to, but not including, `end`."""
        pooled = replace(self.cells, sums=self.sums[start:end].sum(0))
        return pooled.share(self.outcome)

    def others(self, kept: np.ndarray) -> Iterator[tuple[int, Row]]:
        """Each kept group but the reference: its position, and the columns that name it."""
        key = {
            "subject": self.subject,
            "metric": self.metric.name,
            "attribute": self.cells.attribute,
            "reference": self.cells.groups[self.reference],
        }
        for index in np.flatnonzero(kept):
            if index != self.reference:
                yield int(index), key | {"group": self.cells.groups[index]}


def tracks(
    timeline: Timeline, metrics: list[Metric], columns: Columns, policy: Policy, stage: str = ""
) -> list[Track]:
    """An unnamed reference is picked on all months pooled, so that it is the same in each."""
    months, found = [month.of_stage(stage) for month in timeline.months], []
    for attribute, latest in months[-1].overall.items():
        nobody = replace(latest, sums=0 * latest.sums)
        monthly = [month.overall.get(attribute, nobody) for month in months]
        groups = sorted({group for cells in monthly for group in cells.groups})
        every = np.array([cells.over(groups).sums for cells in monthly])
        for metric in metrics:
            outcome = metric.outcome.on(columns.subject)
            is_known = [not month.why_unknown(outcome) for month in months]
            sums = every * np.reshape(is_known, (-1, *[1] * (every.ndim - 1)))
            is_estimated = any(cells.is_estimated for cells in monthly)
            whole = replace(latest, groups=groups, sums=sums.sum(0), is_estimated=is_estimated)
            share = whole.share(outcome)
            # A group that is large only when pooled would leave every month untestable.
            typical = share.support / max(sum(is_known), 1)
            if (typical >= policy.min_group_size).any():
                share = replace(share, rows=typical)
            reference = reference_of(whole, share, columns, policy.min_group_size, metric.sign)
            if reference is not None:
                found.append(
                    Track(stage or columns.subject, outcome, metric, whole, sums, reference)
                )
    return found


def history_table(
    timeline: Timeline, found: list[Track], policy: Policy, monitor: Monitor
) -> pd.DataFrame:
    """Each ratio in each trailing month and window."""
    rows, last = [], len(timeline.months)
    for track in found:
        for length in sorted({1, *policy.windows}):
            first = max(length, last - monitor.trend_months + 1)
            ends = [end for end in range(first, last + 1) if timeline.can_pool(end - length, end)]
            if not ends:
                continue
            share = Proportion.stack([track.share(end - length, end) for end in ends])
            estimate = np.array(ratio_interval(share, share[:, [track.reference]], policy.level))
            for position, end in enumerate(ends):
                sizes = share.rows[position]
                is_noise = share.is_estimated & (share.support < policy.min_group_size)
                for index, key in track.others((sizes > 0) & ~is_noise[position]):
                    value, low, high = estimate[:, position, index]
                    rows.append(
                        {
                            **key,
                            "snapshot": timeline.months[end - 1].name,
                            "window": "" if length == 1 else str(length),
                            "value": value,
                            "low": low,
                            "high": high,
                            "n": sizes[index],
                            "reference_n": sizes[track.reference],
                            "note": "the reference's rate is 0 or unknown"
                            if np.isnan(value)
                            else "",
                        }
                    )
    return published.HISTORY.of(rows)


def changes_table(
    timeline: Timeline, found: list[Track], policy: Policy, monitor: Monitor
) -> pd.DataFrame:
    """Tests on the log ratio against last month, the baseline and a trend; Holm over them all.

    `factor` is after over before. `smallest_detectable` is the rise in the ratio that would be
    called four times in five.
    """
    names = [month.name for month in timeline.months]
    rows: list[Row] = []
    for track in found:
        for against, then, now in compared_spans(timeline, policy, monitor):
            periods = [span_name(names[slice(*span)]) for span in (then, now)]
            for row in _between(track, then, now, policy):
                rows.append({**row, "against": against, "then": periods[0], "now": periods[1]})
        rows += _trends(track, timeline, policy, monitor)
    if not rows:
        return published.CHANGES.of()
    table = pd.DataFrame(rows)
    p = 2 * ndtr(-np.abs(table["shift"] / table["error"]).to_numpy())
    changed, level = holm(p, 1 - policy.level)
    half = -ndtri(level / 2) * table["error"]
    return published.CHANGES.of(
        table.assign(
            factor=np.exp(table["shift"]),
            low=np.exp(table["shift"] - half),
            high=np.exp(table["shift"] + half),
            p_value=p,
            changed=changed,
            smallest_detectable=table["start"] * np.expm1(half + ndtri(POWER) * table["error"]),
        )
    )


def baseline_position(names: list[str], monitor: Monitor) -> int | None:
    if monitor.baseline is None:
        return 0
    return names.index(monitor.baseline) if monitor.baseline in names else None


def compared_spans(
    timeline: Timeline, policy: Policy, monitor: Monitor
) -> Iterator[tuple[str, tuple[int, int], tuple[int, int]]]:
    """The baseline is compared in the longest window that leaves the two periods apart."""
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


def _log_ratio(track: Track, share: Proportion, policy: Policy) -> tuple[np.ndarray, np.ndarray]:
    """The log ratio and its variance, with half a row added; NaN where a side is too small."""
    hits, size = share.rate * share.size + 0.5, share.size + 1
    hits[share.support < policy.min_group_size] = np.nan
    if share.hits[track.reference] <= 0:
        hits[:] = np.nan
    logarithm, variance = np.log(hits / size), 1 / hits - 1 / size
    variance = np.fmax(variance, share.least_variance * (size / hits) ** 2)
    return logarithm - logarithm[track.reference], variance + variance[track.reference]


def _between(
    track: Track, then: tuple[int, int], now: tuple[int, int], policy: Policy
) -> Iterator[Row]:
    shares = [track.share(*then), track.share(*now)]
    (before, noise), (after, more_noise) = (_log_ratio(track, share, policy) for share in shares)
    ratios = [ratio(share, share[track.reference]) for share in shares]
    for index, key in track.others(np.isfinite(after - before)):
        yield {
            **key,
            "before": ratios[0][index],
            "after": ratios[1][index],
            "start": np.exp(before[index]),
            "shift": after[index] - before[index],
            "error": np.sqrt(noise[index] + more_noise[index]),
            "n": int(min(share.rows[index] for share in shares)),
        }


def _trends(track: Track, timeline: Timeline, policy: Policy, monitor: Monitor) -> Iterator[Row]:
    """A weighted straight line through the months' log ratios; before and after are its ends.

    A new rule is a step and no trend, so the line starts there.
    """
    names = [month.name for month in timeline.months]
    months = np.arange(len(names))[-min(monitor.trend_months, len(timeline.under_this_rule)) :]
    shares = [track.share(month, month + 1) for month in months.tolist()]
    values, variances = np.stack([_log_ratio(track, share, policy) for share in shares], axis=1)
    for index, key in track.others(np.isfinite(values).sum(0) >= MIN_TREND_MONTHS):
        kept = np.isfinite(values[:, index])
        x = months[kept]
        start, end, error = fitted_line(x, values[kept, index], variances[kept, index])
        before, after = np.exp([start, end])
        yield {
            **key,
            "against": "trend",
            "then": names[x[0]],
            "now": names[x[-1]],
            "before": before,
            "after": after,
            "start": before,
            "shift": end - start,
            "error": error,
            "n": int(np.array([share.rows[index] for share in shares])[kept].sum()),
        }


def fitted_line(x: np.ndarray, y: np.ndarray, variance: np.ndarray) -> tuple[float, float, float]:
    """Its two ends, and the error of their difference.

    Where months scatter more than their sizes explain, the error grows to match.
    """
    line, covariance = np.polyfit(x, y, 1, w=np.sqrt(1 / variance), cov="unscaled")
    scatter = (y - np.polyval(line, x)) ** 2 @ (1 / variance) / (len(x) - 2)
    start, end = np.polyval(line, x[[0, -1]])
    return start, end, np.sqrt(covariance[0, 0] * max(scatter, 1)) * np.ptp(x)
