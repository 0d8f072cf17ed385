"""Pictures of gaps: their drivers, and a funnel."""

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reaudit.base.tables import Row
from reaudit.report.charts import COLOURS, GREY, MARKERS, PALE, RED, chart, short
from reaudit.report.context import Context
from reaudit.report.words import named, outcome_name, who

_MAX_CONTROLS = 7


def drivers_chart(parts: pd.DataFrame, row: Row, context: Context) -> Markup:
    """`parts` are the rows of drivers.csv for one finding."""
    subject, values = row["subject"], parts.groupby("part")["value"].sum()
    controls = parts[parts["part"] == "control"]
    steps = list(zip(controls["control"], controls["value"], strict=True))[:_MAX_CONTROLS]
    if len(controls) > _MAX_CONTROLS:
        steps.append(("other controls", controls["value"].iloc[_MAX_CONTROLS:].sum()))
    steps.append(("remainder", values["remainder"]))
    names = ["raw gap", *(short(name, 20) for name, _ in steps), "unexplained"]
    sizes = np.array([size for _, size in steps])
    starts = values["raw"] - sizes.cumsum()
    amount = context.params.columns.measured_amounts.get(subject)
    scale, unit = (
        (1, subject)
        if amount and amount.scale == "linear"
        else (100, "log points" if amount else "points")
    )

    def draw(figure: Figure) -> None:
        axes, widths = (
            figure.subplots(),
            scale * np.array([values["raw"], *sizes, values["unexplained"]]),
        )
        colours = [GREY, *[PALE] * len(steps), RED]
        axes.barh(
            range(len(names)),
            widths,
            left=scale * np.array([0, *starts, 0]),
            color=colours,
            edgecolor=GREY,
        )
        axes.set_yticks(
            range(len(names)),
            [
                f"{name}  {width:+z,.3g}".replace("-", "−")
                if abs(width) < 1000
                else f"{name}  {width:+,.0f}"
                for name, width in zip(names, widths, strict=True)
            ],
        )
        axes.axvline(0, color=GREY, linewidth=0.8)
        axes.invert_yaxis()
        axes.set_xlabel(short(f"gap, in {unit}", 40))

    return chart(
        draw,
        title=f"{who(row | {'metric': ''})}: of a raw gap of "
        f"{context.gap(subject, values['raw'])}, {context.gap(subject, values['unexplained'])} "
        f"is unexplained in {context.snapshot}",
        caption=f"The gap to {named(row, 'reference')} in {outcome_name(subject, context)}. Each "
        "control's part is what the two groups' difference on it is worth under the reference's "
        "rule. The remainder is of people with nobody comparable, and what the fit misses. An "
        "explanation is no remedy: dropping a control need not close its part of the gap.",
        height=0.9 + 0.3 * len(names),
    )


def funnel_chart(passed: pd.DataFrame, attribute: str, context: Context) -> Markup:
    """`passed` is [stage, group]: the share who passed, of those who reached it."""
    left = pd.concat([pd.DataFrame(1.0, ["start"], passed.columns), passed]).cumprod()

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        for (group, shares), colour, marker in zip(left.items(), COLOURS, MARKERS, strict=False):
            axes.plot(
                range(len(left)), shares, color=colour, marker=marker, label=short(str(group))
            )
        axes.set_xticks(range(len(left)), [short(stage, 12) for stage in left.index])
        axes.set_ylim(0, 1.04)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="y")
        figure.legend(loc="outside upper center", ncols=3)

    widest = (passed.min(axis=1) / passed.max(axis=1)).fillna(1).idxmin()
    return chart(
        draw,
        title=f"By {attribute}, the groups' pass rates are furthest apart at {widest}",
        caption=f"The share of each group still in after each stage in {context.snapshot}, by the "
        "pass rates of those with a known result. The tables above say whether that is "
        "more than chance.",
    )
