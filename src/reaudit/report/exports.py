"""The report for programs: the tables, summary.json, and DVC's metrics and plot."""

import json
from typing import Any

import pandas as pd

from reaudit.report.context import Context
from reaudit.report.inputs import AuditResults

SUMMARY_FORMAT = 1
_MORE_GROUPS = ("window_groups", "model_groups")
_PAGE_ONLY = ("matured_groups",)


def published_tables(results: AuditResults) -> dict[str, pd.DataFrame]:
    tables = {
        name: table
        for stage in results.stages()
        for name, table in getattr(results, stage).tables.items()
        if name not in _PAGE_ONLY
    }
    more = [tables.pop(name) for name in _MORE_GROUPS if name in tables]
    tables["groups"] = pd.concat([tables["groups"], *(table for table in more if len(table))])
    return tables


def summary(results: AuditResults, context: Context) -> dict[str, Any]:
    review = results.review
    return {
        "format": SUMMARY_FORMAT,
        "snapshot": context.snapshot,
        "title": context.params.report.title,
        "verdict": review.verdict,
        "headline": results.headline(context).sentences,
        "rows_read": results.validate.summary["rows_read"],
        "rows_audited": results.validate.summary["rows_audited"],
        "open_findings": [
            {
                **entry.finding.model_dump(),
                "open_since": entry.since,
                "last_breach": entry.last_breach,
            }
            for entry in review.open_findings
        ],
        "new_breaches": [finding.model_dump() for finding in review.new_breaches],
        "label_problem": review.label_problem,
        "warnings": results.validate.summary["warnings"],
        "fairer_model": results.measure.summary.get("verdict"),
        "champion": results.champion,
    }


def experiment_metrics(results: AuditResults) -> dict[str, Any]:
    """Few enough to read in `dvc metrics show` and `dvc exp show`."""
    findings = results.monitor.tables["findings"]
    ratios = findings.loc[findings["status"] != "not_assessable", "value"]
    metrics: dict[str, Any] = {"open_findings": len(results.review.open_findings)}
    if len(ratios):
        metrics["lowest_ratio"] = float(ratios.min())
    for role in ("baseline", "recommended"):
        model = results.measure.summary.get(role) or {}
        if figures := {k: model[k] for k in ("accuracy", "ddp", "deo") if model.get(k) is not None}:
            metrics[role] = figures
    return metrics


def frontier_points(results: AuditResults) -> list[dict[str, Any]]:
    models = results.measure.tables["models"].dropna(subset=["accuracy", "ddp"])
    points: list[dict[str, Any]] = json.loads(
        models[["model", "setting", "access", "accuracy", "ddp"]].to_json(orient="records")
    )
    return points
