"""KDE classifiers that read the boosted trees' scores for the label and the group."""

from dataclasses import replace

import numpy as np

from reaudit.classifiers import joint
from reaudit.classifiers.registry import Job
from reaudit.classifiers.scoring import Scorer
from reaudit.dataset import Rows
from reaudit.fitted import Fitted
from reaudit.settings.classify import Kde

FOLDS = 3
HEAD = Kde(hidden=[8], lambdas=[0.5, 0.8, 0.9, 0.95, 0.98], steps=300)


def fit_kde_heads(job: Job, cells: Fitted, *, trees: int) -> list[Fitted]:
    """The heads train on out-of-fold scores, since trees flatter the rows they have seen."""
    from reaudit.classifiers.kde import fit_kde

    rows = job.train
    fold = np.empty(len(rows), int)
    fold[np.lexsort((rows.label, rows.group))] = np.arange(len(rows)) % FOLDS
    held_out = [fold == index for index in range(FOLDS)]
    scores = np.empty((len(rows), 1 + job.groups), np.float32)
    results = job.workers.map(_held_out_scores, held_out, rows, job.groups, trees, job.seed)
    for members, result in zip(held_out, results, strict=True):
        scores[members] = result
    heads = fit_kde(replace(rows, features=scores), HEAD, seed=job.seed, device=job.workers.device)
    base = Fitted("stacked_scores", "", "inferred", {}, form="stacked_scores", base=cells)
    return [replace(head, method="kde_boosted", access="inferred", base=base) for head in heads]


def _held_out_scores(
    held_out: np.ndarray, rows: Rows, groups: int, trees: int, seed: int
) -> np.ndarray:
    rest = rows.take(~held_out)
    label_trees = joint.fit_label_trees(rest, trees=trees, seed=seed)
    cells = joint.fit_inferred_cells(rest, label_trees, groups=groups, seed=seed)
    return joint.stacked_scores(Scorer(rows.take(held_out)).output(cells))
