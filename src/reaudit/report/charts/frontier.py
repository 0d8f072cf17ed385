"""The charts of what models achieve against their disparity."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reaudit.alternatives.goal import GAP_NAMES, Goal
from reaudit.learning.representations.registry import REPRESENTATIONS
from reaudit.report.charts.drawing import COLOURS, GREY, INK, MARKERS, RED, chart
from reaudit.report.sentences.text import listed, number, percent
from reaudit.stats.criteria import COLUMNS

MEANINGS = {
    "ddp": "DDP is the sum over groups of |group's rate − overall rate|; for two groups, the gap.",
    "opportunity_gap": "The opportunity gap is DDP among the people with a favourable label.",
    "deo": "DEO is DDP within each true outcome, summed over both: it compares error rates.",
}
MIN_POINTS_IN_CURVE = 3
_PALE = 0.35
_TITLES = {
    "deployed": "Deployed decision",
    "boosted": "Boosted trees",
    "boosted_without_proxies": "Boosted trees, proxies dropped",
    "kde_trees": "KDE trees",
    "kde_trees_limited": "KDE trees, no reversals",
    "adjusted_score": "Your score, adjusted",
    "plug_in": "Plug-in rule",
    "group_thresholds": "Group thresholds",
    "kde": "KDE classifier",
    "kde_boosted": "KDE on boosted trees",
    "mutual_information": "Mutual-information classifier",
} | {name: f"Ridge: {method.title}" for name, method in REPRESENTATIONS.items()}


@dataclass(frozen=True)
class Axis:
    column: str
    label: str
    better: int
    """1 where more is better, and −1 where less is."""
    is_share: bool = False


_ACCURACY = Axis("accuracy", "Accuracy", 1, is_share=True)
_AUC = Axis("auc", "AUC", 1)
_BAD_RATE = Axis("bad_rate", "Bad outcomes among the favoured", -1, is_share=True)
_RATIO = Axis("goal_ratio", "Impact ratio", 1)
_KEY = "Hollow marks read the protected column when deciding. Bars are confidence intervals."


def title_of(method: str) -> str:
    return _TITLES.get(method, method)


def frontier_chart(models: pd.DataFrame, criterion: str, cap: float | None) -> Markup | None:
    gap = COLUMNS[criterion]
    across = Axis(gap, GAP_NAMES[gap], -1)
    if (shown := _drawable(models, across, _ACCURACY)) is None:
        return None
    return chart(
        partial(_draw, shown, criterion, across, _ACCURACY, cap),
        title=_finding(shown, gap),
        caption=f"Each mark is one usable model, on test rows. Up is more accurate; left is "
        f"fairer. {_KEY} {MEANINGS[gap]}{_reversals(shown)}",
        height=4.0,
    )


def ranking_chart(models: pd.DataFrame, goal: Goal) -> Markup | None:
    """AUC against the impact ratio. A baseline with no score has a bad rate all the same."""
    up = _AUC if models.loc[models["baseline"], "auc"].notna().any() else _BAD_RATE
    if (shown := _drawable(models, _RATIO, up)) is None:
        return None

    def point(row: pd.Series) -> str:
        value = row[up.column]
        figure = f"a bad rate of {percent(value, 1)}" if up.is_share else f"AUC {number(value, 3)}"
        return f"{figure} at an impact ratio of {number(row['goal_ratio'])}"

    title = f"The baseline has {point(shown[shown['baseline']].iloc[0])}"
    if shown["chosen"].any():
        title += f"; the chosen model, {point(shown[shown['chosen']].iloc[0])}"
    way = "Down has fewer bad outcomes" if up.is_share else "Up ranks people better"
    return chart(
        partial(_draw, shown, goal.criterion, _RATIO, up, goal.min_impact_ratio),
        title=title,
        caption=f"Each mark is one usable model, on test rows. {way}; right is fairer. {_KEY}"
        + _reversals(shown),
        height=4.0,
    )


def _reversals(shown: pd.DataFrame) -> str:
    """Name the features that each method reverses most often, among its models on the chart."""
    methods = defaultdict(list)
    for method, own in shown[shown["reversed_features"] != ""].groupby("model", sort=False):
        names = own["reversed_features"].str.split("; ").explode().value_counts().index
        methods[listed([*sorted(names[:3]), *names[3:]])].append(title_of(str(method)))
    parts = "; ".join(f"{', '.join(titles)} ({names})" for names, titles in methods.items())
    return f" Pale marks reverse or exaggerate a feature's effect: {parts}." if parts else ""


def _drawable(models: pd.DataFrame, across: Axis, up: Axis) -> pd.DataFrame | None:
    """Unusable models are left out, unless one is the baseline. None if nothing is left to draw."""
    is_defined = models[[across.column, up.column]].notna().all(axis=1)
    shown = models[((models["flaw"] == "") | models["baseline"]) & is_defined]
    return shown if len(shown) > 1 and shown["baseline"].any() else None


def _finding(shown: pd.DataFrame, gap: str) -> str:
    baseline, name = shown[shown["baseline"]].iloc[0], GAP_NAMES[gap]
    start = f"{percent(baseline['accuracy'], 1)} at {name} {number(baseline[gap], 3)}"
    halved = shown[shown[gap] < baseline[gap] / 2]
    unaware = halved[halved["access"] != "aware"]
    if halved.empty:
        ending = "no usable model halves that gap"
    elif unaware.empty:
        ending = "only models that read the group halve that gap"
    else:
        best = unaware.loc[unaware["validation_accuracy"].idxmax(), "accuracy"]
        ending = f"a model with under half that gap has {percent(best, 1)}"
    return f"The baseline's accuracy is {start}; {ending}"


def _draw(
    shown: pd.DataFrame, criterion: str, across: Axis, up: Axis, goal: float | None, figure: Figure
) -> None:
    axes, x, y = figure.subplots(), across.column, up.column
    aimed = shown[shown["criterion"] == criterion]
    sizes = aimed["model"].map(aimed["model"].value_counts())
    curves = aimed[sizes >= MIN_POINTS_IN_CURVE]
    rest = shown.drop(curves.index)
    _scatter(axes, rest, (x, y), "Other models", GREY, ".")
    styles = zip(cycle(colour for colour in COLOURS if colour not in (RED, GREY)), cycle(MARKERS))
    for (method, curve), (colour, marker) in zip(curves.groupby("model"), styles, strict=False):
        _scatter(axes, curve, (x, y), title_of(str(method)), colour, marker)
        front = curve.sort_values([x, y], ascending=across.better < 0)
        merit = up.better * front[y]
        front = front[merit >= merit.cummax()]
        axes.plot(front[x], front[y], color=colour, linewidth=0.8)
    if goal is not None:
        axes.axvline(goal, color=INK, linestyle=":", linewidth=1, label="Goal")
    for row in shown[shown["baseline"] | shown["chosen"]].to_dict("records"):
        _mark(axes, row, x, y)
    axes.set(xlabel=across.label, ylabel=up.label)
    if across.better < 0:
        axes.set_xlim(left=-0.03 * axes.get_xlim()[1])
    if up.is_share:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    figure.legend(loc="outside lower center", ncols=3, handletextpad=0.2, columnspacing=1)


def _scatter(
    axes: Axes, models: pd.DataFrame, columns: tuple[str, str], label: str, colour: str, marker: str
) -> None:
    if len(models):
        faces = ["white" if access == "aware" else colour for access in models["access"]]
        axes.scatter(
            models[columns[0]],
            models[columns[1]],
            s=18,
            marker=marker,
            facecolors=faces,
            edgecolors=colour,
            label=label,
            zorder=2.5,
            alpha=models["reversed_features"].map(lambda names: _PALE if names else 1).to_numpy(),
        )


def _mark(axes: Axes, row: dict, across: str, up: str) -> None:
    if row["baseline"]:
        label = "Deployed" if row["model"] == "deployed" else "Baseline"
        colour, marker, size = INK, "X", 10
    else:
        label = "Recommended" if row["recommended"] else "Chosen, not recommended"
        colour, marker, size = RED, "*", 15
    x, y = row[across], row[up]
    axes.plot([row[f"{across}_low"], row[f"{across}_high"]], [y, y], color=colour, linewidth=0.8)
    if f"{up}_low" in row:
        axes.plot([x, x], [row[f"{up}_low"], row[f"{up}_high"]], color=colour, linewidth=0.8)
    axes.plot(x, y, marker, color=colour, markersize=size, mec="white", label=label, zorder=4)
