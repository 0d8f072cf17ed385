"""The figures behind the findings: rates, errors, scores and strata."""

from typing import Any

import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from reaudit.disclosure.cells import WITHHELD
from reaudit.disparity.non_answers import NOT_JUDGED
from reaudit.disparity.scores import bands_apart
from reaudit.report.charts import COLOURS, MARKERS, chart, short
from reaudit.report.context import Context
from reaudit.report.findings import MAX_ROWS
from reaudit.report.inputs import AuditResults
from reaudit.report.label_words import label_cautions, selective_labels
from reaudit.report.page import percent, render
from reaudit.report.words import named, who

Blocks = dict[str, dict[str, dict[str, Any]]]
"""Figures by attribute, group and metric."""
_CALIBRATED_GROUPS = 3
_BANDED_GROUPS = 4


def section(results: AuditResults, context: Context) -> Markup:
    columns, review = context.params.columns, results.month.review
    subject = columns.subject
    if not columns.outcomes:
        return Markup()
    groups = results.measured.groups
    groups = groups[groups["subject"].isin(columns.outcomes)]
    plain = groups[groups["attribute"].isin(columns.protected) & (groups["stratum"] == "")]
    labelled = results.month.matured_groups if review.matured else plain
    labelled = labelled[labelled["attribute"].isin(columns.protected) & (labelled["stratum"] == "")]
    labelled = labelled[labelled["note"] != NOT_JUDGED]
    labelled = labelled.assign(
        metric=labelled["metric"].where(
            labelled["subject"] == "decision", "label_" + labelled["metric"]
        )
    )
    has_errors = bool(
        columns.label and columns.deployed and (review.matured or not review.label_problem)
    )
    is_lent = review.labelled == "favoured" and not review.matured
    within = groups[(groups["subject"] == subject) & (groups["stratum"] != "")]
    unknown = plain[(plain["metric"] == "unknown_rows") & (plain["subject"] == subject)]
    return render(
        "outcomes",
        context=context,
        review=review,
        label_cautions=label_cautions(review),
        rates=blocks_of(plain[plain["subject"] == subject], context),
        unknown=unknown.groupby(["attribute", "note"], sort=False)["n"].sum().to_dict(),
        selective=selective_labels(results.month, context),
        bands=_bad_rates_by_band(results.measured.calibration, context) if is_lent else None,
        errors=blocks_of(labelled, context) if has_errors else {},
        error_lead=_error_lead(labelled, context) if has_errors else "",
        calibration=_calibration(results.measured.calibration, context),
        adjusted=_shown(within[within["metric"] == "adjusted_impact_ratio"], context),
        strata=_shown(within[within["metric"] == "impact_ratio"], context),
        max_rows=MAX_ROWS,
        estimated=blocks_of(results.month.estimates, context),
        not_judged=NOT_JUDGED,
    )


def _hidden(table: pd.DataFrame, context: Context) -> pd.Series:
    """A figure on too few people, or compared with a group of too few."""
    key = [name for name in ("stratum", "attribute", "metric") if name in table]
    of_reference = table["n"].where(table["group"] == table["reference"])
    reference = of_reference.groupby([table[name] for name in key]).transform("max")
    minimum = context.params.report.suppress_below
    return table["n"].between(1, minimum - 1) | (reference < minimum) | (table["note"] == WITHHELD)


def blocks_of(table: pd.DataFrame, context: Context) -> Blocks:
    table = table[(table["group"] != "") & ~table["metric"].str.endswith("_rows")]
    blocks: Blocks = {}
    for attribute, rows in table.assign(hidden=_hidden(table, context)).groupby(
        "attribute", sort=False
    ):
        largest = rows.groupby("group")["n"].max().nlargest(MAX_ROWS)
        block = blocks[attribute] = {
            group: {} for group in context.in_order(attribute, largest.index)
        }
        for row in rows[rows["group"].isin(largest.index)].to_dict("records"):
            block[row["group"]][row["metric"]] = row
    return blocks


def _shown(table: pd.DataFrame, context: Context) -> list[dict[str, Any]]:
    """The lowest ratios of groups large enough to assess."""
    large = table["n"] >= context.params.policy.min_group_size
    kept = table[large & ~_hidden(table, context) & (table["group"] != table["reference"])]
    rows: list[dict[str, Any]] = (
        kept.dropna(subset="value").nsmallest(MAX_ROWS, "value").to_dict("records")
    )
    return rows


def _error_lead(figures: pd.DataFrame, context: Context) -> str:
    """The largest group that is refused in error more often than its reference."""
    minimum = max(context.params.policy.min_group_size, context.params.report.suppress_below)
    figures = figures[figures["n"] >= minimum]
    rate = figures[figures["metric"] == "true_positive_rate"].set_index(["attribute", "group"])[
        "value"
    ]
    gaps = figures[(figures["metric"] == "true_positive_rate_gap") & (figures["high"] < 0)]
    for row in gaps.sort_values("n", ascending=False).to_dict("records"):
        if (row["attribute"], row["reference"]) in rate.index:
            one, other = (1 - rate[row["attribute"], row[side]] for side in ("group", "reference"))
            return (
                f"Among people who were {context.deserving}, the decision went against "
                f"{percent(one)} for {who(row)} and {percent(other)} for "
                f"{named(row, 'reference')}: more than chance would explain, before any "
                "correction for the number of groups."
            )
    return ""


def _bad_rates_by_band(table: pd.DataFrame, context: Context) -> dict[str, Any] | None:
    """For the first protected column's largest groups, in the bands that hold a label."""
    attribute = next(iter(context.params.columns.protected))
    table = table[(table["attribute"] == attribute) & (table["n"] > 0)]
    largest = table.groupby("group")["n"].sum().nlargest(_BANDED_GROUPS)
    groups = context.in_order(attribute, largest.index)
    rows = {
        start: {row["group"]: row for row in band.to_dict("records")}
        for start, band in table.groupby("score_from")
    }
    return {"attribute": attribute, "groups": groups, "rows": rows} if rows else None


def _calibration(table: pd.DataFrame, context: Context) -> Markup:
    attribute = next(iter(context.params.columns.protected))
    minimum = max(context.params.report.suppress_below, 10)
    table = table[(table["attribute"] == attribute) & (table["n"] >= minimum)]
    largest = table.groupby("group")["n"].sum().nlargest(_CALIBRATED_GROUPS).index
    table = table[table["group"].isin(largest)]
    apart, bands = bands_apart(table)
    if bands < 2:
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

    return chart(
        draw,
        title="At the same score, the largest groups' outcomes are clearly apart in "
        f"{apart or 'none'} of {bands} bands",
        caption=f"Calibration by {attribute}: the share of people who were {context.deserving} in "
        "each band of the score, with its interval. Lines that lie together mean that a score "
        "means the same for each group.",
    )
