"""The label-flipping experiment (Feng et al., section 6.3): flip labels, then detect the flips."""

from dataclasses import dataclass, replace

import numpy as np

from reaudit.base.tables import Row
from reaudit.learning.dataset import CannotApply, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.registry import ORIGINAL
from reaudit.papers.review import rankings
from reaudit.papers.scores import groups_from_worst_off, scores_of
from reaudit.proxies.leakage import probe_auc

MIN_FLIPS = 10
_MAX_MATCHED = 40_000


@dataclass(frozen=True)
class Flipping:
    group: int
    flipped: int
    restored: dict[str, float]
    """The share of flipped people that the original and the fair classifier still favour."""
    auc: dict[str, float]
    """How well each ranking separates flipped labels from the group's other unfavourable ones."""
    curves: list[Row]


def choose_flips(rows: Rows, group: int, rng: np.random.Generator) -> np.ndarray:
    """Match each outsider to their nearest in the group. Pick that one if both are favourable.

    Only the favourable need matching, and of them a bounded sample.
    """
    from sklearn.metrics import pairwise_distances_argmin

    members = np.flatnonzero((rows.group == group) & (rows.weight > 0))
    others = np.flatnonzero((rows.group >= 0) & (rows.group != group) & (rows.label == 1))
    others = rng.permutation(others)[:_MAX_MATCHED]
    if not len(others):
        return others
    matched = members[pairwise_distances_argmin(rows.features[others], rows.features[members])]
    return np.unique(matched[rows.label[matched] == 1])


def flip_and_find(rows: Rows, fair: Fitted, *, c: float, seed: int) -> Flipping:
    """Flip labels in the worst-off group, and train on the result with and without `fair`.

    `fair` must not have seen labels. The paper tunes each classifier's penalty to restore the
    most flips, which takes knowing them; here both have the same c.
    """
    group = int(groups_from_worst_off(rows)[0])
    flips = choose_flips(rows, group, np.random.default_rng(seed))
    flipped = np.isin(np.arange(len(rows)), flips)
    wronged = replace(rows, label=np.where(flipped, 0, rows.label))
    suspects = (rows.group == group) & (wronged.label == 0)
    if min(len(flips), (suspects & ~flipped).sum()) < MIN_FLIPS:
        raise CannotApply(f"fewer than {MIN_FLIPS} labels could be flipped, or left unflipped")
    original, fairer = (scores_of(f, wronged, wronged, c=c) for f in (ORIGINAL, fair))
    areas, curves = {}, []
    shares = np.linspace(0, 1, 21)
    for name, rank in rankings(original[suspects], fairer[suspects]).items():
        areas[name] = probe_auc(rank, flipped[suspects], np.ones(len(rank))).value
        found = np.append(0, flipped[suspects][np.argsort(-rank, kind="stable")].cumsum())
        curves += [
            {"ranking": name, "share_reviewed": share, "share_found": count / len(flips)}
            for share, count in zip(
                shares, found[np.rint(shares * len(rank)).astype(int)], strict=True
            )
        ]
    restored = {"original": original[flips] >= 0.5, "fair": fairer[flips] >= 0.5}
    return Flipping(
        group, len(flips), {k: float(v.mean()) for k, v in restored.items()}, areas, curves
    )
