"""A pandas DataFrame, and the formats that are held in memory whole."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import feather

from reaudit.base.errors import InputError
from reaudit.reading.account import Account
from reaudit.reading.floats import untruncated
from reaudit.reading.table import RawTable, as_texts, batch_rows
from reaudit.reading.value_labels import with_labels
from reaudit.settings.ingest import Ingest

_XPORT_RECORD = 80


def open_feather(path: Path) -> RawTable:
    table = feather.read_table(path)
    return RawTable(table.column_names, lambda at: _slices(table.select(at)), has_types=True)


def open_statistical(path: Path, settings: Ingest, account: Account) -> RawTable:
    """Open a SAS, Stata or SPSS file, replacing codes with their value labels if it has any."""
    import pyreadstat

    suffix = path.suffix.lower()
    readers: dict[str, Any] = {
        ".sas7bdat": pyreadstat.read_sas7bdat,
        ".xpt": pyreadstat.read_xport,
        ".dta": pyreadstat.read_dta,
        ".sav": pyreadstat.read_sav,
    }
    # A transport file does not say how many rows it has.
    if suffix == ".xpt" and path.stat().st_size % _XPORT_RECORD:
        raise InputError("it is cut short, or is no SAS transport file. Copy it again.")
    try:
        # Most of these files name their own encoding.
        encoding = None if settings.encoding == "utf-8" else settings.encoding
        frame, about = readers[suffix](path, encoding=encoding)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        UnicodeError,
        OverflowError,
    ) as error:
        raise InputError(
            f"it cannot be read as a {suffix} file ({error}). Export it again, or if its text is "
            "at fault, give its encoding in ingest.encoding."
        ) from None
    for name in frame.select_dtypes("float"):
        # pyreadstat gives every float 8 bytes by a plain cast.
        if about.readstat_variable_types[name] == "float":
            frame[name] = frame[name].astype("float32")
        elif suffix in (".sas7bdat", ".xpt") and (length := about.variable_storage_width[name]) < 8:
            frame[name] = untruncated(frame[name].to_numpy(), length)
    for name, labels in about.variable_value_labels.items():
        frame[name] = with_labels(frame[name], labels, settings, account)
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
    """Convert a column to Arrow, as text if it holds mixed objects, intervals or periods."""
    is_category = isinstance(values.dtype, pd.CategoricalDtype)
    kind = values.cat.categories.dtype if is_category else values.dtype
    if pd.api.types.is_object_dtype(kind) or isinstance(kind, pd.IntervalDtype | pd.PeriodDtype):
        return as_texts(values.astype(object).where(values.notna(), None), decimal)
    return pa.array(values, from_pandas=True)
