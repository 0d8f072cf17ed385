"""The chart of whether a score means the same for each group."""

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reaudit.disparity.scores import calibration_gaps
from reaudit.report.charts.drawing import COLOURS, MARKERS, chart, short
from reaudit.report.context import Context
from reaudit.report.sentences.names import people
from reaudit.report.sentences.text import listed, prose

_CALIBRATED_GROUPS = 3


def calibration_chart(table: pd.DataFrame, context: Context) -> Markup:
    attribute = next(iter(context.params.columns.protected))
    minimum = max(context.params.report.suppress_below, 10)
    table = table[(table["attribute"] == attribute) & (table["n"] >= minimum)]
    largest = table.groupby("group")["n"].sum().nlargest(_CALIBRATED_GROUPS).index
    table = table[table["group"].isin(largest)]
    if (table.groupby("score_from").size() > 1).sum() < 2:
        return Markup()
    step = table["score_from"].drop_duplicates().sort_values().diff().min() / 8

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for index, group in enumerate(largest):
            rows = table[table["group"] == group]
            x, colour = rows["score_from"] + step * (index - 1), COLOURS[index]
            axes.vlines(x, rows["low"], rows["high"], color=colour, linewidth=0.8)
            axes.plot(
                x,
                rows["value"],
                marker=MARKERS[index],
                color=colour,
                markersize=4,
                label=short(group),
            )
        decision = context.params.columns.deployed
        axes.set(
            xlabel=short(decision.name if decision else "", 60),
            ylabel=short(context.deserving, 30),
            ylim=(0, 1),
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        figure.legend(loc="outside upper center", ncols=_CALIBRATED_GROUPS)

    def whom(group: str) -> str:
        return people({"attribute": attribute, "group": group}, context)

    gaps = calibration_gaps(table, largest[0], context.params.policy.level)
    said = listed(f"{'higher' if gap > 0 else 'lower'} for {whom(g)}" for g, gap in gaps.items())
    result = f"is significantly {said} than for {whom(largest[0])}"
    return chart(
        draw,
        title=f"Within bands of the score, the share who were {context.deserving} "
        + (result if gaps else f"does not differ significantly by {prose(attribute)}, on average"),
        caption="Bars are confidence intervals. If the lines lie together, a score means the same "
        "for each group. The test combines all the bands.",
    )
