"""features.csv: each feature's distribution, in bins that stay the same from month to month."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.persons import people_by_code, repeating_persons
from reaudit.disparity.counts import ESTIMATED_FORMAT, one_hot
from reaudit.disparity.estimated import Estimated, Estimates
from reaudit.disparity.tally import coded

FEATURES_FORMAT = 1
OTHER, MISSING = "(other)", "(missing)"

_MAX_NAMED_CATEGORIES = 50
_MAX_CATEGORIES = 1_000
_SAMPLE_ROWS = 20_000
Sums = dict[tuple[str, str, int], float]
"""By bin and group, the rows (0) and the weight (1)."""


@dataclass(frozen=True)
class Binned:
    table: pd.DataFrame
    """Rows by feature and bin: for everyone (no attribute), and for each large group's people
    with a known outcome."""
    sample: pd.DataFrame
    """A seeded sample of those people: each feature's bin, their groups, outcome and weight."""
    chances: dict[str, np.ndarray]
    """By estimated attribute, the sample's probabilities with and without a name, [row, column]."""


def bin_features(
    parts: Iterable[pa.Table],
    estimates: Estimates,
    *,
    rows: int,
    subject: str,
    earlier: pd.DataFrame | None,
    min_named: int,
    min_group: int,
    seed: int,
) -> Binned:
    """Bin the features, reusing the earlier month's edges or else the first part's deciles.

    A category is named only if `min_named` people hold it. Identifier-like columns are left out.
    An estimated group's `n` is its expected number of people, and its `weight` is unmixed.
    """
    edges = {} if earlier is None else edges_in(earlier)
    random = np.random.default_rng(seed)
    sums: dict[tuple[str, str], Sums] = defaultdict(lambda: defaultdict(float))
    people: dict[str, Counter[str]] = defaultdict(Counter)
    samples, too_varied, positions, start = [], set(), [], 0
    for part in parts:
        weight = part[schema.WEIGHT].to_numpy() if schema.WEIGHT in part.column_names else None
        known = (
            part[subject].is_valid().to_numpy()
            if subject in part.column_names
            else np.ones(len(part), bool)
        )
        picked = np.flatnonzero(known & (random.random(len(part)) < _SAMPLE_ROWS / rows))
        positions.append(start + picked)
        own = slice(start, start := start + len(part))
        shares = {name: _shares(estimated, own) * known for name, estimated in estimates.items()}
        sample = part.select([n for n in part.column_names if n in (subject, schema.WEIGHT)])
        binned = {name: column.to_numpy()[picked] for name, column in _columns(sample, "")}
        persons = repeating_persons(part)
        groups = {"": (np.zeros(len(part), np.int32), np.array(["", ""]))}
        for name, column in _columns(part, schema.GROUP):
            codes, names = coded(column.combine_chunks())
            groups[name] = (np.where(known, codes.astype(np.int32), len(names) - 1), names)
            binned[schema.GROUP + name] = names[codes[picked]]
            _add(sums[name, ""], codes, names, *groups[""], weight)
            people[name].update(_people(codes, names, persons))
        for name, column in _columns(part, schema.FEATURE):
            codes, names = _bins(name, column.combine_chunks(), edges, min_named)
            if name in too_varied or len(names) > _MAX_CATEGORIES:
                too_varied.add(name)
                continue
            if name not in groups:
                people[name].update(_people(codes, names, persons))
            binned[schema.FEATURE + name] = names[codes[picked]]
            for attribute, group in groups.items():
                _add(sums[name, attribute], codes, names, *group, weight)
            for attribute, estimated in estimates.items():
                by_bin = shares[attribute] @ one_hot(codes, len(names))
                _add_estimated(sums[name, attribute], by_bin, names, estimated.groups)
        samples.append(pd.DataFrame(binned))
    kept = {key: counter for key, counter in sums.items() if key[0] not in too_varied}
    common = {(name, b) for name, own in people.items() for b, n in own.items() if n >= min_named}
    table = _table(kept, edges, common, max(min_group, min_named))
    table.loc[table["attribute"].isin(estimates), "format"] = ESTIMATED_FORMAT
    sampled = {name: own.people[np.concatenate(positions)] for name, own in estimates.items()}
    chances = {name: np.vstack([own.chance, own.place]).T for name, own in sampled.items()}
    return Binned(table, pd.concat(samples, join="inner", ignore_index=True), chances)


def _shares(estimated: Estimated, rows: slice) -> np.ndarray:
    """Each group's probabilities for these rows, and then each group's unmixing weights."""
    return np.vstack([estimated.people.chance[:, rows], estimated.everyone.weights(rows)[:-1]])


def _add_estimated(sums: Sums, by_bin: np.ndarray, bins: np.ndarray, groups: list[str]) -> None:
    for (kind, group), totals in zip(product((0, 1), groups), by_bin, strict=True):
        for at in np.flatnonzero(by_bin.any(axis=0)):
            sums[bins[at] or MISSING, group, kind] += totals[at]


def _columns(part: pa.Table, prefix: str) -> list[tuple[str, pa.ChunkedArray]]:
    names = [name for name in part.column_names if name.startswith(prefix)]
    return [(name.removeprefix(prefix), part[name]) for name in names]


def _people(codes: np.ndarray, bins: np.ndarray, persons: np.ndarray | None) -> dict[str, int]:
    return dict(zip(bins, people_by_code(codes, persons, len(bins)).tolist(), strict=True))


def edges_in(table: pd.DataFrame) -> dict[str, np.ndarray]:
    starts = table.dropna(subset="bin_from").groupby("feature")["bin_from"]
    return {str(feature): np.unique(values) for feature, values in starts}


def _bin_names(edges: np.ndarray) -> list[str]:
    return [f"under {edges[0]:.12g}", *(f"from {edge:.12g}" for edge in edges)]


def _bins(
    name: str, column: pa.Array, edges: dict[str, np.ndarray], min_named: int
) -> tuple[np.ndarray, np.ndarray]:
    if pa.types.is_dictionary(column.type):
        edges.pop(name, None)
        return coded(column)
    values = column.to_numpy(zero_copy_only=False)
    missing = np.isnan(values)
    if missing.all():
        return np.zeros(len(values), np.int32), np.array([""], dtype=object)
    if name not in edges:
        edges[name] = _round_deciles(values[~missing], min_named)
    codes = np.where(missing, len(edges[name]) + 1, np.searchsorted(edges[name], values, "right"))
    return codes, np.array([*_bin_names(edges[name]), ""], dtype=object)


def _round_deciles(values: np.ndarray, min_named: int) -> np.ndarray:
    """Bin edges at rounded deciles, with a separate bin for a common minimum such as 0.

    An edge is close to someone's value, so none is placed among the few highest or lowest.
    """
    cuts = np.quantile(values, np.arange(1, 10) / 10, method="lower")
    above = values[values > values.min()]
    cuts = np.append(cuts, above.min() if len(above) and cuts[0] == values.min() else [])
    cuts = cuts[[min((values <= cut).sum(), (values >= cut).sum()) >= min_named for cut in cuts]]
    cuts = cuts if len(cuts) else np.zeros(1)
    spread = np.ptp(cuts) or np.abs(cuts[0]) or 1
    return np.unique(np.round(cuts, 2 - int(np.floor(np.log10(spread))))) + 0.0


def _add(
    sums: Sums,
    codes: np.ndarray,
    bins: np.ndarray,
    group: np.ndarray,
    groups: np.ndarray,
    weight: np.ndarray | None,
) -> None:
    """Adds rows and weight by bin and group. The last group is the unknown one, and is dropped."""
    cell, size = group * len(bins) + codes, len(bins) * len(groups)
    rows = np.bincount(cell, minlength=size)
    total = rows if weight is None else np.bincount(cell, weight, size)
    for index in np.flatnonzero(rows[: -len(bins)]):
        key = (bins[index % len(bins)] or MISSING, str(groups[index // len(bins)]))
        sums[*key, 0] += rows[index]
        sums[*key, 1] += total[index]


def _table(
    sums: dict[tuple[str, str], Sums],
    edges: dict[str, np.ndarray],
    common: set[tuple[str, str]],
    min_group: int,
) -> pd.DataFrame:
    rows: list[tuple[str, str, str, str, float, float, float]] = []
    for (feature, attribute), counter in sums.items():
        starts: dict[str, float] = {}
        if feature in edges:
            starts = dict(zip(_bin_names(edges[feature]), [np.nan, *edges[feature]], strict=True))
        sizes = Counter({b: n for (b, _, kind), n in sums[feature, ""].items() if kind == 0})
        largest = [b for b, _ in sizes.most_common(_MAX_NAMED_CATEGORIES) if (feature, b) in common]
        named = {*starts, *largest, MISSING}
        if not attribute:
            # Empty bins are kept too, since next month reads its edges from them.
            rows += [(feature, name, "", "", start, 0, 0) for name, start in starts.items()]
        for (name, group, kind), n in counter.items():
            if kind == 0:
                key = (feature, name if name in named else OTHER, attribute, group)
                rows.append((*key, starts.get(name, np.nan), n, counter[name, group, 1]))
    names = ["feature", "bin", "attribute", "group", "bin_from"]
    table = pd.DataFrame(rows, columns=[*names, "n", "weight"])
    table = table.groupby(names, dropna=False).sum().round({"n": 0}).reset_index()
    people = table.groupby(["feature", "attribute", "group"])["n"].transform("sum")
    table = table[(table["attribute"] == "") | (people >= min_group)]
    return published.FEATURES.of(table.assign(format=FEATURES_FORMAT))
