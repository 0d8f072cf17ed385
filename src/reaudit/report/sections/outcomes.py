"""The figures behind the findings: rates, errors, scores and strata."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from reaudit.disclosure.cells import WITHHELD
from reaudit.disparity.estimate_figures import PLACE_GAP
from reaudit.disparity.non_answers import NOT_JUDGED
from reaudit.report.charts.calibration import calibration_chart
from reaudit.report.context import Context
from reaudit.report.facts import Facts
from reaudit.report.pages.rendering import MAX_ROWS, render

Blocks = dict[str, dict[str, dict[str, Any]]]
"""Figures by attribute, group and metric."""
_BANDED_GROUPS = 4


def section(facts: Facts) -> Markup:
    context, month, measured = facts.context, facts.month, facts.measured
    columns, review = context.params.columns, month.review
    subject = columns.subject
    if not columns.outcomes:
        return Markup()
    groups = measured.groups
    is_of_place = groups["metric"].str.endswith(PLACE_GAP)
    groups = groups[groups["subject"].isin(columns.outcomes) & ~is_of_place]
    plain = groups[groups["attribute"].isin(columns.protected) & (groups["stratum"] == "")]
    labelled = month.matured_groups if review.matured else plain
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
    overrides = measured.overrides.assign(metric=measured.overrides["direction"], reference="")
    return render(
        "outcomes",
        context=context,
        review=review,
        rates=blocks_of(plain[plain["subject"] == subject], context),
        unknown=unknown.groupby(["attribute", "note"], sort=False)["n"].sum().to_dict(),
        overrides=blocks_of(overrides, context),
        bands=_bad_rates_by_band(measured.calibration, context) if is_lent else None,
        errors=blocks_of(labelled, context) if has_errors else {},
        calibration=calibration_chart(measured.calibration, context),
        adjusted=_shown(within[within["metric"] == "adjusted_impact_ratio"], context),
        strata=_shown(within[within["metric"] == "impact_ratio"], context),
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
