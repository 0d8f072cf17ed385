"""Boosted trees, and the ways to make them fairer.

They are further trees under the KDE penalty, with or without limits on each feature's effect;
dropping the strongest proxies; the plug-in rule; group thresholds; and a KDE classifier on the
trees' scores. The last three read or infer a person's group when they decide, so they are not
trained for estimated groups.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from reaudit.learning.classifiers import joint
from reaudit.learning.classifiers.crossfit import HeldOut, fit_cells, held_out_cells
from reaudit.learning.classifiers.kde_trees import fit_kde_trees
from reaudit.learning.classifiers.limited_trees import fit_limited_trees
from reaudit.learning.classifiers.plug_in import fit_rules, gap_effects
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.classifiers.without_proxies import fit_without_proxies
from reaudit.learning.fitted import Fitted
from reaudit.settings.classify import Boosted, Kde
from reaudit.stats.criteria import BLOCKS

HEAD = Kde(hidden=[8], lambdas=[0.5, 0.8, 0.9, 0.95, 0.98], steps=300)


def train(job: Job, settings: Boosted) -> list[Fitted]:
    job = replace(job, train=job.train.for_trees, validation=job.validation.for_trees)
    grower = job.grower(settings.trees)
    trees = joint.fit_label_trees(job.train, grower)
    fits = [trees, *fit_without_proxies(job, limit=settings.drop_proxies, trees=settings.trees)]
    if settings.kde_trees.enabled:
        fits += fit_kde_trees(job, trees, settings.kde_trees)
    if settings.kde_trees.enabled and settings.kde_trees.limited_points:
        fits += fit_limited_trees(job, trees, settings)
    if job.train.shares is not None:
        return fits
    inferred = joint.fit_inferred_cells(job.train, trees, grower, groups=job.groups)
    held_out = held_out_cells(job, inferred, settings)
    known = joint.fit_known_cells(job.train, trees, groups=job.groups)
    for cells in (inferred, known):
        fits += fit_rule_curves(job, cells, held_out, settings, BLOCKS)
    if settings.kde_head and settings.folds:
        fits += _fit_kde_heads(job, inferred, held_out)
    return fits


def fit_rule_curves(
    job: Job, cells: Fitted, held_out: HeldOut, settings: Boosted, criteria: Iterable[str]
) -> list[Fitted]:
    """The plug-in rule on inferred cells, or group thresholds on known ones."""
    chances, points = held_out.cells, settings.points
    if cells.access == "aware":
        points = (points + 1) // 2
        favourable = chances[:, job.groups :].sum(axis=1)
        chances = joint.known_cells(cells.weights, favourable, held_out.rows)
    return [
        rule
        for criterion in criteria
        for rule in fit_rules(cells, chances, held_out.rows, criterion, points, job.approval_rate)
    ]


def fit_within_gap(job: Job, settings: Boosted, criterion: str, cap: float) -> tuple[Fitted, float]:
    """The first model along the plug-in curve whose held-out gap is within the cap, and that gap.

    If none is, the one with the smallest gap.
    """
    trees, cells = fit_cells(job.train, job.groups, job.grower(settings.trees))
    held_out = held_out_cells(job, cells, settings)
    rules = fit_rule_curves(job, cells, held_out, settings, [criterion])
    unshifted = {"shifts": np.zeros(job.groups)}
    effect = gap_effects(held_out.rows, job.groups, criterion)
    gaps = [
        float(np.abs((joint.rule_scores(weights, held_out.cells) >= 0.5) @ effect).sum())
        for weights in (unshifted, *(rule.weights for rule in rules))
    ]
    return min(zip([trees, *rules], gaps, strict=True), key=lambda pair: max(pair[1], cap))


def _fit_kde_heads(job: Job, cells: Fitted, held_out: HeldOut) -> list[Fitted]:
    from reaudit.learning.classifiers.kde import fit_kde

    rows = replace(held_out.rows, features=joint.stacked_scores(held_out.cells))
    rows = rows.take(np.arange(len(job.train)))
    heads = fit_kde(rows, HEAD, seed=job.seed, device=job.workers.device)
    base = Fitted("stacked_scores", "", "inferred", {}, form="stacked_scores", base=cells)
    return [replace(head, method="kde_boosted", access="inferred", base=base) for head in heads]
