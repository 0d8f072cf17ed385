"""The findings: each group's ratio against its limit, and how far the rule can be trusted."""

import math
from typing import Any

import pandas as pd
from markupsafe import Markup

from reaudit.base.matching import JOINT, counted
from reaudit.base.metrics import METRICS
from reaudit.disparity.attributes import attributes_of
from reaudit.disparity.evidence.period import span_name
from reaudit.disparity.findings import ALL_MONTHS, STATUSES
from reaudit.disparity.non_answers import NOT_JUDGED
from reaudit.report.context import Context
from reaudit.report.inputs import AuditResults
from reaudit.report.page import render
from reaudit.report.words import about, chance, limit_words, listed, rate_words, subject_name

MAX_ROWS = 60
"""A longer table is cut, gravest rows first. The CSV files keep every row."""
_MAX_GRID_COLUMNS = 6
_MAX_LASTING = 10


def section(results: AuditResults, context: Context) -> Markup:
    findings, periods = results.month.findings, results.month.review.periods
    reliability = results.month.reliability
    assessed = findings[findings["status"] != "not_assessable"]
    lasting = assessed[assessed["window"] == ALL_MONTHS]
    assessed = assessed[assessed["metric"].isin(METRICS) & (assessed["window"] != ALL_MONTHS)]
    lasting = lasting.assign(silent=lasting["status"] == "inconclusive")
    tables = [
        _ratio_table(rows, metric, span_name(periods[window]), reliability, context.about(subject))
        for (window, subject, metric), rows in assessed.groupby(
            ["window", "subject", "metric"], sort=False
        )
    ]
    ranked = results.month.statuses.to_dict("records")
    missed = [row for row in ranked if row["status"] == "not_assessable"]
    missed.sort(key=lambda row: (not row["open_since"], -row["n"]))
    alarms = reliability[reliability["figure"] != "power"].to_dict("records")
    return render(
        "findings",
        context=context,
        tables=tables,
        lasting=lasting.sort_values(["silent", "p_breach"]).to_dict("records"),
        max_lasting=_MAX_LASTING,
        missed=missed[:MAX_ROWS],
        more_missed=len(missed[MAX_ROWS:]),
        periods={window: span_name(names) for window, names in periods.items()},
        alarms={(r["window"], r["figure"]): chance(r["value"], r["n"]) for r in alarms},
        grids=_grids(results, context),
        limits={
            name: limit_words(name, context)
            for name in dict.fromkeys([*context.params.policy.metrics, *assessed["metric"]])
        },
        about=about,
        rate_words=rate_words,
    )


def _ratio_table(
    rows: pd.DataFrame, metric: str, period: str, reliability: pd.DataFrame, context: Context
) -> dict[str, Any]:
    sign, limit = METRICS[metric].sign, context.params.policy.limit(METRICS[metric])
    axis_end = 1.5 if sign > 0 else math.ceil(3 * limit)
    power = reliability[(reliability["figure"] == "power") & (reliability["metric"] == metric)]
    planted = sign * (sign * power["true_ratio"]).min()
    key = ["window", "subject", "attribute", "group", "metric", "stratum"]
    caught = power[power["true_ratio"] == planted].set_index(key)["value"].to_dict()
    rows = rows.assign(
        rank=rows["status"].map(STATUSES.index),
        closed=rows["open_since"] == "",
        standing=sign * rows["value"],
    )
    kept = rows.sort_values(["closed", "rank", "standing"]).head(MAX_ROWS)
    blocks = []
    for attribute in rows["attribute"].unique():
        for _, block in kept[kept["attribute"] == attribute].groupby(["stratum", "reference"]):
            by_group = {r["group"]: r for r in block.sort_values("standing").to_dict("records")}
            records = [by_group[group] for group in context.in_order(attribute, by_group)]
            blocks.append([{**r, "power": caught.get(tuple(r[k] for k in key))} for r in records])
    sizes = rows["status"].value_counts()
    said = {
        "breach": ("is in breach", "are in breach"),
        "warning": ("has a warning", "have a warning"),
        "inconclusive": ("is inconclusive", "are inconclusive"),
        "cleared": ("is cleared", "are cleared"),
    }
    tally = listed(counted(sizes[status], *said[status]) for status in said if status in sizes)
    heading = period if context.judges_impact_only else f"{period}, {context.ratio_name(metric)}"
    heading += f", {subject_name(context.stage)}" if context.stage else ""
    return {
        "metric": metric,
        "limit": limit,
        "axis_end": axis_end,
        "place": lambda ratio: f"{100 * min(ratio, axis_end) / axis_end:.1f}%",
        "title": f"{heading}: of {counted(len(rows), 'group')} assessed, {tally}",
        "words": rate_words(metric, context),
        "blocks": blocks,
        "more": len(rows) - len(kept),
        "planted": planted,
    }


def _grids(results: AuditResults, context: Context) -> list[dict[str, Any]]:
    """For each pair of attributes, the rate in every combination, over the longest window."""
    findings, window = results.month.findings, list(results.month.review.periods)[-1]
    groups = results.month.window_groups if window else results.measured.groups
    rates = groups[
        (groups["subject"] == context.params.columns.subject)
        & (groups["window"] == window)
        & (groups["stratum"] == "")
        & (groups["metric"] == "favourable_rate")
        & (groups["note"] != NOT_JUDGED)
    ]
    of_rates = [name for name, metric in METRICS.items() if not metric.is_error_rate]
    judged = findings[(findings["window"] == window) & findings["metric"].isin(of_rates)]
    judged = judged[judged["subject"] == context.params.columns.subject]
    judged = judged[judged["stratum"] == ""].to_dict("records")
    judged.sort(key=lambda row: -STATUSES.index(row["status"]))
    statuses = {(row["attribute"], row["group"]): row["status"] for row in judged}
    grids = []
    for attribute, parts in attributes_of(context.params.columns).items():
        cells = rates[rates["attribute"] == attribute].set_index("group")
        large = cells[
            cells["n"]
            >= max(context.params.policy.min_group_size, context.params.report.suppress_below)
        ]
        large = large.dropna(subset="value")
        if len(parts) != 2 or len(large) < 2:
            continue
        first, second = (
            list(
                rates[rates["attribute"] == part].sort_values("n", ascending=False, kind="stable")[
                    "group"
                ]
            )
            for part in parts
        )
        flipped = len(second) > len(first)
        down, across = (second, first) if flipped else (first, second)
        down = context.in_order(parts[flipped], down[:MAX_ROWS])
        across = context.in_order(parts[not flipped], across[:_MAX_GRID_COLUMNS])
        found = cells.to_dict("index")
        names = [[JOINT.join((b, a) if flipped else (a, b)) for b in across] for a in down]
        grids.append(
            {
                "lowest": (large["value"].idxmin(), large["value"].min()),
                "highest": (large["value"].idxmax(), large["value"].max()),
                "corner": parts[flipped],
                "across": across,
                "rows": {
                    heading: [(found.get(name), statuses.get((attribute, name))) for name in row]
                    for heading, row in zip(down, names, strict=True)
                },
                "period": span_name(results.month.review.periods[window]),
                "is_cut": len(down) * len(across) < len(first) * len(second),
            }
        )
    return grids
