"""Detects selective labels. In a loan book, for example, only approved people have an outcome."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import bdtr

from reaudit.base import rows as schema
from reaudit.base.premises import LABELS
from reaudit.disparity.counts import AXES, STATES, Counts, Labelled
from reaudit.settings.policy import Policy

MIN_COVERAGE = 0.8
"""Labels may be selective if one decision's label coverage is below this share of the other's."""
MIN_FILLED = 100
"""If this many refused people all have the same label, it is assumed to have been filled in."""
_MIN_ROWS = 10
_CHANCE = 0.001


def checked_counts(table: pd.DataFrame, policy: Policy) -> Counts:
    """Load counts.csv, dropping labels that are exceptions or appear to be filled in."""
    counts = Counts.from_table(table)
    return counts.with_labels_of(who_is_labelled(counts.rows, policy))


def who_is_labelled(rows: np.ndarray, policy: Policy) -> Labelled:
    """Infer whose true outcomes are observed, from `Counts.rows`."""
    if not policy.tests(LABELS):
        return "all"
    labelled, decided = rows[:2, :2].sum(axis=0), rows[:, :2].sum(axis=0)
    names: tuple[Labelled, ...] = ("refused", "favoured")
    for seen, other in ((1, 0), (0, 1)):
        coverage = labelled[seen] / (decided[seen] + 1)
        if (
            labelled[other] < MIN_COVERAGE * coverage * decided[other]
            and bdtr(labelled[other], decided[other], coverage) < _CHANCE
        ):
            return names[seen]
    return "favoured" if looks_filled_in(rows) else "all"


def looks_filled_in(rows: np.ndarray) -> bool:
    """Whether all refused people have one label, as when an export fills in "no default"."""
    refused, favoured = rows[:2, 0], rows[:2, 1]
    return bool(refused.min() == 0 and refused.max() >= MIN_FILLED and favoured.min() >= _MIN_ROWS)


def label_and_decision_rows(parts: Iterable[pa.Table | pa.RecordBatch]) -> np.ndarray:
    """Compute `Counts.rows` directly from ingested rows."""
    size = len(STATES)
    rows = np.zeros((size, size), int)
    for part in parts:
        if set(AXES) <= set(part.column_names):
            label, decision = (part[axis].fill_null(size - 1).to_numpy() for axis in AXES)
            rows += np.bincount(label * size + decision, minlength=size**2).reshape(size, size)
    return rows


def believed_labels(part: pa.Table, labelled: Labelled) -> np.ndarray:
    """Which ingested rows have a label that `Counts.with_labels_of` would keep."""
    known: np.ndarray = part[schema.LABEL].is_valid().to_numpy()
    if labelled == "all":
        return known
    return known & (part[schema.DECISION].fill_null(-1).to_numpy() == (labelled == "favoured"))
