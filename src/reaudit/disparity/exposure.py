"""How many people each figure of an amount is based on, for disclosure control.

`reaudit.disclosure` uses this table to decide what may be published. The table itself is never
published.
"""

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.base.tables import Row, Table
from reaudit.disparity.held_rows import PERSON_CODE
from reaudit.stats.rounding import nobodys_value

EXPOSURE = Table(
    "exposure",
    dict.fromkeys(("subject", "attribute", "stratum", "group", "metric"), "str")
    | dict.fromkeys(("people", "recipients", "value", "low", "high"), "float"),
)
"""The number of people behind each cell's figures, and the medians that are safe to publish.

For a cell's gaps, `people` counts the people and `recipients` those with a non-zero amount. A row
with no attribute gives the fewest people who can be singled out by subtracting figures.
"""


def distinct(rows: int, persons: np.ndarray | None) -> int:
    return rows if persons is None else len(np.unique(persons))


def people_behind(has_amount: np.ndarray, persons: np.ndarray | None) -> int:
    """The number of distinct people in a sum. Zero amounts count only if all are zero."""
    rows = np.flatnonzero(has_amount | ~has_amount.any())
    return distinct(len(rows), None if persons is None else persons[rows])


def fewest_alike(rows: pd.DataFrame, values: np.ndarray) -> int:
    """The size of the smallest set of people with an amount who share all groups and strata.

    Every cell is made of such sets, so no subtraction of cells can single out fewer.
    """
    keys = [name for name in rows if name.startswith((schema.GROUP, schema.STRATUM))]
    alike = rows.groupby(keys, dropna=False, sort=False).ngroup().to_numpy()
    persons = rows[PERSON_CODE].to_numpy() if PERSON_CODE in rows else None
    return fewest_in_a_cell(alike, values, persons)


def fewest_in_a_cell(cells: np.ndarray, values: np.ndarray, persons: np.ndarray | None) -> int:
    """The lowest `people_behind` of any cell. `cells` gives each row's cell; NaN is no amount."""
    known = np.flatnonzero(~np.isnan(values))
    members = (known[at] for at in pd.Series(known).groupby(cells[known]).indices.values())
    sizes = (
        people_behind(values[at] != 0, None if persons is None else persons[at]) for at in members
    )
    return min(sizes, default=0)


def impersonal_median(
    median: Row, own: pd.DataFrame, everyones: np.ndarray, min_people: int
) -> Row:
    """Shift a median and its bounds off any actual amount that too few people share."""

    def impersonal(amount: float) -> float:
        same = own[own["value"] == amount]
        people = same[PERSON_CODE].nunique() if PERSON_CODE in same else len(same)
        return amount if people >= min_people else nobodys_value(amount, everyones)

    low, value, high = (impersonal(median[name]) for name in ("low", "value", "high"))
    return {"value": value, "low": min(low, value), "high": max(high, value)}
