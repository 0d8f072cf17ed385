"""Whether an impact ratio has moved, told apart from noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reaudit.disparity.counts import GroupCounts, audited_subject, cells_in, reference_of
from reaudit.disparity.rule import holm
from reaudit.monitoring.timeline import Timeline, span_name
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Monitor, Policy
from reaudit.stats.proportions import Proportion, ratio, ratio_interval

POWER = 0.8
MIN_TREND_MONTHS = 4
_KEY = ["attribute", "group", "reference"]
HISTORY = [*_KEY, "snapshot", "window", "value", "low", "high", "n", "reference_n", "note"]
CHANGES = [
    *_KEY,
    *("against", "then", "now", "before", "after", "factor", "low", "high"),
    *("p_value", "changed", "smallest_detectable", "n"),
]


@dataclass(frozen=True)
class Track:
    """One attribute's sums in each month, [month, group, ...], against one reference."""

    attribute: str
    groups: list[str]
    reference: int
    sums: np.ndarray
    subject: str

    def share(self, start: int, end: int) -> Proportion:
        cells = GroupCounts(self.attribute, "", self.groups, self.sums[start:end].sum(0), 0)
        return cells.share(self.subject)

    def others(self, kept: np.ndarray) -> Iterator[tuple[int, dict[str, Any]]]:
        for index in np.flatnonzero(kept):
            if index != self.reference:
                names = (self.attribute, self.groups[index], self.groups[self.reference])
                yield int(index), dict(zip(_KEY, names, strict=True))


def tracks(timeline: Timeline, columns: Columns, policy: Policy) -> list[Track]:
    """An unnamed reference is picked on all months pooled, so that it is the same in each."""
    subject, found = audited_subject(columns), []
    months = [
        {cells.attribute: cells for cells in cells_in(month.usable_counts) if not cells.stratum}
        for month in timeline.months
    ]
    for attribute in months[-1]:
        absent = GroupCounts(attribute, "", [], np.zeros((0, 3, 3, 3)), 0)
        monthly = [month.get(attribute, absent) for month in months]
        groups = sorted({group for cells in monthly for group in cells.groups})
        sums = np.array([cells.sums_for(groups) for cells in monthly])
        whole = GroupCounts(attribute, "", groups, sums.sum(0), 0)
        reference = reference_of(whole, whole.share(subject), columns, policy.min_group_size)
        if reference is not None:
            found.append(Track(attribute, groups, reference, sums, subject))
    return found


def history_table(
    timeline: Timeline, found: list[Track], policy: Policy, monitor: Monitor
) -> pd.DataFrame:
    """The impact ratio of each trailing month and window."""
    rows, last = [], len(timeline.months)
    for track in found:
        for length in sorted({1, *policy.windows}):
            ends = range(max(length, last - monitor.trend_months + 1), last + 1)
            if not ends:
                continue
            share = Proportion.stack([track.share(end - length, end) for end in ends])
            estimate = np.array(ratio_interval(share, share[:, [track.reference]], policy.level))
            for position, end in enumerate(ends):
                sizes = share.rows[position].astype(int)
                for index, key in track.others(sizes > 0):
                    figure = estimate[:, position, index]
                    period = (timeline.months[end - 1].name, "" if length == 1 else str(length))
                    note = "the reference's rate is 0 or unknown" if np.isnan(figure[0]) else ""
                    people = sizes[[index, track.reference]]
                    rows.append((*key.values(), *period, *figure, *people, note))
    return pd.DataFrame(rows, columns=HISTORY)


def changes_table(
    timeline: Timeline, found: list[Track], policy: Policy, monitor: Monitor
) -> pd.DataFrame:
    """Tests on the log ratio against last month, the baseline and a trend; Holm over them all.

    `factor` is after over before. `smallest_detectable` is the rise in the ratio that would be
    called four times in five.
    """
    names = [month.name for month in timeline.months]
    rows: list[dict[str, Any]] = []
    for track in found:
        for against, then, now in _spans(names, policy, monitor):
            periods = [span_name(names[slice(*span)]) for span in (then, now)]
            for row in _between(track, then, now, policy):
                rows.append({**row, "against": against, "then": periods[0], "now": periods[1]})
        rows += _trends(track, names, policy, monitor)
    table = pd.DataFrame(rows, columns=[*CHANGES, "start", "shift", "error"])
    if rows:
        alpha = 1 - policy.level
        p = 2 * ndtr(-np.abs(table["shift"] / table["error"]).to_numpy())
        changed, level = holm(p, alpha)
        half = -ndtri(level / 2) * table["error"]
        table = table.assign(
            factor=np.exp(table["shift"]),
            low=np.exp(table["shift"] - half),
            high=np.exp(table["shift"] + half),
            p_value=p,
            changed=changed,
            smallest_detectable=table["start"] * np.expm1(half + ndtri(POWER) * table["error"]),
        )
    return table[CHANGES]


def baseline_position(names: list[str], monitor: Monitor) -> int | None:
    if monitor.baseline is None:
        return 0
    return names.index(monitor.baseline) if monitor.baseline in names else None


def _spans(
    names: list[str], policy: Policy, monitor: Monitor
) -> Iterator[tuple[str, tuple[int, int], tuple[int, int]]]:
    """The baseline is compared in the longest window that leaves the two periods apart."""
    last, start = len(names), baseline_position(names, monitor)
    if last >= 2:
        yield "previous", (last - 2, last - 1), (last - 1, last)
    if start is not None and start < last - 2:
        length = max(n for n in (1, *policy.windows) if start + 2 * n <= last)
        yield "baseline", (start, start + length), (last - length, last)


def _log_ratio(track: Track, share: Proportion, policy: Policy) -> tuple[np.ndarray, np.ndarray]:
    """The log ratio and its variance, with half a row added; NaN where a side is too small."""
    hits, size = share.rate * share.size + 0.5, share.size + 1
    hits[share.rows < policy.min_group_size] = np.nan
    if share.hits[track.reference] == 0:
        hits[:] = np.nan
    logarithm, variance = np.log(hits / size), 1 / hits - 1 / size
    return logarithm - logarithm[track.reference], variance + variance[track.reference]


def _between(
    track: Track, then: tuple[int, int], now: tuple[int, int], policy: Policy
) -> Iterator[dict[str, Any]]:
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


def _trends(
    track: Track, names: list[str], policy: Policy, monitor: Monitor
) -> Iterator[dict[str, Any]]:
    """A weighted straight line through the months' log ratios; before and after are its ends.

    Where months scatter more than their sizes explain, the error grows to match.
    """
    months = np.arange(max(len(names) - monitor.trend_months, 0), len(names))
    shares = [track.share(month, month + 1) for month in months.tolist()]
    values, variances = np.stack([_log_ratio(track, share, policy) for share in shares], axis=1)
    for index, key in track.others(np.isfinite(values).sum(0) >= MIN_TREND_MONTHS):
        kept = np.isfinite(values[:, index])
        x, y, weight = months[kept], values[kept, index], 1 / variances[kept, index]
        line, covariance = np.polyfit(x, y, 1, w=np.sqrt(weight), cov="unscaled")
        scatter = weight @ (y - np.polyval(line, x)) ** 2 / (len(x) - 2)
        before, after = np.exp(np.polyval(line, x[[0, -1]]))
        yield {
            **key,
            "against": "trend",
            "then": names[x[0]],
            "now": names[x[-1]],
            "before": before,
            "after": after,
            "start": before,
            "shift": line[0] * np.ptp(x),
            "error": np.sqrt(covariance[0, 0] * max(scatter, 1)) * np.ptp(x),
            "n": int(np.array([share.rows[index] for share in shares])[kept].sum()),
        }
