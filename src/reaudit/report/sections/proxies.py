"""The report's section on proxies, and on whether dropping a column is enough."""

from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure

from reaudit.proxies.dropping import Dropping, Probed
from reaudit.proxies.features import MIN_PROXY_AUC
from reaudit.proxies.leakage import NOT_PROBED
from reaudit.report.charts.drawing import BLUE, GREY, INK, PALE, RED, chart, short
from reaudit.report.context import Context
from reaudit.report.inputs import Skipped
from reaudit.report.pages.rendering import render
from reaudit.report.sentences.text import number

_CHARTED_FEATURES = 7
_AUC_AXIS = "AUC (0.5 is a coin toss, 1 is certainty)"


def section(probed: Probed | Skipped, context: Context) -> Markup:
    if isinstance(probed, Skipped):
        return Markup()
    attribute, proxies = probed.dropping.attribute, probed.proxies
    shown = proxies[proxies["auc"].notna() & proxies["n"].fillna(0).map(context.shows)]
    exposed = {
        str(name): _most_exposed(rows) for name, rows in shown.groupby("attribute", sort=False)
    }
    return render(
        "proxies",
        verdict=probed.dropping,
        headline=dropping_sentence(probed.dropping, proxies),
        proxy_chart=_proxy_chart(exposed[attribute], attribute) if attribute in exposed else "",
        attributes=[_attribute_row(name, rows) for name, rows in exposed.items()],
        unprobed=int((proxies["note"] == NOT_PROBED).sum()),
        min_auc=MIN_PROXY_AUC,
    )


def dropping_sentence(dropping: Dropping, proxies: pd.DataFrame) -> str:
    attribute, parity = dropping.attribute, number(dropping.score_parity)
    answer = {
        "not_enough": f"Dropping {attribute} is not enough: a model without it still scores one "
        f"group {parity} times as high as another.",
        "enough": f"A linear model fitted here without {attribute} gives the groups similar mean "
        f"scores: the highest is {parity} times the lowest. That does not fix a problem, because "
        "similar scores need not give similar rates, and the real decisions may never have used "
        f"{attribute}.",
        "unclear": f"There is too little data to tell whether dropping {attribute} is enough.",
        "no_labels": "",
    }[dropping.answer]
    return f"{answer} {_proxy_sentence(attribute, proxies)}".strip()


def _proxy_sentence(attribute: str, proxies: pd.DataFrame) -> str:
    measured = proxies[(proxies["attribute"] == attribute) & proxies["auc"].notna()]
    found = measured[measured["is_proxy"]].sort_values("low", ascending=False, kind="stable")
    if measured.empty:
        return f"The groups of {attribute} are too small to look for proxies."
    if found.empty:
        return f"No feature was shown to be a proxy for {attribute}, alone or with others."
    alone = found.loc[found["kind"] == "alone", "features"]
    how = f"above all {alone.iloc[0]}" if len(alone) else "though none does alone"
    return f"Other columns reveal {attribute}, {how}."


def _most_exposed(rows: pd.DataFrame) -> pd.DataFrame:
    best = rows.sort_values(["is_proxy", "low"], ascending=False, kind="stable").iloc[0]
    return rows[rows["group"] == best["group"]]


def _attribute_row(attribute: str, rows: pd.DataFrame) -> dict[str, Any]:
    kinds = {kind: part.iloc[0].to_dict() for kind, part in rows.groupby("kind")}
    named = rows.loc[(rows["kind"] == "alone") & rows["is_proxy"], "features"]
    return {"attribute": attribute, "group": rows["group"].iloc[0], "named": list(named), **kinds}


def _proxy_chart(rows: pd.DataFrame, attribute: str) -> Markup:
    alone = rows[rows["kind"] == "alone"].head(_CHARTED_FEATURES)
    bars = pd.concat([rows[rows["kind"] == "all"].assign(features="All together"), alone])[::-1]
    together, best = bars.iloc[-1], alone.iloc[0]
    if best["is_proxy"]:
        title = f"Of single features, {best['features']} says most about {attribute}"
    elif together["is_proxy"]:
        title = f"No single feature passes the limit for {attribute}, but together they do"
    else:
        title = f"No feature passes the limit for a proxy of {attribute}"

    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), range(len(bars))
        colours = [BLUE if is_proxy else PALE for is_proxy in bars["is_proxy"]]
        axes.barh(places, bars["auc"] - 0.5, 0.6, left=0.5, color=colours, edgecolor=BLUE)
        axes.hlines(places, bars["low"], bars["high"], color=INK)
        axes.axvline(together["limit"], color=RED, linestyle="--", linewidth=1.1)
        axes.set_yticks(places, [short(name) for name in bars["features"]])
        auc_axis(axes, bars["low"].min())

    caption = (
        f"How well each tells {best['group']} from everyone else, on rows kept back for testing. "
        "AUC is the chance that a model ranks one of that group above one of the rest. "
        f"Lines are 95% confidence intervals. A dark bar is a proxy: it passes the dashed limit of "
        f"{number(together['limit'])}, which allows for chance among so many features."
    )
    return chart(draw, title=title, caption=caption, height=0.8 + 0.3 * len(bars))


def auc_axis(axes: Any, lowest: float) -> None:
    axes.axvline(0.5, color=GREY, linewidth=1)
    axes.set(xlim=(min(lowest, 0.48) - 0.01, 1.02), xlabel=_AUC_AXIS)
