"""Prices and pay: their sums by group, which pool over months, and their figures."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.metrics import MEAN_GAP
from reaudit.base.tables import Row
from reaudit.disparity.attributes import attributes_of, group_key, named_reference
from reaudit.disparity.non_answers import is_group
from reaudit.disparity.tally import group_of_cells
from reaudit.settings.columns import Amount, Columns
from reaudit.settings.policy import Policy
from reaudit.stats.means import Mean, mean_sums, median, quartile_shares
from reaudit.stats.proportions import Estimate, Proportion, divide, rate_interval

AMOUNTS_FORMAT = 1
SUMS = ["weight", "weight_squared", "total", "total_by_weight", "squares_by_weight"]
SQUARED_SUMS = ["weight_squared", "total_by_weight", "squares_by_weight"]


@dataclass(frozen=True)
class GroupMeans:
    """One amount, for one attribute's groups."""

    groups: list[str]
    rows: np.ndarray
    sums: np.ndarray
    ungrouped: int
    """People with an amount and no known group."""
    reference: int | None

    @classmethod
    def of(
        cls, table: pd.DataFrame, attribute: str, amount: Amount, columns: Columns, policy: Policy
    ) -> Self:
        """`table` has rows of amount_sums.csv, of one month or several."""
        summed = table.groupby("group")[["n", *SUMS]].sum()
        kept = summed.loc[[g for g in summed.index if g and is_group(attribute, g, columns)]]
        groups, rows, sums = list(kept.index), kept["n"].to_numpy(), kept[SUMS].to_numpy()
        standing = amount.sign * Mean.of_sums(sums).value
        reference = chosen_reference(attribute, groups, rows, standing, columns, policy)
        return cls(groups, rows, sums, int(summed["n"].sum() - rows.sum()), reference)

    def mean(self, index: int) -> Mean:
        return Mean.of_sums(self.sums[index])


def chosen_reference(
    attribute: str,
    groups: list[str],
    rows: np.ndarray,
    standing: np.ndarray,
    columns: Columns,
    policy: Policy,
) -> int | None:
    """As for rates: the named group, else the best off among those large enough to assess."""
    keys, named = list(map(group_key, groups)), named_reference(attribute, columns)
    if named is not None or not groups:
        return keys.index(group_key(named)) if named and group_key(named) in keys else None
    large = rows >= policy.min_group_size
    ranked = np.where(large | ~large.any(), np.nan_to_num(standing, nan=-np.inf), -np.inf)
    return int(np.lexsort((rows, ranked))[-1])


def as_published(gap: Estimate, amount: Amount) -> Estimate:
    """A log of a ratio as the ratio minus 1."""
    return Estimate(*np.expm1(gap)) if amount.scale == "log" else gap


def measure_amounts(
    rows: pd.DataFrame, columns: Columns, policy: Policy, design_effect: float
) -> tuple[pd.DataFrame, list[Row]]:
    """amount_sums.csv, and rows of groups.csv: over all people, and within each stratum."""
    tables, found = [], list[Row]()
    for name, amount in columns.amounts.items():
        subject, column = columns.subject_of(name), schema.AMOUNT + name
        known = rows[rows[column].notna()].sort_values(column, kind="stable")
        for attribute, parts in attributes_of(columns).items():
            if not all(schema.GROUP + part in known for part in parts):
                continue
            people = pd.DataFrame(
                {
                    "group": _groups(known, parts),
                    "value": known[column],
                    "weight": known[schema.WEIGHT],
                }
            )
            strata = [
                (f"{stratum}={value}", people.loc[own.index])
                for stratum in columns.strata
                for value, own in known.groupby(schema.STRATUM + stratum)[column]
            ]
            for stratum, own in [("", people), *strata]:
                key = {"subject": subject, "attribute": attribute, "stratum": stratum}
                sums = _sums(own, design_effect)
                means = GroupMeans.of(sums, attribute, amount, columns, policy)
                found += (key | row for row in mean_figures(means, amount, policy))
                found += (key | row for row in _median_figures(own, means, amount, policy))
                if not stratum:
                    tables.append(sums.assign(**key, format=AMOUNTS_FORMAT))
                    found += (key | row for row in _quartile_figures(own, means, policy))
    return published.AMOUNT_SUMS.of(pd.concat(tables) if tables else ()), found


def _groups(rows: pd.DataFrame, parts: list[str]) -> pd.Series:
    """Names are joined once for each combination, and not for each row."""
    keys = [schema.GROUP + part for part in parts]
    grouped = rows.groupby(keys, dropna=False, sort=False)
    names = group_of_cells(grouped.head(1)[keys].astype("str").fillna(""), parts)
    codes, distinct = pd.factorize(names)
    return pd.Series(pd.Categorical.from_codes(codes[grouped.ngroup()], distinct), rows.index)


def _sums(people: pd.DataFrame, design_effect: float) -> pd.DataFrame:
    sums = pd.DataFrame(
        [
            (group, len(own), *mean_sums(own["value"].to_numpy(), own["weight"].to_numpy()))
            for group, own in people.groupby("group")
        ],
        columns=["group", "n", *SUMS],
    ).astype({"n": int} | dict.fromkeys(SUMS, float))
    sums[SQUARED_SUMS] *= design_effect
    return sums


def mean_figures(means: GroupMeans, amount: Amount, policy: Policy) -> Iterator[Row]:
    each = [means.mean(index) for index in range(len(means.groups))]
    levels = [mean.interval(policy.level) for mean in each]
    return _with_gaps(("mean", MEAN_GAP), levels, each, means, amount, policy)


def _median_figures(
    people: pd.DataFrame, means: GroupMeans, amount: Amount, policy: Policy
) -> Iterator[Row]:
    own = [people[people["group"] == group] for group in means.groups]
    found = [median(o["value"].to_numpy(), o["weight"].to_numpy(), policy.level) for o in own]
    levels, each = [level for level, _ in found], [mean for _, mean in found]
    return _with_gaps(("median", "median_gap"), levels, each, means, amount, policy)


def _with_gaps(
    names: tuple[str, str],
    levels: list[Estimate],
    each: list[Mean],
    means: GroupMeans,
    amount: Amount,
    policy: Policy,
) -> Iterator[Row]:
    for index, group in enumerate(means.groups):
        key = {"group": group, "n": means.rows[index]}
        yield key | {"metric": names[0]} | _limits(levels[index])
        if means.reference is None:
            yield key | {"metric": names[1], "note": "the reference group has no such rows"}
            continue
        gap = each[index].minus(each[means.reference], in_logs=amount.scale == "log")
        row = key | {"metric": names[1], "reference": means.groups[means.reference]}
        if index == means.reference:
            yield row | {"value": 0, "low": 0, "high": 0, "note": "the reference group"}
        else:
            yield row | _limits(as_published(gap.interval(policy.level), amount))


def _limits(estimate: Estimate) -> Row:
    row: Row = {name: float(value) for name, value in estimate._asdict().items()}
    return row | ({"note": "too few people to give limits"} if np.isnan(row["low"]) else {})


def _quartile_figures(people: pd.DataFrame, means: GroupMeans, policy: Policy) -> Iterator[Row]:
    """Each group's share of each quarter of the people with a known group, lowest amounts first."""
    people = people[people["group"].isin(means.groups)]
    weight = people["weight"].to_numpy()
    if not weight.sum():
        return
    position = pd.Index(means.groups).get_indexer(people["group"])
    size = weight.sum() ** 2 / (weight @ weight) / 4
    for quartile, inside in enumerate(quartile_shares(people["value"].to_numpy(), weight), 1):
        held = np.bincount(position, inside * weight, len(means.groups))
        shares = Proportion.of_counts(divide(held, held.sum()) * size, size)
        for group, rows, *limits in zip(
            means.groups, means.rows, *rate_interval(shares, policy.level), strict=True
        ):
            key = {"group": group, "metric": f"quartile_{quartile}_share", "n": rows}
            yield key | _limits(Estimate(*limits))
