"""Boosted trees refitted without the features that say most about the group."""

from dataclasses import replace

import numpy as np

from reaudit.base import rows as schema
from reaudit.learning.classifiers.joint import fit_label_trees
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted

BINS = 10


def fit_without_proxies(job: Job, *, limit: int, trees: int) -> list[Fitted]:
    """Drop the strongest proxy, then the two strongest, and so on. One feature always stays."""
    sources = np.array(job.sources)
    ranked = rank_proxies(job.train, sources) if limit else []
    dropped = [ranked[:count] for count in range(1, min(limit + 1, len(ranked)))]
    return list(job.workers.map(_fit_without, dropped, job.train, sources, trees, job.seed))


def rank_proxies(rows: Rows, sources: np.ndarray) -> list[str]:
    """Strongest first, by mutual information with the group, less what chance alone would give."""
    from sklearn.metrics import mutual_info_score

    rows = rows.take(rows.group >= 0)
    groups = len(np.unique(rows.group))

    def information(source: str) -> float:
        values = _discrete(rows.features[:, sources == source])
        by_chance = (len(np.unique(values)) - 1) * (groups - 1) / (2 * len(rows))
        return mutual_info_score(values, rows.group) - by_chance

    return sorted(dict.fromkeys(sources.tolist()), key=information, reverse=True)


def _discrete(block: np.ndarray) -> np.ndarray:
    """One code per row, from a one-hot block or from a number and its flag for gaps."""
    first = block[:, 0]
    edges = np.unique(np.quantile(first, np.arange(1, BINS) / BINS))
    return np.searchsorted(edges, first) + BINS * (
        block[:, 1:] @ np.arange(1, block.shape[1])
    ).astype(int)


def _fit_without(
    dropped: list[str], rows: Rows, sources: np.ndarray, trees: int, seed: int
) -> Fitted:
    kept = np.flatnonzero(~np.isin(sources, dropped))
    fit = fit_label_trees(replace(rows, features=rows.features[:, kept]), trees=trees, seed=seed)
    names = ", ".join(name.removeprefix(schema.FEATURE) for name in dropped)
    weights = fit.weights | {"feature": kept[fit.weights["feature"]]}
    return replace(
        fit,
        method="boosted_without_proxies",
        setting=f"without {names}",
        weights=weights,
        criterion="demographic_parity",
    )
