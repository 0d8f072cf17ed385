"""An examiner's further questions: stages, overrides, amounts, and gaps like for like."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from reaudit.base.metrics import GAPS, LIKE_FOR_LIKE_GAP, MEAN_GAP
from reaudit.base.tables import Row
from reaudit.disclosure.cells import WITHHELD
from reaudit.disparity.findings import ALL_MONTHS, STATUSES
from reaudit.disparity.regression_figures import ODDS_RATIO, REGRESSION_GAP
from reaudit.disparity.snapshot import Measured
from reaudit.report.context import Context
from reaudit.report.explanation_words import cautions, gravest_by_subject, of_group, rounded_amounts
from reaudit.report.findings import MAX_ROWS
from reaudit.report.gap_charts import drivers_chart, funnel_chart
from reaudit.report.inputs import AuditResults
from reaudit.report.outcomes import blocks_of
from reaudit.report.page import render
from reaudit.report.stage_words import gravest_at_a_stage, steps_of
from reaudit.report.words import listed, outcome_name, subject_name

_MAX_CHARTED_GROUPS, _MAX_CHARTS = 4, 3


def section(results: AuditResults, context: Context) -> Markup:
    measured, findings, columns = results.measured, results.month.findings, context.params.columns
    statuses, groups = results.month.statuses.to_dict("records"), measured.groups
    plain = groups[groups["attribute"].isin(columns.protected) & (groups["stratum"] == "")]
    judged = [
        row
        for row in findings[findings["metric"].isin(GAPS)].to_dict("records")
        if row["status"] != "not_assessable"
        and context.shows_finding(row)
        and row["window"] != ALL_MONTHS
    ]
    judged.sort(key=lambda row: STATUSES.index(row["status"]))
    rates = plain[plain["subject"].isin(steps_of(context)) & (plain["metric"] == "favourable_rate")]
    overrides = measured.overrides.assign(metric=measured.overrides["direction"], reference="")
    leads = gravest_by_subject(statuses, LIKE_FOR_LIKE_GAP, context)
    return render(
        "examination",
        context=context,
        subject_name=subject_name,
        max_rows=MAX_ROWS,
        rounded=listed(rounded_amounts(measured), 10),
        steps=steps_of(context),
        funnel=_funnel(rates, gravest_at_a_stage(statuses, context), context),
        stage_rates=_pivoted(rates.assign(metric=rates["subject"]), context),
        overrides=blocks_of(overrides, context),
        mean_gaps=[row for row in judged if row["metric"] == MEAN_GAP][:MAX_ROWS],
        amounts=[_amount(subject, groups, plain, context) for subject in columns.measured_amounts],
        unexplained=[row for row in judged if row["metric"] == LIKE_FOR_LIKE_GAP][:MAX_ROWS],
        methods=_methods(measured, context),
        leads=[_explained(row, measured, context) for row in leads[:_MAX_CHARTS]],
    )


def _pivoted(rates: pd.DataFrame, context: Context) -> dict[str, Any]:
    """A group's size is that at the first stage, so it must have a row there."""
    first = next(iter(steps_of(context)), "")
    blocks = blocks_of(rates, context)
    return {a: {g: row for g, row in own.items() if first in row} for a, own in blocks.items()}


def _funnel(rates: pd.DataFrame, lead: Row | None, context: Context) -> Markup:
    columns = context.params.columns
    attribute = (
        lead["attribute"]
        if lead and lead["attribute"] in columns.protected
        else next(iter(columns.protected))
    )
    stages = [columns.subject_of(stage.name) for stage in columns.stages]
    own = rates[(rates["attribute"] == attribute) & rates["n"].map(context.shows).astype(bool)]
    passed = (
        own.pivot(index="subject", columns="group", values="value").reindex(stages).dropna(axis=1)
    )
    largest = (
        own[own["group"].isin(passed)].groupby("group")["n"].max().nlargest(_MAX_CHARTED_GROUPS)
    )
    if len(largest) < 2 or not stages:
        return Markup()
    return funnel_chart(passed[largest.index], attribute, context)


def _amount(
    subject: str, groups: pd.DataFrame, plain: pd.DataFrame, context: Context
) -> dict[str, Any]:
    within = groups[(groups["subject"] == subject) & (groups["stratum"] != "")]
    within = within[within["attribute"].isin(context.params.columns.protected)]
    within = within.assign(attribute=within["attribute"] + ", within " + within["stratum"])
    blocks, own = blocks_of(within, context), plain[plain["subject"] == subject]
    return {
        "subject": subject,
        "overall": blocks_of(
            own[~own["metric"].isin([REGRESSION_GAP, LIKE_FOR_LIKE_GAP])], context
        ),
        "within": dict(list(blocks.items())[:MAX_ROWS]),
        "more": len(blocks) > MAX_ROWS,
        "absent": own[own["metric"].str.endswith("_rows")].head(MAX_ROWS).to_dict("records"),
    }


def _methods(measured: Measured, context: Context) -> list[dict[str, Any]]:
    """This month's raw gap, regression and flexible estimate, side by side."""
    rows = []
    gaps = measured.like_for_like
    for gap in (
        gaps[(gaps["stratum"] == "") & (gaps["group"] != "")].head(MAX_ROWS).to_dict("records")
    ):
        own = of_group(measured.groups, gap).set_index("metric")
        figures = own.reindex([REGRESSION_GAP, ODDS_RATIO, LIKE_FOR_LIKE_GAP]).to_dict("records")
        if gap["note"] != WITHHELD and context.shows(min(gap["n"], gap["reference_n"])):
            notes = own["note"].reindex([REGRESSION_GAP, LIKE_FOR_LIKE_GAP]).dropna()
            named = dict(zip(("regression", "odds", "flexible"), figures, strict=True))
            rows.append(gap | named | {"notes": list(dict.fromkeys(filter(None, notes)))})
    return rows


def _explained(row: Row, measured: Measured, context: Context) -> dict[str, Any]:
    parts = of_group(measured.drivers, row)
    parts = parts[parts["reference"] == row["reference"]]
    is_shown = len(parts) and context.shows(of_group(measured.like_for_like, row)["n"].min())
    notes = [f"{r['control']}: {r['note']}." for r in parts.to_dict("records") if r["note"]]
    return {
        "what": outcome_name(row["subject"], context),
        "chart": drivers_chart(parts, row, context) if is_shown else "",
        "cautions": [*cautions(row, measured, context), *notes] if is_shown else [],
    }
