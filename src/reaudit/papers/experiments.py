"""The NRL paper's experiments on an audited snapshot, as params choose them."""

from dataclasses import dataclass

import pandas as pd
from pydantic import BaseModel

from reaudit.base.workers import Workers
from reaudit.learning.dataset import CannotApply, Dataset, Preparation, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.registry import ORIGINAL, ORIGINAL_P
from reaudit.papers import flipping, pictures, protocol, sweeps
from reaudit.papers.records import table
from reaudit.papers.review import review_list
from reaudit.papers.scores import groups_from_worst_off
from reaudit.settings.params import Params


class Flips(BaseModel):
    flipped: int
    restored: dict[str, float]
    auc: dict[str, float]


class StudySummary(BaseModel):
    attribute: str
    group: str
    """The group that the pictures and the flips set against the rest."""
    panels: list[pictures.Panel] = []
    listed_for_review: int | None = None
    flips: Flips | None = None
    left_out: list[str] = []
    """What params asked for and could not be done, and why."""


@dataclass(frozen=True)
class Experiments:
    summary: StudySummary
    tables: dict[str, pd.DataFrame]
    review: pd.DataFrame | None
    """One row a person: never published."""


def run_experiments(
    dataset: Dataset, nrl: Fitted | None, params: Params, workers: Workers
) -> Experiments:
    preparation, wanted, c, seed = dataset.preparation, params.study, params.classify.c, params.seed
    rows = preparation.encode(dataset.frame)
    group = int(groups_from_worst_off(rows)[0])
    summary = StudySummary(attribute=preparation.attribute, group=preparation.groups[group])
    summary.panels, tables = draw_pictures(rows, group, preparation, nrl, c)
    review = None

    def can_do(what: str, asked: object, *, needs_labels: bool) -> bool:
        if asked and not nrl:
            summary.left_out.append(f"{what} needs a fitted NRL representation")
        elif asked and needs_labels and not dataset.has_labels:
            summary.left_out.append(f"{what} needs labels")
        else:
            return bool(asked)
        return False

    if can_do("The review list", wanted.review_rows, needs_labels=True) and nrl:
        review = review_list(dataset, rows, nrl, length=wanted.review_rows, c=c)
        summary.listed_for_review = len(review)
    if can_do("The flipping experiment", wanted.flipping, needs_labels=True) and nrl:
        try:
            found = flipping.flip_and_find(rows, nrl, c=c, seed=seed)
        except CannotApply as reason:
            summary.left_out.append(f"The flipping experiment was not run: {reason}")
        else:
            summary.flips = Flips.model_validate(found, from_attributes=True)
            tables["flipping"] = table(found.curves, flipping.CURVE_COLUMNS)
    if can_do("Each sweep", wanted.sweeps, needs_labels=False):
        parts = dataset.train, dataset.validation
        points = sweeps.sweep(*parts, params.represent.nrl, c=c, seed=seed, workers=workers)
        tables["sweeps"] = table(points, sweeps.SWEEP_COLUMNS)
    if can_do("The paper's protocol", wanted.paper_protocol, needs_labels=True):
        entrants, groups = protocol.paper_entrants(params.represent), preparation.groups
        tables["paper_protocol"] = protocol.run_protocol(
            entrants, rows, groups, repeats=wanted.repeats, c=c, seed=seed, workers=workers
        )
    return Experiments(summary, tables, review)


def draw_pictures(
    rows: Rows, group: int, preparation: Preparation, nrl: Fitted | None, c: float
) -> tuple[list[pictures.Panel], dict[str, pd.DataFrame]]:
    drawn = [ORIGINAL, ORIGINAL_P, *([nrl] if nrl else [])]
    projections = [pictures.project(fitted, rows, group, c) for fitted in drawn]
    bins = (record for _, records in projections for record in records)
    weights = pictures.feature_weights(nrl, rows, group, preparation) if nrl else ()
    return [panel for panel, _ in projections], {
        "projection": table(bins, pictures.PROJECTION_COLUMNS),
        "encoder_weights": table(weights, pictures.WEIGHT_COLUMNS),
    }
