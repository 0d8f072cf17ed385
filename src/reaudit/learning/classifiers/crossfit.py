"""Out-of-fold scores, since trees overfit their training rows."""

from dataclasses import dataclass

import numpy as np

from reaudit.learning.classifiers import joint
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.classifiers.trees import Grower
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.settings.classify import Boosted


@dataclass(frozen=True)
class HeldOut:
    rows: Rows
    """Training rows, if there are folds, then validation rows. Their inputs are left out."""
    cells: np.ndarray


def fit_cells(rows: Rows, groups: int, grower: Grower) -> tuple[Fitted, Fitted]:
    """Fit the trees for the label, and the model of P(label, group | x) built on them."""
    label_trees = joint.fit_label_trees(rows, grower)
    return label_trees, joint.fit_inferred_cells(rows, label_trees, grower, groups=groups)


def held_out_cells(job: Job, cells: Fitted, settings: Boosted) -> HeldOut:
    parts = [(job.validation, Scorer(job.validation).output(cells))]
    if settings.folds:
        parts.insert(0, (job.train, _out_of_fold(job, settings)))
    group, label, weight = (
        np.concatenate([getattr(rows, name) for rows, _ in parts])
        for name in ("group", "label", "weight")
    )
    no_inputs = np.empty((len(label), 0), np.float32)
    return HeldOut(
        Rows(no_inputs, no_inputs, group, label, weight), np.vstack([c for _, c in parts])
    )


def _out_of_fold(job: Job, settings: Boosted) -> np.ndarray:
    rows = job.train
    shuffled = np.random.default_rng(job.seed).permutation(len(rows))
    fold = np.empty(len(rows), int)
    fold[np.lexsort((shuffled, rows.label, rows.group))] = np.arange(len(rows)) % settings.folds
    folds = [fold == index for index in range(settings.folds)]
    cells = np.empty((len(rows), 2 * job.groups))
    results = job.workers.map(_score_fold, folds, rows, job.groups, job.grower(settings.trees))
    for members, result in zip(folds, results, strict=True):
        cells[members] = result
    return cells


def _score_fold(members: np.ndarray, rows: Rows, groups: int, grower: Grower) -> np.ndarray:
    _, cells = fit_cells(rows.take(~members), groups, grower)
    return Scorer(rows.take(members)).output(cells)
