"""Counts distinct people, so that one person with many rows is not mistaken for many."""

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base import rows as schema


def repeating_persons(part: pa.Table | pa.RecordBatch) -> np.ndarray | None:
    """A code for each row's person, or None if no id repeats in this part of the snapshot."""
    if (column := schema.person_column(part.column_names)) is None:
        return None
    codes, distinct = pd.factorize(part[column].to_pandas())
    if len(distinct) == (codes >= 0).sum():
        return None
    return np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes)


def people_by_code(codes: np.ndarray, persons: np.ndarray | None, size: int) -> np.ndarray:
    """How many people hold each of the `size` codes."""
    if persons is not None:
        codes = np.unique(persons.astype(np.int64) * size + codes) % size
    return np.bincount(codes, minlength=size)
