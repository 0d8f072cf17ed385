"""The sums of amounts that are published for later months to pool. None gives a person's amount.

A cell of too few people keeps its counts and loses its sums. That alone would not do, since the
other cells could be subtracted from a total. So the totals beside it are rounded to about one
standard deviation of the amount. That moves a mean of n people by about σ/2n at most, which is far
less than its standard error.
"""

import numpy as np
import pandas as pd

from reaudit.disparity.evidence.means import SUMS
from reaudit.stats.means import spread_of_sums

GAPS_FORMAT = 2
"""Of amount_sums.csv and like_for_like.csv."""
WITHHELD = "too few people for their amounts to be stored"
ROUNDED = "rounded, so that a smaller cell cannot be found by subtraction"
_OF_AMOUNTS = SUMS[2:]
_OF_GAPS = ["value", "error", "raw_gap", "rate", "spread"]
_OF_GAPS += ["reverse_value", "reverse_error", "reverse_rate", "reference_spread"]


def people_behind(has_amount: np.ndarray, persons: np.ndarray | None) -> int:
    """How many different people a sum is of. Those with an amount of 0 hide nobody."""
    rows = np.flatnonzero(has_amount | ~has_amount.any())
    return len(rows if persons is None else np.unique(persons[rows]))


def storable_sums(sums: pd.DataFrame, people: pd.Series, least: int) -> pd.DataFrame:
    """Rows of amount_sums.csv. `people` is `people_behind` each row."""
    sums, is_small = sums.copy(), (people < least) & (sums["n"] > 0)
    if not is_small.any():
        return sums
    column = sums["stratum"].str.split("=").str[0]
    for _, table in sums.groupby(["subject", "attribute", column]):
        if is_small[table.index].any():
            given = table[SUMS].to_numpy()
            typical_weight = table["weight"] / people[table.index]
            step = _digits(spread_of_sums(given.sum(axis=0)), 1) * typical_weight
            mean = _rounded(table["total"], step) / table["weight"]
            spread = _digits(spread_of_sums(given), 2)
            sums.loc[table.index, "total"] = (mean * table["weight"]).fillna(0)
            sums.loc[table.index, "total_by_weight"] = (mean * table["weight_squared"]).fillna(0)
            squares = (mean**2 + spread**2) * table["weight_squared"]
            sums.loc[table.index, "squares_by_weight"] = squares.fillna(0)
            sums.loc[table.index, "note"] = ROUNDED
    sums.loc[is_small, _OF_AMOUNTS], sums.loc[is_small, "note"] = np.nan, WITHHELD
    return sums


def storable_gaps(
    gaps: pd.DataFrame, is_amount: pd.Series, people: pd.Series, least: int
) -> pd.DataFrame:
    """Rows of like_for_like.csv. `people` is of the smallest set that a row's figures are of.

    A row's mean leaves out people with nobody comparable, who may be few, so it is always rounded.
    Its gaps are rounded if the amount has a small cell anywhere, as they would undo that rounding.
    """
    if not is_amount.any():
        return gaps
    gaps, step = gaps.copy(), _digits(gaps["spread"] + gaps["reference_spread"], 1)
    has_small = is_amount & (people < least).groupby(gaps["subject"]).transform("any")
    for name in ("rate", "reverse_rate", "raw_gap", "value", "reverse_value"):
        rows = (
            np.fmin(gaps["n"], gaps["reference_n"]) if name != "reverse_rate" else gaps["reverse_n"]
        )
        rounded = _rounded(gaps[name], step / rows.astype(float))
        gaps[name] = rounded.where(is_amount if name.endswith("rate") else has_small, gaps[name])
    is_small = is_amount & (people < least) & gaps["value"].notna()
    is_few = is_amount & (gaps["reverse_n"].fillna(0) < least)
    gaps.loc[is_few, ["reverse_value", "reverse_error", "reverse_rate"]] = np.nan
    gaps.loc[is_small, _OF_GAPS[:-1]], gaps.loc[is_small, "note"] = np.nan, WITHHELD
    gaps.loc[is_amount & (gaps["reference_n"] < least), "reference_spread"] = np.nan
    return gaps


def _rounded(values: pd.Series, step: pd.Series) -> pd.Series:
    return ((values / step).round() * step).where(step > 0, values)


def _digits(values: np.ndarray, digits: int) -> np.ndarray:
    """Rounded to this many significant digits."""
    return np.asarray(np.vectorize(lambda x: float(f"{x:.{digits}g}"), otypes=[float])(values))
