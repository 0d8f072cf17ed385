"""The findings: each group's ratio against the floor, and how far the rule can be trusted."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from reaudit.disparity.counts import audited_subject
from reaudit.disparity.findings import STATUSES
from reaudit.disparity.tally import JOINT, attributes_of
from reaudit.disparity.verdict import gravest_first
from reaudit.monitoring.timeline import span_name
from reaudit.report.context import Context
from reaudit.report.inputs import AuditResults
from reaudit.report.page import render
from reaudit.report.words import chance, listed, plural, rate_words, who

MAX_ROWS = 60
"""A longer table is cut, gravest rows first. The CSV files keep every row."""
_MAX_GRID_COLUMNS = 6
_AXIS_END = 1.5


def section(results: AuditResults, context: Context) -> Markup:
    findings, periods = results.monitor.tables["findings"], results.review.periods
    reliability = results.monitor.tables["reliability"]
    assessed = findings[findings["status"] != "not_assessable"]
    tables = [
        _ratio_table(rows, metric, span_name(periods[window]), reliability, context)
        for (window, metric), rows in assessed.groupby(["window", "metric"], sort=False)
    ]
    ranked = gravest_first(findings, context.params.policy.floor)
    missed = [row for row in ranked if row["status"] == "not_assessable"]
    missed.sort(key=lambda row: (not row["open_since"], -row["n"]))
    alarms = reliability[reliability["figure"] != "power"].to_dict("records")
    return render(
        "findings",
        context=context,
        tables=tables,
        missed=missed[:MAX_ROWS],
        more_missed=len(missed[MAX_ROWS:]),
        periods={window: span_name(names) for window, names in periods.items()},
        alarms={(r["window"], r["figure"]): chance(r["value"], r["n"]) for r in alarms},
        grids=_grids(results, context),
        place=lambda ratio: f"{100 * min(ratio, _AXIS_END) / _AXIS_END:.1f}%",
        who=who,
    )


def _ratio_table(
    rows: pd.DataFrame, metric: str, period: str, reliability: pd.DataFrame, context: Context
) -> dict[str, Any]:
    power = reliability[reliability["figure"] == "power"]
    planted = power["true_ratio"].min()
    key = ["window", "attribute", "group", "metric", "stratum"]
    caught = power[power["true_ratio"] == planted].set_index(key)["value"].to_dict()
    rows = rows.assign(rank=rows["status"].map(STATUSES.index), closed=rows["open_since"] == "")
    kept = rows.sort_values(["closed", "rank", "value"]).head(MAX_ROWS)
    blocks = []
    for attribute in rows["attribute"].unique():
        for _, block in kept[kept["attribute"] == attribute].groupby(["stratum", "reference"]):
            records = block.sort_values("value").to_dict("records")
            blocks.append([{**r, "power": caught.get(tuple(r[k] for k in key))} for r in records])
    sizes = rows["status"].value_counts()
    said = {
        "breach": ("is in breach", "are in breach"),
        "warning": ("has a warning", "have a warning"),
        "inconclusive": ("is inconclusive", "are inconclusive"),
        "cleared": ("is cleared", "are cleared"),
    }
    tally = listed(plural(sizes[status], *said[status]) for status in said if status in sizes)
    return {
        "title": f"{period}: of {plural(len(rows), 'group', 'groups')} assessed, {tally}",
        "words": rate_words(metric, context),
        "blocks": blocks,
        "more": len(rows) - len(kept),
        "planted": planted,
    }


def _grids(results: AuditResults, context: Context) -> list[dict[str, Any]]:
    """For each pair of attributes, the rate in every combination, over the longest window."""
    findings, window = results.monitor.tables["findings"], list(results.review.periods)[-1]
    groups = results.monitor.tables["window_groups"] if window else results.count.tables["groups"]
    rates = groups[
        (groups["subject"] == audited_subject(context.params.columns))
        & (groups["window"] == window)
        & (groups["stratum"] == "")
        & (groups["metric"] == "favourable_rate")
    ]
    judged = findings[(findings["window"] == window) & (findings["metric"] == "impact_ratio")]
    statuses = judged[judged["stratum"] == ""].set_index(["attribute", "group"])["status"].to_dict()
    grids = []
    for attribute, parts in attributes_of(context.params.columns).items():
        cells = rates[rates["attribute"] == attribute].set_index("group")
        large = cells[
            cells["n"]
            >= max(context.params.policy.min_group_size, context.params.report.suppress_below)
        ]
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
        down, across = down[:MAX_ROWS], across[:_MAX_GRID_COLUMNS]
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
                "period": span_name(results.review.periods[window]),
                "is_cut": len(down) * len(across) < len(first) * len(second),
            }
        )
    return grids
