"""Names for strata that would identify the people in them, such as a job with one holder."""

import re
from collections.abc import Collection

import pandas as pd

from reaudit.base.matching import stratum_key

MIN_NAMED_PEOPLE = 3
"""Larger strata keep their names, because later months pool them by name."""
_UNNAMED = re.compile(r"\(small stratum \d+ of .+\)")


def unnamed_strata(
    counts: pd.DataFrame, snapshot: str, known: Collection[str], min_people: int
) -> dict[str, str]:
    """Map each identifying stratum of counts.csv to the name that it is published under.

    `known` holds the `stratum_key` of strata that earlier months have named. The new name includes
    the snapshot's, so that it is never pooled with another month's.
    """
    cells = counts[counts["stratum"] != ""].assign(has_repeats=counts["note"] != "")
    sums = cells.groupby(["stratum", "attribute"])[["n", "weight", "weight_squared"]].sum()
    effective = (sums["weight"] ** 2 / sums["weight_squared"]).round()
    has_repeats = cells.groupby(["stratum", "attribute"])["has_repeats"].any()
    people = effective.where(has_repeats, sums["n"]).groupby("stratum").max()
    few = [
        str(stratum).partition("=")
        for stratum in people.index[people < min(min_people, MIN_NAMED_PEOPLE)]
        if stratum_key(stratum) not in known
    ]
    return {
        f"{column}={value}": f"{column}=(small stratum {number} of {snapshot})"
        for number, (column, _, value) in enumerate(few, 1)
        if value and not _UNNAMED.fullmatch(value)
    }
