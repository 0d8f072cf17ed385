"""The report for programs: the tables, summary.json, and DVC's metrics and plot."""

import json
from typing import Any

import pandas as pd

from reaudit.base import published
from reaudit.base.metrics import METRICS
from reaudit.disparity.findings import ALL_MONTHS, FindingName
from reaudit.monitoring.month import MonthAudit
from reaudit.report.context import Context
from reaudit.report.first_screen import first_screen
from reaudit.report.glance import glances
from reaudit.report.inputs import AuditResults
from reaudit.report.page import is_defined

SUMMARY_FORMAT = 1
_TRACKED = ("accuracy", "ddp", "deo", "auc")
_EVEN_IF_SKIPPED = (published.PROXIES, published.REPRESENTATIONS, published.REPRESENTATION_GROUPS)


def published_tables(results: AuditResults) -> dict[str, pd.DataFrame]:
    """Each stage's tables that have a published table's name."""
    tables = {table.name: table.of() for table in _EVEN_IF_SKIPPED} | {
        name: table
        for result in vars(results).values()
        for name, table in vars(result).items()
        if name in published.TABLES and isinstance(table, pd.DataFrame)
    }
    found = results.alternatives
    return tables | {
        "groups": pd.concat(
            [results.measured.groups, results.month.window_groups, found.model_groups]
        ),
        "models": pd.concat([found.models, found.challenger_models]),
    }


def summary(results: AuditResults, context: Context) -> dict[str, Any]:
    review, premises, data = results.month.review, results.month.premises, results.validated.summary
    return {
        "format": SUMMARY_FORMAT,
        "snapshot": context.snapshot,
        "title": context.params.report.title,
        "verdict": review.verdict,
        "headline": first_screen(results, context).sentences,
        "rows_read": data.rows_read,
        "rows_audited": data.rows_audited,
        "open_findings": _open_findings(results.month, context),
        "new_breaches": [finding.model_dump() for finding in review.new_breaches],
        "failed_premises": list(premises.loc[premises["withholds"] != "", "premise"].unique()),
        "not_tested": [
            FindingName.of(row).model_dump() | {"reason": row["note"]}
            for row in results.month.not_tested.to_dict("records")
        ],
        "label_problem": review.label_problem,
        "warnings": data.warnings,
        "fairer_model": results.alternatives.verdict,
        "champion": results.champion,
        "challengers": results.challengers,
    }


def _open_findings(month: MonthAudit, context: Context) -> list[dict[str, Any]]:
    """Gravest first. Those that fold under another come last, and have no figure."""
    first = {g.entry.finding.key: g for g in glances(month, context) if g.entry}
    entries = {entry.finding.key: entry for entry in month.review.open_findings}
    return [
        entries[key].as_published() | (first[key].as_published() if key in first else {})
        for key in dict.fromkeys([*first, *entries])
    ]


def experiment_metrics(results: AuditResults) -> dict[str, Any]:
    """Few enough to read in `dvc metrics show` and `dvc exp show`."""
    findings, found = results.month.findings, results.alternatives
    assessed = findings[
        (findings["status"] != "not_assessable")
        & (findings["window"] != ALL_MONTHS)
        & findings["metric"].isin(METRICS)
    ]
    worse = assessed["metric"].map(lambda name: METRICS[name].worse)
    extremes = {
        "lowest_ratio": assessed.loc[worse == "lower", "value"].min(),
        "highest_ratio": assessed.loc[worse == "higher", "value"].max(),
    }
    metrics: dict[str, Any] = {"open_findings": len(results.month.review.open_findings)}
    metrics |= {name: float(value) for name, value in extremes.items() if is_defined(value)}
    for role, model in (("baseline", found.baseline), ("recommended", found.recommended)):
        if model and (figures := {k: model[k] for k in _TRACKED if is_defined(model[k])}):
            metrics[role] = figures
    return metrics


def frontier_points(results: AuditResults) -> list[dict[str, Any]]:
    models = results.alternatives.models.dropna(subset=["accuracy", "ddp"])
    points: list[dict[str, Any]] = json.loads(
        models[["model", "setting", "access", "accuracy", "ddp"]].to_json(orient="records")
    )
    return points
