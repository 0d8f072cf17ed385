"""Finds the features that are a protected column, or the decision, under another name."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.validation.association import errors_removed

LISTED, MEASURED = 0.9, 0.98
"""The share of errors about a group that a copy removes, if it has few values or many.

The first allows for typing errors and for a title such as Dr. A measured quantity can separate two
groups well without being a copy.
"""
SAME_ORDER = 0.99
"""The rank correlation at which a number, such as a date of birth, repeats a protected one."""
_FEW_VALUES, _BINS, _MAX_ROWS, _MIN_ROWS = 20, 400, 50_000, 50


def copies_in(frame: pd.DataFrame) -> dict[str, str | None]:
    """Map each such feature of ingested rows to its protected column, or the decision's to None."""
    frame = frame.iloc[:: len(frame) // _MAX_ROWS + 1]
    attributes = [schema.source_name(name) for name in frame if name.startswith(schema.GROUP)]
    features = [name for name in frame if name.startswith(schema.FEATURE)]
    found: dict[str, str | None] = {}
    for attribute in attributes:
        people = frame[frame[schema.GROUP + attribute].notna()]
        for name in features:
            if any(_signs_of_a_copy(people[name], people, attribute)):
                found.setdefault(schema.source_name(name), attribute)
    for name in features if schema.DECISION in frame else ():
        if _follows_decision(frame[name], frame[schema.DECISION]):
            found.setdefault(schema.source_name(name), None)
    return found


def _follows_decision(values: pd.Series, decision: pd.Series) -> bool:
    """Whether one side alone is blank or 0, as for a loan's rate or the reason for a refusal."""
    is_empty = values.isna() | (values == 0 if pd.api.types.is_numeric_dtype(values) else False)
    refused, favoured = (is_empty[decision == side] for side in (0, 1))
    if min(len(refused), len(favoured)) < _MIN_ROWS:
        return False
    # Loans that are not taken up have no rate either. A count of defaults, which is 0 for nearly
    # all of the favoured, is also 0 for more of the refused than a reason would be.
    return bool(
        (refused.mean() >= MEASURED and favoured.mean() <= 0.5)
        or (favoured.mean() >= MEASURED and refused.mean() <= 1 - LISTED)
    )


def _signs_of_a_copy(values: pd.Series, people: pd.DataFrame, attribute: str) -> Iterator[bool]:
    is_measured = pd.api.types.is_numeric_dtype(values) and values.nunique() > _FEW_VALUES
    own, is_given = people.get(schema.PROTECTED + attribute), values.notna().to_numpy()
    if is_measured and own is not None and pd.api.types.is_numeric_dtype(own):
        pair = pd.concat([values, own], axis=1).corr("spearman", min_periods=_MIN_ROWS)
        yield abs(pair.iloc[0, 1]) >= SAME_ORDER
    codes = pd.factorize(people[schema.GROUP + attribute])[0]
    bins = int(np.clip(len(values) // 5, _FEW_VALUES, _BINS))
    # A copy may be blank for many people, or be blank for one group alone.
    for rows in [slice(None), *([] if is_given.all() else [is_given])]:
        shares = errors_removed(values[rows], codes[rows], bins)
        yield bool((shares >= (MEASURED if is_measured else LISTED)).any())
