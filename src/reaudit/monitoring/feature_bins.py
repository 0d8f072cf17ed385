"""features.csv: each feature's distribution, in bins that stay the same from month to month."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.persons import people_by_code, repeating_persons
from reaudit.disparity.tally import coded

FEATURES_FORMAT = 1
OTHER, MISSING = "(other)", "(missing)"

_MAX_NAMED_CATEGORIES = 50
_MAX_CATEGORIES = 1_000
_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Binned:
    table: pd.DataFrame
    """Rows by feature and bin: for everyone (no attribute), and for each large group's people
    with a known outcome."""
    sample: pd.DataFrame
    """A seeded sample of those people: each feature's bin, their groups, outcome and weight."""


def bin_features(
    parts: Iterable[pa.Table],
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
    """
    edges = {} if earlier is None else edges_in(earlier)
    random = np.random.default_rng(seed)
    sums: dict[tuple[str, str], Counter[tuple[str, str, int]]] = {}
    people: dict[str, Counter[str]] = defaultdict(Counter)
    samples, too_varied = [], set()
    for part in parts:
        weight = part[schema.WEIGHT].to_numpy() if schema.WEIGHT in part.column_names else None
        known = (
            part[subject].is_valid().to_numpy()
            if subject in part.column_names
            else np.ones(len(part), bool)
        )
        picked = np.flatnonzero(known & (random.random(len(part)) < _SAMPLE_ROWS / rows))
        sample = part.select([n for n in part.column_names if n in (subject, schema.WEIGHT)])
        binned = {name: column.to_numpy()[picked] for name, column in _columns(sample, "")}
        persons = repeating_persons(part)
        groups = {"": (np.zeros(len(part), np.int32), np.array(["", ""]))}
        for name, column in _columns(part, schema.GROUP):
            codes, names = coded(column.combine_chunks())
            groups[name] = (np.where(known, codes.astype(np.int32), len(names) - 1), names)
            binned[schema.GROUP + name] = names[codes[picked]]
            _add(sums.setdefault((name, ""), Counter()), codes, names, *groups[""], weight)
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
                _add(sums.setdefault((name, attribute), Counter()), codes, names, *group, weight)
        samples.append(pd.DataFrame(binned))
    kept = {key: counter for key, counter in sums.items() if key[0] not in too_varied}
    common = {(name, b) for name, own in people.items() for b, n in own.items() if n >= min_named}
    table = _table(kept, edges, common, max(min_group, min_named))
    return Binned(table, pd.concat(samples, join="inner", ignore_index=True))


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
    sums: Counter[tuple[str, str, int]],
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
        sums.update({(*key, 0): rows[index], (*key, 1): total[index]})


def _table(
    sums: dict[tuple[str, str], Counter[tuple[str, str, int]]],
    edges: dict[str, np.ndarray],
    common: set[tuple[str, str]],
    min_group: int,
) -> pd.DataFrame:
    rows = []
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
    table = table.groupby(names, dropna=False).sum().reset_index()
    people = table.groupby(["feature", "attribute", "group"])["n"].transform("sum")
    table = table[(table["attribute"] == "") | (people >= min_group)]
    return published.FEATURES.of(table.assign(format=FEATURES_FORMAT))
