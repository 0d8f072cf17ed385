"""Finds columns that give the label away, as a record made after the outcome does."""

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.base.matching import listing, name_key
from reaudit.settings.ingest import Action
from reaudit.validation.association import errors_removed, share_singled_out
from reaudit.validation.results import CheckResult, check_result

LEAK = 0.75
RARE, PARTIAL = 0.25, 0.33
"""A column also leaks if it marks this share of a rare outcome for certain, as collections do."""
_BINS = 20
_MAX_ROWS = 50_000


def check_leaks(leaks: list[str], action: Action) -> CheckResult:
    fault = (
        f"The label can almost be read off {listing(leaks)}. Whatever is recorded after the "
        "outcome belongs in columns.ignore, or models will look better than they are."
    )
    return check_result("label_leak", "", fault if leaks else "", action)


def leaking_features(frame: pd.DataFrame, not_leaks: list[str]) -> list[str]:
    """The user's names for the features of ingested rows from which the label can be read."""
    if schema.LABEL not in frame:
        return []
    features = frame[[column for column in frame if column.startswith(schema.FEATURE)]]
    found = map(schema.source_name, leaking_columns(features, frame[schema.LABEL]))
    return [name for name in found if name_key(name) not in map(name_key, not_leaks)]


def leaking_columns(features: pd.DataFrame, label: pd.Series) -> list[str]:
    known = np.flatnonzero(label.notna())
    known = known[:: len(known) // _MAX_ROWS + 1]
    if not len(known):
        return []
    outcome = np.minimum(pd.factorize(label.iloc[known])[0], 1)
    is_rare = outcome == (outcome.sum() < len(outcome) / 2)
    return [
        str(name)
        for name, values in features.iloc[known].items()
        if (errors_removed(values, outcome, _BINS) >= LEAK).any()
        or (is_rare.mean() < RARE and share_singled_out(values, is_rare, _BINS) >= PARTIAL)
    ]
