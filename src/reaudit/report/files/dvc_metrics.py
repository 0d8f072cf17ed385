"""The files behind `dvc metrics`, `dvc exp show` and `dvc plots`, which compare the methods."""

from collections.abc import Iterable
from typing import Any

from reaudit.alternatives.comparison import Alternatives
from reaudit.base.metrics import METRICS
from reaudit.base.tables import Row
from reaudit.disparity.findings import ALL_MONTHS
from reaudit.monitoring.month import MonthAudit
from reaudit.report.sentences.text import is_defined

FIGURES = ("accuracy", "f1", "auc", "score_parity", "ddp", "deo")
"""The columns of models.csv that DVC tracks. dvc.yaml has a plot for each."""


def dvc_files(month: MonthAudit, found: Alternatives) -> dict[str, Any]:
    """The contents of each JSON file that dvc.yaml names under `metrics` and `plots`."""
    return {
        "metrics.json": _finding_metrics(month) | model_metrics(found),
        "methods.json": plot_points(found.one_per_method),
        "frontier.json": plot_points(found.models.to_dict("records")),
    }


def model_metrics(found: Alternatives) -> dict[str, Any]:
    """The figures of the baseline, the recommended model and one model of each method.

    An undefined figure is left out, and so is a model that has none. A method's entry also gives
    its model's setting and flaw, if it has them, since an experiment can change which is shown.
    """
    sections = {
        "baseline": _figures(found.baseline),
        "recommended": _figures(found.recommended),
        "methods": {
            row["model"]: figures | {name: row[name] for name in ("setting", "flaw") if row[name]}
            for row in found.one_per_method
            if (figures := _figures(row))
        },
    }
    return {name: section for name, section in sections.items() if section}


def plot_points(models: Iterable[Row]) -> list[dict[str, Any]]:
    """One point for each model that has a figure.

    An undefined figure is null, which the templates skip. If its key were absent from every
    point, DVC would draw no plot at all.
    """
    return [
        {name: row[name] for name in ("model", "setting", "access", "flaw")}
        | dict.fromkeys(FIGURES)
        | figures
        for row in models
        if (figures := _figures(row))
    ]


def _figures(model: Row | None) -> dict[str, float]:
    return {name: float(model[name]) for name in FIGURES if model and is_defined(model[name])}


def _finding_metrics(month: MonthAudit) -> dict[str, float]:
    findings = month.findings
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
    defined = {name: float(value) for name, value in extremes.items() if is_defined(value)}
    return {"open_findings": len(month.review.open_findings), **defined}
