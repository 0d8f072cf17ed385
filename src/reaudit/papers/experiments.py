"""The NRL paper's experiments on an audited snapshot, as params choose them."""

from dataclasses import dataclass, replace

import pandas as pd
from pydantic import BaseModel

from reaudit.base import published
from reaudit.base.workers import Workers
from reaudit.learning.dataset import CannotApply, Dataset, Preparation, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.registry import ORIGINAL, ORIGINAL_P
from reaudit.papers import flipping, pictures, protocol, sweeps
from reaudit.papers.review import review_list
from reaudit.papers.scores import groups_from_worst_off
from reaudit.settings.params import Params


class Flips(BaseModel):
    flipped: int
    restored: dict[str, float]
    auc: dict[str, float]


@dataclass(frozen=True)
class Experiments:
    """The results of the experiments. One that was not run has no table."""

    attribute: str
    group: str
    """The group that the pictures and the flips set against the rest."""
    panels: list[pictures.Panel]
    projection: pd.DataFrame
    encoder_weights: pd.DataFrame
    left_out: dict[str, str]
    """Why a requested experiment could not be run, by its key under `study`."""
    listed_for_review: int | None = None
    flips: Flips | None = None
    flipping: pd.DataFrame | None = None
    sweeps: pd.DataFrame | None = None
    paper_protocol: pd.DataFrame | None = None


def run_experiments(
    dataset: Dataset, nrl: Fitted | None, params: Params, workers: Workers
) -> tuple[Experiments, pd.DataFrame | None]:
    """The experiments, and the review list, which has one row a person and is never published."""
    preparation, wanted, c, seed = dataset.preparation, params.study, params.classify.c, params.seed
    rows = preparation.encode(dataset.frame)
    group, left_out = int(groups_from_worst_off(rows)[0]), {}
    drawn = draw_pictures(rows, group, preparation, nrl, c)
    done, review = Experiments(preparation.attribute, preparation.groups[group], *drawn, {}), None

    def can_do(key: str, *, needs_labels: bool) -> bool:
        if getattr(wanted, key) and not nrl:
            left_out[key] = "it needs a fitted NRL representation"
        elif getattr(wanted, key) and needs_labels and not dataset.has_labels:
            left_out[key] = "it needs labels"
        return bool(getattr(wanted, key)) and key not in left_out

    if can_do("review_rows", needs_labels=True) and nrl:
        review = review_list(dataset, rows, nrl, length=wanted.review_rows, c=c)
        done = replace(done, listed_for_review=len(review))
    if can_do("flipping", needs_labels=True) and nrl:
        try:
            found = flipping.flip_and_find(rows, nrl, c=c, seed=seed)
        except CannotApply as reason:
            left_out["flipping"] = str(reason)
        else:
            flips = Flips.model_validate(found, from_attributes=True)
            done = replace(done, flips=flips, flipping=published.FLIPPING.of(found.curves))
    if can_do("sweeps", needs_labels=False):
        parts = dataset.train, dataset.validation
        points = sweeps.sweep(*parts, params.represent.nrl, c=c, seed=seed, workers=workers)
        done = replace(done, sweeps=published.SWEEPS.of(points))
    if can_do("paper_protocol", needs_labels=True):
        entrants, groups = protocol.paper_entrants(params.represent), preparation.groups
        table = protocol.run_protocol(
            entrants, rows, groups, repeats=wanted.repeats, c=c, seed=seed, workers=workers
        )
        done = replace(done, paper_protocol=table)
    return replace(done, left_out=left_out), review


def draw_pictures(
    rows: Rows, group: int, preparation: Preparation, nrl: Fitted | None, c: float
) -> tuple[list[pictures.Panel], pd.DataFrame, pd.DataFrame]:
    """The panels, projection.csv and encoder_weights.csv."""
    drawn = [ORIGINAL, ORIGINAL_P, *([nrl] if nrl else [])]
    projections = [pictures.project(fitted, rows, group, c) for fitted in drawn]
    bins = (record for _, records in projections for record in records)
    weights = pictures.feature_weights(nrl, rows, group, preparation) if nrl else ()
    panels = [panel for panel, _ in projections]
    return panels, published.PROJECTION.of(bins), published.ENCODER_WEIGHTS.of(weights)
