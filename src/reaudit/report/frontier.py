"""The chart of accuracy against disparity."""

from functools import partial
from itertools import cycle

import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reaudit.alternatives.goal import GAP_NAMES
from reaudit.report.charts import COLOURS, GREY, INK, MARKERS, RED, chart
from reaudit.report.page import number, percent
from reaudit.report.titles import title_of
from reaudit.stats.criteria import COLUMNS

MEANINGS = {
    "ddp": "DDP is the sum over groups of |group's rate − overall rate|; for two groups, the gap.",
    "opportunity_gap": "The opportunity gap is DDP among the people with a favourable label.",
    "deo": "DEO is DDP within each true outcome, summed over both: it compares error rates.",
}
MIN_POINTS_IN_CURVE = 3


def frontier_chart(models: pd.DataFrame, criterion: str, cap: float | None) -> Markup | None:
    """Unusable models are left out, unless one is the baseline. None if nothing is left to draw."""
    gap = COLUMNS[criterion]
    shown = models[
        ((models["flaw"] == "") | models["baseline"])
        & models[[gap, "accuracy"]].notna().all(axis=1)
    ]
    if len(shown) < 2 or not shown["baseline"].any():
        return None
    return chart(
        partial(_draw, shown, criterion, cap),
        title=_finding(shown, gap),
        caption=f"Each mark is one usable model, on test rows. Up is more accurate; left is "
        f"fairer. Hollow marks read the protected column when deciding. Bars are intervals. "
        f"{MEANINGS[gap]}",
        height=4.0,
    )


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


def _draw(shown: pd.DataFrame, criterion: str, cap: float | None, figure: Figure) -> None:
    gap, axes = COLUMNS[criterion], figure.subplots()
    aimed = shown[shown["criterion"] == criterion]
    sizes = aimed["model"].map(aimed["model"].value_counts())
    curves = aimed[sizes >= MIN_POINTS_IN_CURVE]
    rest = shown.drop(curves.index)
    _scatter(axes, rest, gap, "Other models", GREY, ".")
    styles = zip(cycle(colour for colour in COLOURS if colour not in (RED, GREY)), cycle(MARKERS))
    for (method, curve), (colour, marker) in zip(curves.groupby("model"), styles, strict=False):
        _scatter(axes, curve, gap, title_of(str(method)), colour, marker)
        front = curve.sort_values([gap, "accuracy"])
        front = front[front["accuracy"] >= front["accuracy"].cummax()]
        axes.plot(front[gap], front["accuracy"], color=colour, linewidth=0.8)
    if cap is not None:
        axes.axvline(cap, color=INK, linestyle=":", linewidth=1, label="Goal")
    for row in shown[shown["baseline"] | shown["chosen"]].to_dict("records"):
        _mark(axes, row, gap)
    axes.set(xlabel=GAP_NAMES[gap], ylabel="Accuracy")
    axes.set_xlim(left=-0.03 * axes.get_xlim()[1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid()
    figure.legend(loc="outside lower center", ncols=3, handletextpad=0.2, columnspacing=1)


def _scatter(
    axes: Axes, models: pd.DataFrame, gap: str, label: str, colour: str, marker: str
) -> None:
    if len(models):
        faces = ["white" if access == "aware" else colour for access in models["access"]]
        axes.scatter(
            models[gap],
            models["accuracy"],
            s=18,
            marker=marker,
            facecolors=faces,
            edgecolors=colour,
            label=label,
            zorder=2.5,
        )


def _mark(axes: Axes, row: dict, gap: str) -> None:
    if row["baseline"]:
        label = "Deployed" if row["model"] == "deployed" else "Baseline"
        colour, marker, size = INK, "X", 10
    else:
        label = "Recommended" if row["recommended"] else "Chosen, not recommended"
        colour, marker, size = RED, "*", 15
    x, y = row[gap], row["accuracy"]
    axes.plot([row[f"{gap}_low"], row[f"{gap}_high"]], [y, y], color=colour, linewidth=0.8)
    axes.plot([x, x], [row["accuracy_low"], row["accuracy_high"]], color=colour, linewidth=0.8)
    axes.plot(x, y, marker, color=colour, markersize=size, mec="white", label=label, zorder=4)
