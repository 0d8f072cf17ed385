"""The KDE penalty of Cho, Hwang and Suh (2020) as LightGBM's objective.

The plain trees are boosted further on cross-entropy + Σ λ × (floor × one group's rate − another's).
A rate is the mean of Φ((margin − cut) / h), so only people near the cut are moved, and the ranking
survives. The floors rise toward 1 round by round, and each λ follows its own floor's shortfall.
Every stop on the way is a model, so one run gives the whole curve. Groups enter the gradient
alone: the trees never see one.

The target is the plain trees' own score and not the label. Further rounds then do not fit noise,
and applicants with no label count toward the rates.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit, logit

from reaudit.base.workers import Workers
from reaudit.learning.classifiers.floors import Floors
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.classifiers.trees import Weights, booster_of, predictor
from reaudit.learning.fitted import Fitted
from reaudit.settings.classify import KdeTrees

STEP = 0.2
MAX_LEAVES, ROWS_PER_LEAF = 6, 1500
"""Limits on tree size. Larger trees memorise groups, and close the gap only on training rows."""
LEAF_ROWS = 100
PARITY_AT = 0.9
"""The share of the rounds by which the floors reach 1."""
INTEGRAL_GAIN, PROPORTIONAL_GAIN = 0.6, 3.0
"""The gains of the PI controller that adjusts each λ to its constraint's shortfall."""
MIN_CURVATURE = 1e-3


def fit_kde_trees(job: Job, plain: Fitted, settings: KdeTrees) -> list[Fitted]:
    criteria = list(dict.fromkeys(settings.criteria)) or [job.criterion]
    curves = job.workers.map(_fit_curve, criteria, replace(job, workers=Workers()), plain, settings)
    return [fit for curve in curves for fit in curve]


def boost_further(criterion: str, job: Job, plain: Fitted, settings: KdeTrees) -> Weights:
    """The plain trees and the further ones, with the numbers of rounds to stop at, as "stops"."""
    assert job.applicants is not None
    rows = job.applicants.rows
    target, cut = predictor(plain.weights)(rows.columns), 0.5
    if job.approval_rate:
        cut = np.quantile(target, 1 - job.approval_rate, weights=rows.weight, method="inverted_cdf")
    floors = Floors.of(
        job.applicants, target >= cut, criterion, settings.others, job.min_group_rows
    )
    objective = _Objective(floors, target, rows.weight, logit(cut), job.approval_rate, settings)
    weights = job.grower(settings.rounds).grow(
        rows.columns,
        target,
        rows.weight,
        after=plain.weights,
        objective=objective.gradients,
        learning_rate=STEP,
        num_leaves=int(np.clip(len(rows) // ROWS_PER_LEAF, 2, MAX_LEAVES)),
        min_data_in_leaf=int(np.clip(len(rows) // 50, 20, LEAF_ROWS)),
    )
    # LightGBM stops early where no split is left.
    first, last = (booster_of(w).current_iteration() for w in (plain.weights, weights))
    stops = np.unique(np.linspace(first, last, settings.points + 1)[1:].round().astype(np.int64))
    return weights | {"stops": stops}


def _fit_curve(criterion: str, job: Job, plain: Fitted, settings: KdeTrees) -> list[Fitted]:
    if not (job.applicants and job.applicants.rows.weight.any()):
        return []
    weights = boost_further(criterion, job, plain, settings)
    run = Fitted("kde_trees", "", "blind", weights, form="lightgbm_stops")
    return [
        Fitted(
            "kde_trees",
            f"{criterion} point={index + 1}",
            "blind",
            {"stop": np.array([index])},
            form="stop",
            base=run,
            criterion=criterion,
        )
        for index in range(len(weights["stops"]))
    ]


class _Objective:
    def __init__(
        self,
        floors: Floors,
        target: np.ndarray,
        weight: np.ndarray,
        cut: float,
        approval_rate: float | None,
        settings: KdeTrees,
    ) -> None:
        self.floors, self.target, self.weight = floors, target, weight / weight.mean()
        self.cut, self.approval_rate, self.settings = cut, approval_rate, settings
        self.round, self.lasting = 0, np.zeros(len(floors.low))

    def __deepcopy__(self, memo: Any) -> "_Objective":
        """Return self, since LightGBM copies its settings and would copy every row with them."""
        return self

    def gradients(self, margin: np.ndarray, _: Any) -> tuple[np.ndarray, np.ndarray]:
        self.round += 1
        width = self.settings.bandwidth
        kernel = np.exp(-0.5 * ((margin - self.cut) / width) ** 2)
        near = self.weight * kernel
        density = kernel / (width * np.sqrt(2 * np.pi))
        if self.approval_rate:
            excess = np.mean(self.weight * (margin >= self.cut)) - self.approval_rate
            self.cut += np.clip(excess / (np.mean(self.weight * density) + 1e-9), -width, width)
        push = kernel * self._multipliers(margin >= self.cut, density)
        if self.approval_rate:
            # The cut would undo a push on everyone, at a cost to the ranking.
            push -= near * push.sum() / (near.sum() + 1e-9)
        chance = expit(margin)
        curvature = np.maximum(chance * (1 - chance), MIN_CURVATURE)
        return self.weight * (chance - self.target) - push, self.weight * curvature

    def _multipliers(self, decision: np.ndarray, density: np.ndarray) -> np.ndarray:
        """Each row's signed sum of the λs of the constraints on its cells."""
        floors, low, high = self.floors, self.floors.low, self.floors.high
        floor = floors.at(min(self.round / (PARITY_AT * self.settings.rounds), 1))
        rate, slope = floors.members @ decision.astype(float), floors.members @ density
        shortfall = floor * rate[high] - rate[low] - floors.tolerance(rate, floor)
        # The smaller group moves further. λ is in log-odds: how far the two would move apart.
        part = floors.share[high] / (floors.share[low] + floors.share[high])
        closing = part * slope[low] + (1 - part) * floor * slope[high]
        needed = np.clip(shortfall / (closing + 1e-9), -1, 1)
        self.lasting = np.maximum(self.lasting + INTEGRAL_GAIN * needed, 0)
        pull = np.maximum(self.lasting + PROPORTIONAL_GAIN * needed, 0)
        pull *= part * floors.share[low] * expit(self.cut) * expit(-self.cut)
        by_cell = np.bincount(low, pull, len(rate)) - np.bincount(high, floor * pull, len(rate))
        return len(decision) * (by_cell @ floors.members)
