"""Boosted trees refitted without the features that say most about the group."""

from dataclasses import replace

import numpy as np

from reaudit.learning.classifiers.joint import fit_label_trees
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.classifiers.trees import Grower
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted

BINS = 10


def fit_without_proxies(job: Job, *, limit: int, trees: int) -> list[Fitted]:
    """Drop the strongest proxy, then the two strongest, and so on. One feature always stays."""
    grower = job.grower(trees)
    ranked = rank_proxies(job.train, grower.categories) if limit else []
    dropped = [ranked[:count] for count in range(1, min(limit + 1, len(ranked)))]
    return list(job.workers.map(_fit_without, dropped, job.train, job.names, grower))


def rank_proxies(rows: Rows, categories: tuple[int, ...]) -> list[int]:
    """Rank features by bias-corrected mutual information with the group, strongest first."""
    from sklearn.metrics import mutual_info_score

    rows = rows.take(rows.members.sum(axis=1) > 0)
    members = [shares for shares in rows.members.T if shares.any()]

    def information(column: int) -> float:
        values = rows.columns[:, column]
        codes = np.where(np.isnan(values), -1, values if column in categories else _bins(values))
        codes = np.unique(codes, return_inverse=True)[1]
        table = np.rint([np.bincount(codes, shares) for shares in members]).astype(int)
        by_chance = codes.max() * (len(members) - 1) / (2 * len(rows))
        return mutual_info_score(None, None, contingency=table.T) - by_chance

    return sorted(range(rows.columns.shape[1]), key=information, reverse=True)


def _bins(values: np.ndarray) -> np.ndarray:
    known = values[~np.isnan(values)]
    edges = np.unique(np.quantile(known, np.arange(1, BINS) / BINS)) if len(known) else known
    return np.searchsorted(edges, values)


def _fit_without(dropped: list[int], rows: Rows, names: list[str], grower: Grower) -> Fitted:
    """Refit with the dropped columns set to a constant, so that no tree splits on them."""
    columns = rows.columns.copy()
    columns[:, dropped] = 0
    return replace(
        fit_label_trees(replace(rows, raw=columns), grower),
        method="boosted_without_proxies",
        setting=f"without {', '.join(names[column] for column in dropped)}",
        criterion="demographic_parity",
    )
