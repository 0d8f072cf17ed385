"""A pandas DataFrame, and the formats that are held in memory whole."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import feather

from reaudit.base.errors import InputError
from reaudit.reading.table import RawTable, as_texts, batch_rows
from reaudit.settings.ingest import Ingest

_XPORT_ZERO = 16.0**-65
"""What pandas makes of a 0 in a SAS transport file."""


def open_whole(path: Path, kind: str, settings: Ingest) -> RawTable:
    """Feather, SAS or Stata. Stata's codes are given their labels."""
    if kind == "feather":
        table = feather.read_table(path)
        return RawTable(table.column_names, lambda at: _slices(table.select(at)), has_types=True)
    try:
        if kind == "stata":
            frame = pd.read_stata(path)
        else:
            frame = pd.read_sas(path, encoding=settings.encoding).replace(_XPORT_ZERO, 0.0)
    except UnicodeError:
        raise InputError(
            f"its text is not {settings.encoding}. Give its encoding in ingest.encoding (for init, "
            "--encoding): SAS often writes cp1252."
        ) from None
    # These readers raise errors of every kind on a damaged file.
    except Exception as error:
        cause = " ".join(str(error).split())[:200]
        name = "Stata" if kind == "stata" else "SAS"
        raise InputError(f"it cannot be read as {name} ({cause}). Export it again.") from None
    return replace(open_frame(frame, settings.decimal), has_types=True)


def open_frame(frame: pd.DataFrame, decimal: str | None) -> RawTable:
    def read(positions: list[int]) -> Iterator[pa.Table]:
        columns = [_as_array(frame.iloc[:, at], decimal) for at in positions]
        return _slices(pa.table(columns, names=list(map(str, positions))))

    return RawTable(list(map(str, frame.columns)), read)


def _slices(table: pa.Table) -> Iterator[pa.Table]:
    step = batch_rows(table.num_columns)
    return (table.slice(start, step) for start in range(0, len(table), step))


def _as_array(values: pd.Series, decimal: str | None) -> pa.Array:
    """Arrow has no plain type for mixed objects, intervals from `pd.cut`, or periods."""
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    kind = values.cat.categories.dtype if is_category else values.dtype
    if pd.api.types.is_object_dtype(kind) or isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):
        return as_texts(values.astype(object).where(values.notna(), None), decimal)
    return pa.array(values, from_pandas=True)
