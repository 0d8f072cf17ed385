"""What every format is read into: a header, and batches of cells."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time

import pyarrow as pa

BATCH_ROWS = 2**20
BATCH_CELLS = 2**23


@dataclass(frozen=True)
class RawTable:
    names: Sequence[str]
    read: Callable[[list[int]], Iterator[pa.Table]]
    """Given positions in `names`, yields those columns in batches. It can be called again."""
    is_sheet: bool = False
    """All cells are text, and people may have added empty rows or totals."""
    separator: str = ""
    doubts_points: bool = False
    """See `Conventions`."""
    has_types: bool = False
    """The file gives each column a type, so a column of text is meant as text."""


def batch_rows(columns: int) -> int:
    """It depends on the width alone, so that output is the same on every machine."""
    return min(BATCH_ROWS, BATCH_CELLS // max(columns, 1))


def plain(values: pa.Array) -> pa.Array:
    """Rarer stored types as common ones. A UUID or a hash becomes its hexadecimal text."""
    if isinstance(values, pa.ExtensionArray):
        values = values.storage
    if pa.types.is_float16(values.type):
        return values.cast(pa.float32())
    if pa.types.is_fixed_size_binary(values.type):
        return pa.array([cell and cell.hex() for cell in values.to_pylist()], pa.string())
    return values


def as_texts(cells: Iterable[object], decimal: str | None) -> pa.Array:
    """Cells of mixed Python types, as a text file with that decimal mark would hold them."""
    return pa.array([as_text(cell, decimal) for cell in cells], pa.string())


def as_text(cell: object, decimal: str | None = None) -> str:
    if isinstance(cell, str):
        return cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0").replace(".", decimal or ".")
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return cell.isoformat() if isinstance(cell, date) else str(cell)
