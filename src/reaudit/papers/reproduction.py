"""Runs one experiment of the plan, and sets its figures beside the published ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base.tables import Row, Table
from reaudit.base.workers import Workers
from reaudit.learning.dataset import Dataset, Rows, prepare
from reaudit.papers import flipping, protocol, sweeps
from reaudit.papers.codings import recoded
from reaudit.papers.experiments import draw_pictures
from reaudit.papers.pictures import weight_correlation
from reaudit.papers.plan import Experiment
from reaudit.papers.scores import groups_from_worst_off
from reaudit.proxies.representations import probe_representation
from reaudit.settings.columns import Columns
from reaudit.settings.represent import Nrl, Probe

BESIDE_PUBLISHED = Table(
    "reproduction",
    {
        **dict.fromkeys(["experiment", "source", "method", "metric", "group"], "str"),
        **dict.fromkeys(["published", "ours", "spread"], "float"),
        **dict.fromkeys(["status", "note"], "str"),
        **dict.fromkeys(["lowest_coding", "highest_coding"], "float"),
    },
)
_KEY = ["method", "metric", "group"]
_PROBED = ("boosted_probe_auc", "mean_score_gap", "k_times_w1", "weight_correlation")


@dataclass(frozen=True)
class ExperimentResult:
    figures: pd.DataFrame
    """The figures, as returned by `protocol.summarise_runs`."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)


def run(
    experiment: Experiment, frame: pd.DataFrame, columns: Columns, *, seed: int, workers: Workers
) -> ExperimentResult:
    if experiment.classifiers:
        return _trade_off(experiment, frame, columns, seed, workers)
    dataset = Dataset.encode(*prepare(frame, columns, experiment.normalize, seed=seed))
    rows, groups = dataset.preparation.encode(dataset.frame), dataset.preparation.groups
    entrants, c = experiment.entrants, experiment.c
    compared = protocol.run_protocol(
        entrants, rows, groups, repeats=experiment.repeats, c=c, seed=seed, workers=workers
    )
    records, group = list(_about(rows)), int(groups_from_worst_off(rows)[0])
    tables: dict[str, pd.DataFrame] = {}
    facts: dict[str, Any] = {"group": groups[group]}
    if drawn := entrants.get(experiment.pictures):
        fitted = drawn.fit(rows, seed, workers.device)
        panels, tables["projection"], tables["encoder_weights"] = draw_pictures(
            rows, group, dataset.preparation, fitted, c
        )
        facts["panels"] = panels
        found = probe_representation(fitted, dataset, Probe(), c, seed).overall
        found["weight_correlation"] = weight_correlation(tables["encoder_weights"])
        records += [
            {"method": experiment.pictures, "metric": m, "value": found[m]} for m in _PROBED
        ]
        parts = dataset.train, dataset.validation
        points = sweeps.sweep(
            *parts, Nrl.model_validate(drawn.settings), c=c, seed=seed, workers=workers
        )
        tables["sweeps"] = published.SWEEPS.of(points)
    if fair := entrants.get(experiment.flipping):
        flips = flipping.flip_and_find(rows, fair.fit(rows, seed, workers.device), c=c, seed=seed)
        tables["flipping"], facts["auc"] = published.FLIPPING.of(flips.curves), flips.auc
        records += [
            {"method": "flipping", "metric": "flipped", "value": flips.flipped},
            {"method": "flipping", "metric": "s_d_auc", "value": flips.auc["s_d"]},
            {"method": "original", "metric": "restored", "value": flips.restored["original"]},
            {"method": experiment.flipping, "metric": "restored", "value": flips.restored["fair"]},
        ]
    figures = pd.concat([compared, protocol.summarise_runs(records)])
    if experiment.recoded:
        ranges = _over_codings(experiment, dataset, compared, seed, workers)
        figures = figures.join(ranges, on=_KEY)
    return ExperimentResult(figures, tables, facts)


def _over_codings(
    experiment: Experiment, dataset: Dataset, own: pd.DataFrame, seed: int, workers: Workers
) -> pd.DataFrame:
    """Each figure's range, over the experiment's own coding and the others."""
    entrants = {name: experiment.entrants[name] for name in experiment.recoded}
    groups, c = dataset.preparation.groups, experiment.c
    runs = (
        protocol.run_protocol(entrants, rows, groups, repeats=1, c=c, seed=seed, workers=workers)
        for rows in recoded(dataset.frame, dataset.preparation)
    )
    every = pd.concat([own[own["method"].isin(entrants)], *runs])
    return every.groupby(_KEY)["mean"].agg(lowest_coding="min", highest_coding="max")


def beside_published(
    name: str, experiment: Experiment, figures: pd.DataFrame, tolerances: dict[str, float]
) -> pd.DataFrame:
    """Mark each figure reproduced, missed or not comparable. Doing better is a miss too."""
    ours = figures.set_index(_KEY)
    records = []
    for figure in experiment.published:
        values = figure.value if isinstance(figure.value, dict) else {"": figure.value}
        for group, value in values.items():
            found = ours.loc[(figure.method, figure.metric, group)]
            status = "not comparable"
            if figure.metric in tolerances and not experiment.stands_in:
                close = abs(found["mean"] - value) <= tolerances[figure.metric]
                status = "reproduced" if close else "missed"
            records.append(
                figure.model_dump()
                | {"experiment": name, "group": group, "published": value, "status": status}
                | {"ours": found["mean"], "spread": found["spread"]}
                | found.filter(like="_coding").to_dict()
                | {"note": "" if status == "reproduced" else figure.why}
            )
    return BESIDE_PUBLISHED.of(records)


def _about(rows: Rows) -> Iterator[Row]:
    figures = {
        "rows": len(rows),
        "smallest_group_share": np.bincount(rows.group[rows.group >= 0]).min() / len(rows),
        "favourable_share": rows.label.mean(),
    }
    return ({"method": "data", "metric": name, "value": value} for name, value in figures.items())


def _trade_off(
    experiment: Experiment, frame: pd.DataFrame, columns: Columns, seed: int, workers: Workers
) -> ExperimentResult:
    from reaudit.papers.trade_off import run_split

    seeds = range(seed, seed + experiment.repeats)
    splits = list(workers.map(run_split, seeds, frame, columns, experiment, workers.device))
    points = pd.DataFrame([point for _, points in splits for point in points])
    curves = points.groupby(["method", "access", "criterion", "lambda"], as_index=False).mean()
    figures = protocol.summarise_runs(record for records, _ in splits for record in records)
    return ExperimentResult(figures, {"curves": curves})
