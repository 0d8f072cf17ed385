"""A pandas DataFrame, read as if it were a file."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from reaudit.reading.table import RawTable, as_texts, batch_rows


def open_frame(frame: pd.DataFrame, decimal: str | None) -> RawTable:
    def read(positions: list[int]) -> Iterator[pa.Table]:
        columns = [_as_array(frame.iloc[:, at], decimal) for at in positions]
        table = pa.table(columns, names=list(map(str, positions)))
        step = batch_rows(len(positions))
        return (table.slice(start, step) for start in range(0, len(table), step))

    return RawTable(list(map(str, frame.columns)), read)


def _as_array(values: pd.Series, decimal: str | None) -> pa.Array:
    """Arrow has no plain type for mixed objects, intervals from `pd.cut`, or periods."""
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    kind = values.cat.categories.dtype if is_category else values.dtype
    if pd.api.types.is_object_dtype(kind) or isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):
        return as_texts(values.astype(object).where(values.notna(), None), decimal)
    return pa.array(values, from_pandas=True)
