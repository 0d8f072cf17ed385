"""Finds columns that give the label away, as a record made after the outcome does."""

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.base.matching import listing
from reaudit.settings.ingest import Action
from reaudit.validation.results import CheckResult, check_result

LEAK = 0.75
_BINS = 20
_MIN_ERRORS = 20
_MAX_ROWS = 50_000


def check_leaks(frame: pd.DataFrame, action: Action) -> CheckResult:
    features = [column for column in frame if column.startswith(schema.FEATURE)]
    leaks = list(map(schema.source_name, leaking_columns(frame[features], frame[schema.LABEL])))
    fault = (
        f"The label can almost be read off {listing(leaks)}. Whatever is recorded after the "
        "outcome belongs in columns.ignore, or models will look better than they are."
    )
    return check_result("label_leak", "", fault if leaks else "", action)


def leaking_columns(features: pd.DataFrame, label: pd.Series) -> list[str]:
    known = np.flatnonzero(label.notna())
    known = known[:: len(known) // _MAX_ROWS + 1]
    outcome = pd.factorize(label.iloc[known])[0] == 0
    return [
        str(name)
        for name, values in features.iloc[known].items()
        if errors_removed(values, outcome) >= LEAK
    ]


def errors_removed(values: pd.Series, outcome: np.ndarray) -> float:
    """The share of a constant guess's errors that this one column removes.

    Goodman and Kruskal's lambda (1954), except that each row is guessed from the other rows of
    its cell, so that a column of unique values scores 0. Numbers are cut into quantiles, and
    being blank is a cell of its own. It is 0 where the rarer outcome is too rare to tell.
    """
    constant_errors = min(outcome.sum(), (~outcome).sum())
    if constant_errors < _MIN_ERRORS:
        return 0.0
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > _BINS:
        values = np.ceil(values.rank(pct=True) * _BINS)
    cell = pd.factorize(values, use_na_sentinel=False)[0]
    vote = np.where(outcome, 1, -1)
    others = np.bincount(cell, vote)[cell] - vote
    guess = np.where(others == 0, vote.sum() > 0, others > 0)
    return float(1 - (guess != outcome).sum() / constant_errors)
