"""The variant of `kde_trees` that reverses no feature.

The trees are grown as for `kde_trees`, without any feature that they would rely on although it has
no bearing on the outcome. A few small trees are then added for the features' effects. Their leaves,
and a factor for each block of the further rounds, are fitted under the KDE penalty with the rule of
`what_if` as a constraint. Only fits that obey the rule become candidates.

The constraint is evaluated on imagined people. Every leaf that it can move holds real people too,
so it cannot be met for the imagined ones alone.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit, ndtr

from reaudit.base.workers import Workers
from reaudit.learning import what_if
from reaudit.learning.classifiers.corrections import Correction, bandwidth_for, threshold_for
from reaudit.learning.classifiers.floors import Floors
from reaudit.learning.classifiers.joint import fit_label_trees
from reaudit.learning.classifiers.kde_trees import boost_further
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.classifiers.scoring import score
from reaudit.learning.classifiers.trees import Grower, Weights, booster_of, parts_of, predictor
from reaudit.learning.fitted import Fitted
from reaudit.learning.what_if import WhatIf
from reaudit.settings.classify import Boosted

METHOD = "kde_trees_limited"
BLOCKS = 4
LEAVES, MAX_FEATURES, NEAR_THE_CUT = 12, 16, 6
"""Limits on an added tree's leaves, and on the numbers of features that get one and two trees."""
RULE = 5.0
"""The weight of the squared breaches of the rule."""
SLACK, STRONGER = what_if.TOLERANCE / 4, 1.5
"""Training aims inside the rule's limits, which leaves room for sampling error."""
RIDGE = 2.0
"""The ridge penalty on the fitted values, in log-likelihood."""
REFIT = 2 * what_if.TOLERANCE
"""The trees are refitted without the features of no bearing if one moves approvals so far."""
_TREE_ROWS = 3000


def fit_limited_trees(job: Job, plain: Fitted, settings: Boosted) -> list[Fitted]:
    assert job.applicants is not None and job.preparation is not None
    rows, encoder = job.applicants.rows, job.preparation.features
    has_bearing = what_if.have_a_bearing(
        partial(score, plain), encoder, job.train, job.validation, job.seed
    )
    if not (has_bearing.any() and rows.weight.any()):
        return []
    imagined = WhatIf.of(job.preparation, rows, scores := score(plain, rows))
    cut = threshold_for(scores, rows.weight, _rate(job, scores))
    idle = (score(plain, imagined.changed(int(at))) >= cut for at in np.flatnonzero(~has_bearing))
    is_dropped = ~has_bearing & any(np.ptp(imagined.curve(each)) > REFIT for each in idle)
    if is_dropped.any():
        train = replace(job.train, raw=np.where(is_dropped, 0, job.train.columns))
        plain = fit_label_trees(train, job.grower(settings.trees))
    criteria = list(dict.fromkeys(settings.kde_trees.criteria)) or [job.criterion]
    given = replace(job, workers=Workers()), plain, imagined, has_bearing, is_dropped, settings
    return [fit for curve in job.workers.map(_fit_curve, criteria, *given) for fit in curve]


def _rate(job: Job, plain: np.ndarray) -> float:
    assert job.applicants is not None
    return job.approval_rate or float(np.average(plain >= 0.5, weights=job.applicants.rows.weight))


def _fit_curve(
    criterion: str,
    job: Job,
    plain: Fitted,
    imagined: WhatIf,
    has_bearing: np.ndarray,
    is_dropped: np.ndarray,
    settings: Boosted,
) -> list[Fitted]:
    assert job.applicants is not None
    rows, weight = job.applicants.rows, job.applicants.rows.weight
    kept = replace(rows, raw=np.where(is_dropped, 0, rows.columns))
    further = settings.kde_trees.model_copy(update={"points": BLOCKS})
    grown = boost_further(
        criterion, replace(job, applicants=replace(job.applicants, rows=kept)), plain, further
    )
    stops = np.union1d(booster_of(plain.weights).num_trees(), grown["stops"])
    rate = _rate(job, score(plain, rows))
    weights = _with_added_trees(grown, kept.columns, rate, job) | {"stops": stops}

    changed = [imagined.changed(at).columns for at in range(len(has_bearing))]
    parts = np.vstack([parts_of(weights, columns) for columns in (rows.columns, *changed)])
    margin, blocks, leaves = parts[:, 0], parts[:, 1 : len(stops)], parts[:, len(stops) :]
    own, others = np.split(margin, [len(rows)])
    cut = threshold_for(own, weight, rate)
    distance = (others - cut) / (own.std() + 1e-9)
    design = sparse.hstack([sparse.csr_array(blocks), _indicators(leaves.astype(int))], "csr")
    # A negative factor would turn a block's monotone trees the other way.
    ridge, is_factor = RIDGE / len(rows), np.arange(design.shape[1]) < blocks.shape[1]
    problem = Correction(
        margin,
        design,
        weight,
        expit(own),
        rate,
        on_values=lambda values: (ridge * float(values @ values), 2 * ridge * values),
        lowest=np.where(is_factor & any(job.monotone), 0, -np.inf),
        constraint=_Rule(imagined, distance, bandwidth_for(len(rows)), has_bearing),
    )
    others_kept, least = settings.kde_trees.others, job.min_group_rows
    floors = Floors.of(job.applicants, own >= cut, criterion, others_kept, least)
    base, fits = Fitted(METHOD, "", "blind", weights, form="lightgbm_parts"), []
    for point, values in enumerate(problem.path(floors, settings.kde_trees.limited_points)):
        factors, added = np.split(values, [blocks.shape[1]])
        fitted = {"factors": np.append(1, factors), "leaves": added.reshape(-1, LEAVES)}
        fit = Fitted(METHOD, f"{criterion} point={point}", "blind", fitted, form="rescaled")
        threshold = float(expit(problem.cut(values)))
        fits.append(replace(fit, base=base, criterion=criterion, threshold=threshold))
    return fits


def _with_added_trees(weights: Weights, columns: np.ndarray, rate: float, job: Job) -> Weights:
    """Add trees that follow the features' TreeSHAP values. Only their splits will be used.

    The strongest features also get a tree for their effect near the cut, where a change moves
    decisions at the least cost to the ranking.
    """
    sample = columns[np.random.default_rng(job.seed).permutation(len(columns))[:_TREE_ROWS]]
    contributions = predictor(weights)(sample, pred_contrib=True)
    margin, ones = contributions.sum(axis=1), np.ones(len(sample))
    # A split on a feature could undo the order that its monotone constraint guarantees.
    is_free = np.ptp(contributions[:, :-1], axis=0) * (np.array(job.monotone or 0) == 0) > 0
    effects = contributions[:, :-1] * is_free
    near = np.exp(-2 * ((margin - np.quantile(margin, 1 - rate)) / (margin.std() + 1e-9)) ** 2)
    strongest = np.argsort(-effects.std(axis=0), kind="stable")[: min(MAX_FEATURES, is_free.sum())]
    local = near[:, None] * (effects - np.average(effects, axis=0, weights=near))
    wanted = [(effects[:, at], [at]) for at in strongest]
    wanted += [(local[:, at], list(np.flatnonzero(is_free))) for at in strongest[:NEAR_THE_CUT]]
    for target, (first, *others) in wanted:
        # Every leaf must hold one of a feature's levels, or the constraint would miss it.
        is_listed = first in job.categories or len(np.unique(sample[:, first])) <= what_if.LEVELS
        least = 0 if is_listed and not others else 1.1 * len(sample) / what_if.LEVELS
        weights = Grower(1, job.categories).grow(
            sample,
            ones,
            ones,
            after=weights,
            objective=lambda *_, gradient=-target: (gradient, ones),
            interaction_constraints=[[int(at) for at in (first, *others)]],
            num_leaves=LEAVES,
            min_data_in_leaf=max(int(least), 10),
        )
    return weights


def _indicators(leaves: np.ndarray) -> sparse.csr_array:
    """(n, trees × LEAVES): whether each row falls in each leaf."""
    rows, trees = leaves.shape
    columns = (leaves + LEAVES * np.arange(trees)).ravel()
    starts = trees * np.arange(rows + 1)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), (rows, trees * LEAVES))


class _Rule:
    """The rule of `what_if`, on the decisions for every feature's imagined people in turn.

    It is an augmented Lagrangian. The penalty needs smoothed decisions, while the multipliers
    follow the real ones.
    """

    def __init__(
        self, imagined: WhatIf, distance: np.ndarray, width: float, has_bearing: np.ndarray
    ) -> None:
        """`distance` is as `what_if.broadly` takes it, and `width` is the KDE's bandwidth."""
        self.imagined, self.ends = imagined, np.cumsum(list(map(len, imagined.levels)))[:-1]
        broad = self._curves(what_if.broadly(distance))
        self.smooth, self.exact = (
            [
                what_if.plain_rises(*curves) * kept
                for *curves, kept in zip(self._curves(plain), broad, has_bearing, strict=True)
            ]
            for plain in (ndtr(distance / width), distance >= 0)
        )
        self.shifts = list(map(np.zeros_like, self.exact))

    def _curves(self, decision: np.ndarray) -> list[np.ndarray]:
        return np.split(self.imagined.curve(decision), self.ends)

    def _excesses(
        self, decision: np.ndarray, rises: list[np.ndarray], stronger: float
    ) -> list[np.ndarray]:
        pairs = zip(self._curves(decision), rises, strict=True)
        return [what_if.moves(curve) - stronger * rise for curve, rise in pairs]

    def is_kept(self, decision: np.ndarray) -> bool:
        overs = self._excesses(decision, self.exact, what_if.STRONGER)
        return all(over.max() <= what_if.TOLERANCE for over in overs)

    def tighten(self, decision: np.ndarray) -> None:
        overs = self._excesses(decision, self.exact, STRONGER)
        for shift, over in zip(self.shifts, overs, strict=True):
            shift += np.maximum(over - SLACK, -shift)

    def penalty(self, smoothed: np.ndarray) -> tuple[float, np.ndarray]:
        pairs = zip(self._excesses(smoothed, self.smooth, STRONGER), self.shifts, strict=True)
        overs = [np.maximum(over + shift, 0) for over, shift in pairs]
        by_level = np.concatenate([over.sum(axis=1) - over.sum(axis=0) for over in overs])
        total, people = sum(float((over**2).sum()) for over in overs), len(self.imagined.people)
        return RULE * total, np.repeat(2 * RULE * by_level / people, people)
