"""The aggregates behind the NRL paper's Figures 1 and 4. No row stands for one person."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import BaseModel
from scipy.stats import wasserstein_distance

from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.learning.classifiers.ridge import fit_ridge
from reaudit.learning.dataset import UNKNOWN, Preparation, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.moments import Axes
from reaudit.learning.representations.reconstruction import reconstruct

EDGES = np.linspace(-3, 3, 13)
"""Of the bins on each principal component, in standard deviations. The outer bins are open."""


class Panel(BaseModel):
    method: str
    overlap: float
    """The share of the two sides' binned densities that coincides."""
    boundary: tuple[float, float, float] | None
    """A ridge classifier on the two components favours where a·x + b·y + c ≥ 0."""


def project(fitted: Fitted, rows: Rows, group: int, c: float) -> tuple[Panel, list[Row]]:
    """Binned densities of a group and the rest on the first two principal components.

    The components are those of the decoded features, since a white Z has no leading direction.
    """
    values = reconstruct(fitted, rows, rows) if fitted.weights else rows.inputs(fitted.access)
    axes = Axes.fit(values, rows.weight)
    points = np.zeros((len(rows), 2))
    points[:, : len(axes.variances)] = axes.project(values, 2)
    centres = (EDGES[1:] + EDGES[:-1]) / 2
    records, densities = [], []
    for side, inside in _sides(rows, group).items():
        x, y = points[inside].clip(centres[0], centres[-1]).T
        counts = np.histogram2d(x, y, EDGES)[0]
        density = np.histogram2d(x, y, EDGES, weights=rows.weight[inside])[0]
        densities.append(density / density.sum())
        records += [
            {"method": fitted.method, "side": side, "x": centres[i], "y": centres[j]}
            | {"share": densities[-1][i, j], "n": counts[i, j]}
            for i, j in np.argwhere(counts)
        ]
    boundary = None
    if UNKNOWN not in rows.label:
        ridge = fit_ridge(points, rows.label, rows.weight, c=c)
        boundary = (*ridge["coefficients"], ridge["intercept"].item())
    overlap = np.minimum(*densities).sum()
    return Panel(method=fitted.method, overlap=overlap, boundary=boundary), records


def feature_weights(
    fitted: Fitted, rows: Rows, group: int, preparation: Preparation
) -> Iterator[Row]:
    """Each feature's W1 between a group and the rest, and its weight in a linear encoder.

    A weight is per standard deviation. A feature of several columns gets the root of their squares.
    """
    if "encoder2" in fitted.weights:
        return
    inputs = rows.inputs(fitted.access)
    sources = np.array(preparation.features.sources + preparation.protected.sources)
    first, second = (rows.weight * side for side in _sides(rows, group).values())
    # Between columns of 0 and 1 it is the difference of their means.
    distance = np.abs(np.einsum("n,nd->d", first / first.sum() - second / second.sum(), inputs))
    for at in np.flatnonzero(((inputs != 0) & (inputs != 1)).any(axis=0)):
        distance[at] = wasserstein_distance(inputs[:, at], inputs[:, at], first, second)
    weight = np.linalg.norm(fitted.weights["encoder0"], axis=1) * inputs.std(axis=0)
    for source in dict.fromkeys(sources[: len(weight)]):
        columns = np.flatnonzero(sources == source)
        yield {
            "feature": schema.source_name(str(source)),
            "distance": np.linalg.norm(distance[columns]),
            "encoder_weight": np.linalg.norm(weight[columns]),
        }


def weight_correlation(weights: pd.DataFrame) -> float:
    """Spearman's, between each feature's distance and its weight in encoder_weights.csv."""
    return float(weights[["distance", "encoder_weight"]].corr("spearman").iloc[0, 1])


def weight_trend(weights: pd.DataFrame) -> int:
    """1 or −1 if the encoder's weights rise or fall with the features' distances, and otherwise 0.

    The rank correlation must be significant at 5%, and must hold for the two features that differ
    most between the groups, since those matter most.
    """
    correlation, furthest = weight_correlation(weights), weights.nlargest(2, "distance").index
    if not abs(correlation) * np.sqrt(len(weights) - 1) > 1.96:
        return 0
    sign, weight = int(np.sign(correlation)), weights["encoder_weight"]
    return sign if (sign * (weight[furthest] - weight.drop(furthest).mean()) > 0).all() else 0


def _sides(rows: Rows, group: int) -> dict[str, np.ndarray]:
    return {"group": rows.group == group, "rest": (rows.group >= 0) & (rows.group != group)}
