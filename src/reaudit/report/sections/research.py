"""The section on representations, for researchers."""

from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from reaudit.learning.representations.registry import REPRESENTATIONS
from reaudit.papers.experiments import Experiments
from reaudit.proxies.dropping import Probed
from reaudit.report.charts import experiments
from reaudit.report.charts.drawing import BLUE, INK, chart, short
from reaudit.report.context import Context
from reaudit.report.inputs import Skipped
from reaudit.report.pages.rendering import render
from reaudit.report.sections.proxies import auc_axis

_TABULATED_METHODS = ["original_p", "nrl", "sealed"]


def section(probed: Probed | Skipped, study: Experiments | Skipped, context: Context) -> Markup:
    if isinstance(probed, Skipped):
        return Markup()
    attribute = probed.dropping.attribute
    groups = probed.representation_groups
    methods = probed.representations.assign(
        title=lambda table: [REPRESENTATIONS[method].title for method in table["method"]]
    )
    hidden = groups.loc[~groups["n"].map(context.shows), "group"].nunique()
    if groups["group"].nunique() - hidden < 2:
        methods = methods[:0]
    read = methods.dropna(subset="boosted_probe_auc")
    return render(
        "research",
        verdict=probed.dropping,
        leakage_chart=_leakage_chart(read, attribute) if len(read) else "",
        methods=methods.to_dict("records"),
        certified=[m for m in methods.to_dict("records") if REPRESENTATIONS[m["method"]].has_cells],
        by_group=_by_group(groups, context),
        experiments="" if isinstance(study, Skipped) else experiments.section(study, context),
    )


def _leakage_chart(methods: pd.DataFrame, attribute: str) -> Markup:
    sound = methods[methods["flaw"] == ""]
    best = sound.loc[sound["boosted_probe_auc"].idxmin()]
    title = (
        f"{best['title']} gives away least about {attribute}: AUC {best['boosted_probe_auc']:.2f}"
    )
    methods = methods[::-1]

    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), range(len(methods))
        axes.hlines(places, methods["boosted_probe_low"], methods["boosted_probe_high"], color=BLUE)
        axes.plot(methods["boosted_probe_auc"], places, "o", color=BLUE, label="Boosted trees")
        hollow: dict[str, Any] = {"markerfacecolor": "none", "markersize": 8}
        axes.plot(methods["linear_probe_auc"], places, "s", c=INK, label="Linear model", **hollow)
        axes.set_yticks(places, [short(name) for name in methods["title"]])
        axes.grid(axis="y")
        auc_axis(axes, methods[["boosted_probe_low", "linear_probe_auc"]].min(axis=None))
        figure.legend(loc="outside upper right", ncols=2)

    caption = (
        f"Two new models try to predict {attribute} from each representation, and the easiest "
        "group is shown. If only the linear one fails, just the groups' averages are equal. "
        "Lines are 95% confidence intervals."
    )
    return chart(draw, title=title, caption=caption, height=1.1 + 0.32 * len(methods))


def _by_group(groups: pd.DataFrame, context: Context) -> dict[str, Any] | None:
    """The paper's Table 3. With two groups it would repeat the overall figures."""
    shown = groups[groups["method"].isin(_TABULATED_METHODS) & groups["n"].map(context.shows)]
    if shown["group"].nunique() < 3:
        return None
    return {
        "titles": [REPRESENTATIONS[method].title for method in shown["method"].unique()],
        "rows": {name: rows.to_dict("records") for name, rows in shown.groupby("group")},
    }
