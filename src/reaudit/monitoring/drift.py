"""Tests which features are distributed differently than in an earlier month."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.stats import chi2_contingency

from reaudit.base import published
from reaudit.base.matching import group_key, match_key
from reaudit.base.tables import Row
from reaudit.monitoring.feature_bins import OTHER
from reaudit.stats.holm import holm

_MIN_EXPECTED_ROWS = 5

Spreads = dict[tuple[str, str, str], Counter[str]]
"""The rows or weight in each bin, keyed by feature, attribute and group key."""


def drift_table(
    now: pd.DataFrame,
    earlier: Mapping[tuple[str, str], pd.DataFrame],
    *,
    level: float,
    min_moved: float,
) -> pd.DataFrame:
    """A chi-square test of homogeneity for each feature and earlier month, with Holm over all.

    `moved` is the total variation: the share of rows that would have to change bin.
    """
    rows = []
    current = spreads(now, "n")
    for (against, snapshot), features in earlier.items():
        for key, then in spreads(features, "n").items():
            if key in current and not key[1]:
                bins = shared_bins(then, current[key])
                observed = np.array([in_bins(side, bins) for side in (then, current[key])])
                about = {"against": against, "then": snapshot, "feature": key[0]}
                rows.append({**about, **_test(observed), "n": current[key].total()})
    table = published.DRIFT.of(rows)
    p = table["p_value"]
    table["drifted"] = holm(p.fillna(1).to_numpy(), 1 - level)[0] & (table["moved"] >= min_moved)
    return table


def spreads(features: pd.DataFrame, amount: str) -> Spreads:
    found: Spreads = defaultdict(Counter)
    columns = [features[name] for name in ("feature", "attribute", "group", "bin", amount)]
    for feature, attribute, group, name, value in zip(*columns, strict=True):
        found[feature, attribute, group_key(group)][match_key(name)] += value
    return dict(found)


def shared_bins(then: Mapping[str, float], now: Mapping[str, float]) -> list[str]:
    """The bins whose counts are known in both months. An absent bin may be hidden in OTHER."""
    return sorted(
        name
        for name in {*then, *now} - {OTHER}
        if all(name in side or OTHER not in side for side in (then, now))
    )


def in_bins(spread: Counter[str], bins: list[str]) -> np.ndarray:
    """The amount in each bin, then in all the rest."""
    rest = sum(amount for name, amount in spread.items() if name not in bins)
    return np.array([*(spread[name] for name in bins), rest], dtype=float)


def _test(observed: np.ndarray) -> Row:
    shares = observed / observed.sum(1, keepdims=True)
    moved = np.abs(shares[0] - shares[1]).sum() / 2
    # The chi-square law fails on thin bins, so the smallest are merged until none is thin.
    observed = observed[:, np.argsort(observed.sum(0), kind="stable")]
    minimum = _MIN_EXPECTED_ROWS * observed.sum() / observed.sum(1).min()
    sizes = observed.sum(0)
    thin = max(int((sizes < minimum).sum()), int((sizes.cumsum() < minimum).sum()) + 1)
    observed = np.column_stack([observed[:, :thin].sum(1), observed[:, thin:]])
    if observed.shape[1] < 2:
        return {"moved": moved, "note": "too few rows, or one value only"}
    statistic, p, freedom, _ = chi2_contingency(observed, correction=False)
    return {"moved": moved, "chi_square": statistic, "degrees_of_freedom": freedom, "p_value": p}
