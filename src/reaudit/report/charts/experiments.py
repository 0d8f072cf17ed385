"""The NRL paper's pictures, drawn from aggregates."""

import re
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from reaudit.learning.representations.registry import REPRESENTATIONS
from reaudit.papers.experiments import Experiments
from reaudit.papers.pictures import Panel, weight_trend
from reaudit.report.charts.drawing import BLUE, COLOURS, GREY, INK, MARKERS, chart, short
from reaudit.report.context import Context
from reaudit.report.pages.rendering import render
from reaudit.report.sentences.text import percent

RANKINGS = {
    "fair_score": "the fair score",
    "original_score": "the original score",
    "score_gain": "fair less original",
    "s_d": "the paper's s_d",
}
_LEFT_OUT = {
    "review_rows": "The review list was not made",
    "flipping": "The flipping experiment was not run",
    "sweeps": "The sweeps were not run",
    "paper_protocol": "The paper's protocol was not run",
}
_CAPITALS = {"ae", "auc", "ddp", "deo", "f1", "kde", "lae", "lfr", "mae", "mse", "nrl", "w1"}
_BARS = {
    "score_parity": "Score parity (1 is even)",
    "critic_value": "Critic's value",
    "consistency": "Consistency",
    "f1": "F1",
}
_SWEPT = {
    "dimensions": {"mse": "MSE", "critic_value": "Critic's value"},
    "alpha": {"mse": "MSE", "critic_value": "Critic's value"},
    "c": {"f1": "F1", "score_parity": "Score parity"},
}


def words(name: str) -> str:
    """A method's or a metric's name as a page spells it: ae_p is AE-P."""
    spelt = (part.upper() if part in _CAPITALS else part for part in name.split("_"))
    return re.sub(" p$", "-P", " ".join(spelt)).replace("s d AUC", "s_d AUC")


def section(study: Experiments, context: Context) -> Markup:
    bins, weights = (
        study.projection[study.projection["n"].map(context.shows)],
        study.encoder_weights,
    )
    pictures = [
        projection_chart(bins, study.panels, study.group) if len(bins) else "",
        weight_chart(weights, study.group) if len(weights) > 2 else "",
        "" if study.paper_protocol is None else metric_bars(study.paper_protocol),
        "" if study.sweeps is None else sweep_chart(study.sweeps),
    ]
    flips = study.flips if study.flips and context.shows(study.flips.flipped) else None
    return render(
        "experiments",
        study=study,
        pictures=list(filter(None, pictures)),
        flips=flips,
        flipping_chart=flipping_chart(study.flipping, flips.auc) if flips else "",
        left_out=[f"{_LEFT_OUT[key]}: {reason}." for key, reason in study.left_out.items()],
    )


def projection_chart(bins: pd.DataFrame, panels: list[Panel], group: str) -> Markup:
    def draw(figure: Figure) -> None:
        grid = figure.subplots(1, len(panels), sharey=True)
        styles: dict[str, dict[str, Any]] = {
            "rest": {"label": "Everyone else", "color": "#b9c2ce", "linewidth": 0},
            "group": {"label": short(group, 40), "facecolor": "none", "edgecolor": BLUE},
        }
        for axes, panel in zip(grid, panels, strict=True):
            for side, style in styles.items():
                own = bins[(bins["method"] == panel.method) & (bins["side"] == side)]
                axes.scatter(own["x"], own["y"], 180 * own["share"] / bins["share"].max(), **style)
            if panel.boundary:
                a, b, c = panel.boundary
                ends = np.array([-3, 3])
                logits = a * ends + b * ends[:, None] + c
                if logits.min() < 0 < logits.max():
                    axes.contour(ends, ends, logits, [0], colors=INK, linewidths=1)
                    axes.contourf(ends, ends, logits, [0, logits.max()], colors="#edf2f9", zorder=0)
            title = short(REPRESENTATIONS[panel.method].title, 18)
            axes.set(title=title, xlim=(-3, 3), ylim=(-3, 3), xticks=[], yticks=[], aspect=1)
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)

    overlap = {panel.method: percent(panel.overlap) for panel in panels}
    title = (
        f"With protected columns dropped, {group} and the rest overlap by {overlap['original_p']}"
    )
    title += f"; after NRL, by {overlap['nrl']}" if "nrl" in overlap else ""
    caption = (
        "The two directions in which people differ most. A circle's area is the share of its side "
        "at that spot; spots with few people are left out. Where a line is drawn, a linear model "
        "favours the shaded side. Groups that overlap here may still differ in other directions."
    )
    return chart(draw, title=title, caption=caption, height=2.5)


def weight_chart(weights: pd.DataFrame, group: str) -> Markup:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(weights["distance"], weights["encoder_weight"], ".", color=GREY)
        # Labels beside dots that lie close together would be read as the other's.
        furthest = weights.nlargest(2, "distance").itertuples()
        for row, marker in zip(furthest, MARKERS[1:], strict=False):
            axes.plot(row.distance, row.encoder_weight, marker, label=short(row.feature))
        figure.legend(loc="outside upper center", ncols=2)
        axes.set(xlabel="Distance between the group and the rest (W1)", ylabel="Encoder weight")
        axes.margins(y=0.15)

    caption = (
        f"Each dot is a feature, with {group} compared with everyone else. An encoder can make the "
        "groups' averages equal by ignoring a proxy, or by offsetting it with another."
    )
    title = "NRL's weights have no consistent relation to how far a feature sets the group apart"
    if trend := weight_trend(weights):
        lean = "more" if trend > 0 else "less"
        title = f"NRL gives {lean} weight to features that set the group apart"
    return chart(draw, title=title, caption=caption, height=2.3)


def metric_bars(summary: pd.DataFrame) -> Markup:
    overall = summary[summary["group"] == ""].set_index(["metric", "method"])
    names = {
        m: getattr(REPRESENTATIONS.get(m), "title", words(m)) for m in summary["method"].unique()
    }

    def draw(figure: Figure) -> None:
        for axes, metric in zip(figure.subplots(2, 2, sharey=True).flat, _BARS, strict=True):
            rows = overall.loc[metric][::-1]
            axes.barh(
                [short(names[m], 20) for m in rows.index],
                rows["mean"],
                xerr=rows["spread"].fillna(0),
            )
            axes.set_title(_BARS[metric])

    parity = overall.loc["score_parity", "mean"]
    best = names[parity.idxmin()]
    title = f"Under the paper's protocol, {best} evens scores best: {parity.min():.2f}"
    caption = (
        "All but LFR are fitted on every row, and a linear model is scored on repeated splits. "
        "Lines span one standard deviation each way. Consistency is 1 less the mean gap between a "
        "person's score and their nearest neighbour's. F1 balances precision and recall."
    )
    return chart(draw, title=title, caption=caption, height=1 + 0.66 * len(names))


def sweep_chart(sweeps: pd.DataFrame) -> Markup:
    swept = list(sweeps["swept"].unique())

    def draw(figure: Figure) -> None:
        for column, name in zip(figure.subplots(2, len(swept), sharex="col").T, swept, strict=True):
            rows = sweeps[sweeps["swept"] == name]
            for axes, (metric, label) in zip(column, _SWEPT[name].items(), strict=True):
                axes.plot(np.log10(rows["value"]), rows[metric], "o-", markersize=3)
                axes.set_title(label)
            powers = np.unique(np.log10(rows["value"]).round())
            ticks = powers[:: 1 + len(powers) // 3]
            column[1].set_xticks(ticks, [f"{10**power:g}" for power in ticks])
            column[1].set_xlabel(name)

    first, last = sweeps.loc[sweeps["swept"] == "alpha", "critic_value"].iloc[[0, -1]]
    title = f"As alpha rises, NRL's critic's value goes from {first:.3f} to {last:.3f}"
    caption = (
        "One setting varies while the others stay, on validation rows. Scales are logarithmic."
    )
    return chart(draw, title=title, caption=caption, height=3.4)


def flipping_chart(curves: pd.DataFrame, areas: dict[str, float]) -> Markup:
    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot([0, 100], [0, 100], ":", color=GREY, label="chance")
        for (name, phrase), marker, colour in zip(RANKINGS.items(), MARKERS, COLOURS, strict=False):
            shares = 100 * curves.loc[curves["ranking"] == name, ["share_reviewed", "share_found"]]
            label = f"{phrase}, AUC {areas[name]:.2f}"
            axes.plot(*shares.T.to_numpy(), marker=marker, markevery=3, c=colour, label=label)
        axes.set(xlabel="Unfavourable labels reviewed, %", ylabel="Flipped labels found, %")
        figure.legend(loc="outside lower center", ncols=2)

    title = (
        f"Ordering people by {RANKINGS[max(areas, key=areas.__getitem__)]} finds the flips soonest"
    )
    caption = "The group's unfavourable labels are reviewed in each order. Higher is better."
    return chart(draw, title=title, caption=caption, height=3.4)
