"""Which features give a protected attribute away, alone and together."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.learning.dataset import Dataset
from reaudit.proxies.leakage import (
    NOT_PROBED,
    Auc,
    Probe,
    fit_probe,
    learning_sample,
    probe_auc,
    probed_groups,
)

LEADING = 3
MIN_PROXY_AUC = 0.6
_CELLS = 60
_PRIOR_ROWS = 10
_RANKING_ROWS = 2000


@dataclass(frozen=True)
class _Part:
    cells: np.ndarray
    group: np.ndarray
    weight: np.ndarray

    def take(self, index: np.ndarray) -> "_Part":
        return _Part(self.cells[index], self.group[index], self.weight[index])


def protected_attributes(frame: pd.DataFrame) -> list[str]:
    return [schema.source_name(c) for c in frame if c.startswith(schema.PROTECTED)]


def find_proxies(attribute: str, dataset: Dataset, max_rows: int, seed: int) -> pd.DataFrame:
    """One row for each group, against the rest, and each set of features. AUC is on test rows.

    Kinds: `alone`, a lookup table on one feature, with `auc_lost`, what boosted trees on all the
    features lose on validation rows when it is shuffled; `all`; `leading`, the few that lose
    most, which finds features that tell only in combination; and `rest`, all but those.
    """
    rng, frame = np.random.default_rng(seed), dataset.everyone
    features = frame[[name for name in frame if name.startswith(schema.FEATURE)]]
    split = frame[schema.SPLIT].to_numpy()
    codes, groups = pd.factorize(frame[schema.GROUP + attribute].astype("str"), sort=True)
    weight = frame.get(schema.WEIGHT, pd.Series(1.0, frame.index)).to_numpy(float)
    cells = np.column_stack([_cells(values, split == "train") for _, values in features.items()])
    train, validation, test = (
        _Part(cells, codes, weight).take((split == name) & (codes >= 0) & (weight > 0))
        for name in ("train", "validation", "test")
    )
    probed = probed_groups(train.group, test.group)
    names = np.array([schema.source_name(name) for name in features])
    categorical = np.array([not pd.api.types.is_numeric_dtype(t) for t in features.dtypes])
    # One test for each feature and group, so that many features do not make false proxies.
    critical = NormalDist().inv_cdf(1 - 0.05 / ((len(names) + 3) * max(len(probed), 1)))
    records: list[Row] = []
    for code in probed:
        learning = train.take(learning_sample(train.group == code, max_rows, rng))
        ranking = validation.take(learning_sample(validation.group == code, _RANKING_ROWS, rng))
        together, lost = _together(learning, ranking, test, code, categorical, rng)
        alone = [("alone", [j], _alone(train, test, j, code)) for j in range(len(names))]
        records += [
            {
                "group": groups[code],
                "kind": kind,
                "features": " + ".join(names[columns]) if kind in ("alone", "leading") else "",
                "auc": area.value,
                **dict(zip(("low", "high"), area.limits(), strict=True)),
                "auc_lost": lost[columns[0]] if kind == "alone" else np.nan,
                "limit": (limit := max(MIN_PROXY_AUC, 0.5 + critical * area.chance_error)),
                "is_proxy": area.value >= limit,
                "n": (test.group == code).sum(),
                "note": "" if kind == "alone" else "auc_lost is given for single features",
            }
            for kind, columns, area in [*together, *sorted(alone, key=lambda a: -a[2].value)]
        ]
    if len(groups) > 2 or not probed:
        others = [name for code, name in enumerate(groups) if code not in probed]
        records += [{"group": name, "kind": "all", "note": NOT_PROBED} for name in others]
    return published.PROXIES.of(record | {"attribute": attribute} for record in records)


def _cells(values: pd.Series, training: np.ndarray) -> np.ndarray:
    """Small codes, learnt on training rows: common categories, or ranges in rising order."""
    if not pd.api.types.is_numeric_dtype(values):
        codes, distinct = pd.factorize(values)
        text = distinct.astype("str")
        counts = pd.Series(np.bincount(codes[training & (codes >= 0)], minlength=len(text)), text)
        common = counts[counts > 0].sort_index().nlargest(_CELLS).index
        return np.append(common.get_indexer(text) + 1, _CELLS + 1)[codes]
    seen = values[training].dropna().to_numpy()
    edges = np.unique(seen)
    if len(edges) > _CELLS:
        # Half follow the rows and half the distinct values, for a column of mostly zeros.
        levels = np.linspace(0, 1, _CELLS // 2)
        edges = np.unique([np.quantile(v, levels, method="nearest") for v in (seen, edges)])
    return np.where(values.isna(), _CELLS + 1, np.searchsorted(edges, values.to_numpy()))


def _alone(train: _Part, test: _Part, column: int, code: int) -> Auc:
    inside, cells = train.group == code, train.cells[:, column]
    members, rows = (np.bincount(cells, w, minlength=_CELLS + 2) for w in (inside, None))
    share = (members + _PRIOR_ROWS * inside.mean()) / (rows + _PRIOR_ROWS)
    return probe_auc(share[test.cells[:, column]], test.group == code, test.weight)


def _together(
    learning: _Part,
    ranking: _Part,
    test: _Part,
    code: int,
    categorical: np.ndarray,
    rng: np.random.Generator,
) -> tuple[list[tuple[str, Any, Auc]], np.ndarray]:
    def fit(columns: np.ndarray) -> Probe:
        inputs, kinds = learning.cells[:, columns], categorical[columns]
        return fit_probe("boosted", inputs, learning.group == code, categorical=kinds)

    def area(probe: Probe, cells: np.ndarray, part: _Part) -> Auc:
        return probe_auc(probe(cells), part.group == code, part.weight)

    everything = np.arange(len(categorical))
    probe = fit(everything)
    found = [("all", everything, area(probe, test.cells, test))]
    lost = np.full(len(everything), np.nan)
    if len(np.unique(ranking.group == code)) < 2:
        return found, lost
    scores, inside = probe(ranking.cells), ranking.group == code
    whole = probe_auc(scores, inside, ranking.weight).value
    for column in everything:
        shuffled, rescored = ranking.cells.copy(), scores.copy()
        rng.shuffle(shuffled[:, column])
        if (moved := shuffled[:, column] != ranking.cells[:, column]).any():
            rescored[moved] = probe(shuffled[moved])
        lost[column] = whole - probe_auc(rescored, inside, ranking.weight).value
    if len(everything) > LEADING:
        parts = np.split(np.argsort(-lost, kind="stable"), [LEADING])
        for kind, columns in zip(("leading", "rest"), parts, strict=True):
            found.append((kind, columns, area(fit(columns), test.cells[:, columns], test)))
    return found, lost
