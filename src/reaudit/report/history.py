"""What changed: each ratio over the months, drift, and how a champion and challengers fare."""

import json
import math
from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reaudit.base.metrics import METRICS
from reaudit.records.history import History
from reaudit.report.change_words import RATIO_KEY, change_title, history_notes
from reaudit.report.charts import BLUE, GREY, PALE, RED, chart, short
from reaudit.report.context import Context
from reaudit.report.inputs import AuditResults
from reaudit.report.page import is_defined, render
from reaudit.report.words import about, limit_of, outcome_name, rate_words, who

_MAX_CHARTS = 2
_MAX_ROWS = 10
_COMPARISONS = {
    "previous": "Since the last snapshot",
    "baseline": "Since the baseline",
    "trend": "Trend",
}


def section(results: AuditResults, earlier: History, context: Context) -> Markup:
    month, minimum = results.month, context.params.report.suppress_below
    ranked = [tuple(row[name] for name in RATIO_KEY) for row in month.statuses.to_dict("records")]
    order = {key: index for index, key in enumerate(dict.fromkeys(ranked))}
    changes = month.changes[month.changes["n"] >= minimum]
    moved = {tuple(key) for key in changes.loc[changes["changed"], RATIO_KEY].to_numpy()}
    groups = sorted(
        {tuple(key) for key in changes[RATIO_KEY].to_numpy()},
        key=lambda key: (key not in moved, order.get(key, len(order)), key),
    )
    by_group = {
        key: rows.set_index("against", drop=False).to_dict("index")
        for key, rows in changes.groupby(RATIO_KEY)
    }
    history = month.history
    history = history[
        (history[["n", "reference_n"]].min(axis=1) >= minimum) & history["value"].notna()
    ]
    series = dict(iter(history.groupby(RATIO_KEY)))
    charted = [
        key for key in dict.fromkeys([*ranked[:1], *groups]) if key in by_group and key in series
    ]
    months = [month.snapshot for month in earlier.months]
    baseline = context.params.monitor.baseline
    drift = month.drift
    return render(
        "history",
        context=context,
        review=month.review,
        notes=history_notes(month.review.left_out),
        months=months,
        missing_baseline=baseline if baseline not in (None, *months, context.snapshot) else None,
        charts=[
            _trend(series[key], by_group[key], [*months, context.snapshot], context)
            for key in charted[:_MAX_CHARTS]
        ],
        changes={key: by_group[key] for key in groups[:_MAX_ROWS]},
        more_changes=len(groups[_MAX_ROWS:]),
        kinds={k: name for k, name in _COMPARISONS.items() if k in set(changes["against"])},
        moved=len(moved),
        causes=_causes(month.attribution, [key[:2] for key in (*ranked[:1], *moved)]),
        drifted=drift[drift["drifted"]].nlargest(_MAX_ROWS, "moved").to_dict("records"),
        features=drift["feature"].nunique(),
        champions=_remembered("champion", results.champion, earlier, context),
        challengers=_remembered("challengers", results.challengers, earlier, context),
        who=who,
        about=about,
        noun="ratio" if changes["metric"].isin(METRICS).all() else "figure",
    )


def _trend(
    rows: pd.DataFrame, changes: dict[str, Any], months: list[str], context: Context
) -> Markup:
    metric, subject = rows[["metric", "subject"]].iloc[0]
    context, measure = context.about(subject), context.measure(rows.iloc[0])
    limit, parity = measure.published(measure.limit_at(math.nan)), measure.parity
    words = limit_of({"metric": metric, "subject": subject, "limit": limit}, context)
    rows = rows.assign(x=rows["snapshot"].map(months.index))
    monthly = rows[rows["window"] == ""]
    # A window that a new rule or recurring people have interrupted would hide the latest months.
    whole = (
        window
        for window, points in rows.groupby("window")
        if window and len(points) > 1 and rows["x"].max() - points["x"].min() + 1 == len(points)
    )
    window = max(whole, key=int, default="")
    line = rows[rows["window"] == window]
    first = line.iloc[0]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.fill_between(line["x"], line["low"], line["high"], color=PALE, label="interval")
        axes.plot(
            line["x"],
            line["value"],
            "o-",
            color=BLUE,
            markersize=3,
            label=f"{window} pooled" if window else "ratio" if measure.is_ratio else "gap",
        )
        if window:
            axes.plot(
                monthly["x"], monthly["value"], "x", color=GREY, markersize=4, label="one alone"
            )
        if is_defined(limit):
            label = f"{words.name}, {words.figure}"
            axes.axhline(limit, color=RED, linestyle="--", linewidth=1.1, label=label)
        axes.axhline(parity, color=GREY, linewidth=0.6)
        if measure.is_ratio:
            highest = max(rows["value"].max(), limit, 1)
            top = min(max(line["high"].max(), highest), 2 * highest)
            bottom = min(line["low"].min(), rows["value"].min(), limit, 1)
            axes.set(ylim=(max(bottom - 0.08, 0), top + 0.05))
        else:
            axes.yaxis.set_major_formatter(lambda value, _: context.figure(first, value))
        axes.set_ylabel(
            short(f"{'ratio' if measure.is_ratio else 'gap'} to {first['reference']}", 32)
        )
        ticks = MaxNLocator(4, integer=True).tick_values(rows["x"].min(), rows["x"].max())
        inside = [int(x) for x in ticks if rows["x"].min() <= x <= rows["x"].max()]
        axes.set_xticks(inside, [short(months[x], 14) for x in inside])
        figure.legend(loc="outside upper center", ncols=4, columnspacing=1)

    return chart(
        draw,
        title=change_title(list(changes.values()), context),
        caption=(
            f"The share {rate_words(metric, context, 'who were')}, "
            f"over the share for {first['reference']}, "
            if measure.is_ratio
            else f"The gap to {first['reference']} in {outcome_name(subject, context)}, "
        )
        + (
            f"in each run of {window} snapshots, named by its last."
            if window
            else "in each snapshot."
        ),
        height=2.7,
    )


def _causes(table: pd.DataFrame, groups: list[tuple[str, ...]]) -> list[dict[str, Any]]:
    causes = []
    for (attribute, group, then), rows in table.groupby(["attribute", "group", "then"], sort=False):
        if (attribute, group) in groups:
            parts = rows.set_index("part").to_dict("index")
            causes.append({"attribute": attribute, "group": group, "then": then, **parts})
    return causes[:_MAX_ROWS]


def _remembered(key: str, now: Any, earlier: History, context: Context) -> dict[str, Any]:
    """By snapshot, what memory.json holds under that key, where it holds anything."""
    months = earlier.months[-context.params.monitor.trend_months :]
    found = {m.snapshot: json.loads(m.files["memory.json"]).get(key) for m in months}
    return {
        snapshot: value for snapshot, value in (found | {context.snapshot: now}).items() if value
    }
