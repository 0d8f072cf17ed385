"""What every format is read into: a header, and batches of cells."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time

import numpy as np
import pyarrow as pa

from reaudit.reading.floats import from_two_bytes, widened

BATCH_ROWS = 2**20
BATCH_CELLS = 2**23
FOOTER_LINES = b"footer lines"
"""In a batch's metadata: how many lines of notes came below its rows, and are not in it."""
_COMMONER = {
    pa.string_view(): pa.string(),
    pa.binary_view(): pa.binary(),
}


@dataclass(frozen=True)
class RawTable:
    names: Sequence[str]
    read: Callable[[list[int]], Iterator[pa.Table]]
    """Given positions in `names`, yields those columns in batches. It can be called again."""
    is_sheet: bool = False
    """Whether all cells are text, and people may have added empty rows or totals."""
    separator: str = ""
    doubts_points: bool = False
    """See `Conventions`."""
    has_types: bool = False
    """Whether the file stores each column's type, so that a column of text is meant as text."""
    faults: dict[int, str] = field(default_factory=dict)
    """By position, why a column cannot be read."""
    from_folder_names: int = 0
    """How many of the last columns come from folder names, and so are filled even in empty rows."""


def batch_rows(columns: int) -> int:
    """The rows per batch. It depends only on the width, so output is the same on every machine."""
    return min(BATCH_ROWS, BATCH_CELLS // max(columns, 1))


def gathered(pieces: Iterable[pa.Table], columns: int) -> Iterator[pa.Table]:
    """Joins small row groups and parts, because each batch has a fixed cost downstream."""
    held: list[pa.Table] = []
    rows, max_rows = 0, batch_rows(columns)
    for piece in pieces:
        if held and (rows + len(piece) > max_rows or piece.schema != held[0].schema):
            yield pa.concat_tables(held)
            held, rows = [], 0
        held.append(piece)
        rows += len(piece)
        if rows > max_rows // 16:
            yield pa.concat_tables(held)
            held, rows = [], 0
    if held:
        yield pa.concat_tables(held)


def plain(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Rarer stored types as common ones. Bytes that spell no text, like a UUID, become hex."""
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType):
        return plain(pa.chunked_array([part.storage for part in values.chunks], kind.storage_type))
    if pa.float16() in (kind, pa.types.is_dictionary(kind) and kind.value_type):
        return from_two_bytes(values.cast(pa.float16()))
    if pa.types.is_dictionary(kind) and kind.value_type in _COMMONER:
        common = _COMMONER[kind.value_type]
        return plain(values.cast(pa.dictionary(kind.index_type, common)))
    if kind in _COMMONER:
        return plain(values.cast(_COMMONER[kind]))
    if pa.types.is_fixed_size_binary(kind):
        return pa.chunked_array([as_texts(values.to_pylist(), None)])
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        with suppress(pa.ArrowInvalid):
            return values.cast(pa.string())
    return values


def converted(values: pa.ChunkedArray, kind: pa.DataType, decimal: str | None) -> pa.ChunkedArray:
    """The same values in another part's type. Raises ArrowInvalid if one would change."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if values.type == kind:
        return values
    values = widened(values)
    if kind == pa.string():
        return pa.chunked_array([as_texts(values.to_pylist(), decimal)])
    cast = values.cast(kind)
    is_narrowed = (values.type, kind) == (pa.float64(), pa.float32())
    if is_narrowed and not np.array_equal(widened(cast), values, equal_nan=True):
        raise pa.ArrowInvalid("its parts store a column's numbers with different precision")
    return cast


def as_texts(cells: Iterable[object], decimal: str | None) -> pa.Array:
    """Cells of mixed Python types, as a text file with that decimal mark would hold them."""
    return pa.array([as_text(cell, decimal) for cell in cells], pa.string())


def as_text(cell: object, decimal: str | None = None) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, np.floating):
        cell = float(str(cell))
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bytes):
        text = cell.decode(errors="surrogateescape")
        return text if text.isprintable() else cell.hex()
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0").replace(".", decimal or ".")
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return cell.isoformat() if isinstance(cell, date) else str(cell)
