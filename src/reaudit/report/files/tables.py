"""The report for programs: the tables, and DVC's metrics and plot."""

import json
from typing import Any

import pandas as pd

from reaudit.base import published
from reaudit.base.metrics import METRICS
from reaudit.disparity.findings import ALL_MONTHS
from reaudit.report.inputs import AuditResults
from reaudit.report.sentences.text import is_defined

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
