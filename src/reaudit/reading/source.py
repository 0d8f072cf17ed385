"""A file of any format, as batches of named columns whose rows are numbered and counted."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base.errors import InputError
from reaudit.base.matching import match_key, name_key
from reaudit.reading.account import Account
from reaudit.reading.cells import Cells, Conventions
from reaudit.reading.delimited import open_delimited
from reaudit.reading.json_lines import open_json_lines
from reaudit.reading.layout import Header
from reaudit.reading.names import PACKINGS, format_of
from reaudit.reading.parquet import open_parquet
from reaudit.reading.table import RawTable, plain
from reaudit.reading.workbook import open_workbook
from reaudit.settings.ingest import Ingest

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "Path | pd.DataFrame"

_TOTALS = ("total", "totals", "total:", "grand total")


@dataclass(frozen=True)
class Batch:
    table: pa.Table
    rows: np.ndarray
    """Each row's position among the file's data rows, from 1."""
    source: "Source"

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Cells:
        column = self.table[name]
        values = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        return Cells(name, plain(values), self.rows, self.source.conventions(name))

    def where(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        return replace(self, table=self.table.filter(kept), rows=self.rows[kept])


class Source:
    def __init__(
        self, data: Data, settings: Ingest, wanted: Sequence[str], account: Account
    ) -> None:
        """`wanted` are column names that params give. They tell the header from a title."""
        self.settings = settings
        self._raw = _open(data, settings, wanted, account)
        if not self._raw.names:
            raise InputError("it is empty: no header and 0 rows. Export it again.")
        self.header, self.separator = Header(self._raw.names), self._raw.separator
        self.has_types = self._raw.has_types
        self._markers = {name_key(name): texts for name, texts in settings.missing_in.items()}

    def width_if_headerless(self) -> int:
        """The number of columns, if nearly all their names look like their values. Else 0."""
        names = self._raw.names
        first = next(self._raw.read(list(range(len(names)))), None) if self._raw.is_sheet else None
        if first is None:
            return 0
        repeats = [
            pc.index(column, name).as_py() >= 0 or name.strip().replace(".", "").isdigit()
            for name, column in zip(names, first.columns, strict=True)
        ]
        return len(names) * (sum(repeats) > 0.8 * len(names))

    def conventions(self, name: str) -> Conventions:
        markers = [*self.settings.missing, *self._markers.get(name_key(name), [])]
        return Conventions(
            missing=frozenset(["", *map(match_key, markers)]),
            decimal=self.settings.decimal,
            date_format=self.settings.date_format,
            doubts_points=self._raw.doubts_points and self.settings.decimal is None,
        )

    def batches(self, names: Iterable[str], account: Account) -> Iterator[Batch]:
        """The named columns, spelt as in `header`. Rows read and left out go to `account`."""
        wanted = {name: self.header.positions[name] for name in names}
        positions = sorted({at for twins in wanted.values() for at in twins})
        if self._raw.is_sheet:
            positions = list(range(len(self._raw.names)))
        start = 1
        for table in self._raw.read(positions):
            stored = dict(zip(positions, table.columns, strict=True))
            columns = {name: _one_of(name, at, stored, account) for name, at in wanted.items()}
            batch = Batch(pa.table(columns), np.arange(start, start + len(table)), self)
            start += len(table)
            account.rows_read += len(table)
            if self._raw.is_sheet and len(table):
                batch = batch.where(_holds_a_record(table, account))
            if len(batch):
                yield batch


@contextmanager
def naming(data: Data) -> Iterator[None]:
    """Puts the file's name before the message of any fault found in it."""
    name = "/".join(data.parts[-2:]) if isinstance(data, Path) else "the DataFrame"
    try:
        yield
    except FileError:
        raise
    except InputError as error:
        raise FileError(f"{name}: {error}") from None
    except FileNotFoundError:
        raise FileError(f"{data}: no such file.") from None
    except (pa.ArrowException, OSError) as error:
        raise FileError(f"{name}: it cannot be read ({error}). Export it again.") from None


class FileError(InputError):
    """An InputError that already names its file."""


def _open(data: Data, settings: Ingest, wanted: Sequence[str], account: Account) -> RawTable:
    if not isinstance(data, Path):
        from reaudit.reading.frames import open_frame

        return open_frame(data, settings.decimal)
    if not data.exists():
        raise FileNotFoundError(data)
    kind = "parquet" if data.is_dir() else format_of(data)
    if kind == "text":
        return open_delimited(data, settings, wanted, account)
    if kind == "json_lines":
        return open_json_lines(data, settings)
    if data.suffix.lower() in PACKINGS:
        raise InputError("Parquet files and workbooks are read as they are. Unpack it first.")
    if kind == "workbook":
        return open_workbook(data, settings, wanted, account)
    return open_parquet(data)


def _one_of(
    name: str, positions: list[int], stored: dict[int, pa.ChunkedArray], account: Account
) -> pa.ChunkedArray:
    first, *twins = (stored[at] for at in positions)
    if not all(first.equals(twin) for twin in twins):
        raise InputError(
            f"two columns are called {name!r}, and their values differ. Rename one, or list the "
            "name in columns.ignore."
        )
    if twins:
        account.note(f"The header repeats {name!r}, with the same values; it was read once.")
    return first


def _holds_a_record(table: pa.Table, account: Account) -> np.ndarray:
    """False for empty rows, and for a last row that is headed "Total"."""
    empty = np.arange(len(table))
    for column in table.columns:
        empty = empty[pc.equal(pc.utf8_trim_whitespace(column.take(empty)), "").to_numpy()]
    kept = np.ones(len(table), bool)
    kept[empty] = False
    account.exclude("the row is empty", len(empty))
    if kept.any():
        last = int(np.flatnonzero(kept)[-1])
        column = next(cells for cells in table.columns if _is_filled(cells[last]))
        heading = column[last]
        if match_key(heading.as_py()) in _TOTALS and pc.sum(pc.equal(column, heading)).as_py() == 1:
            kept[last] = False
            account.exclude("a row of totals", 1)
    return kept


def _is_filled(cell: pa.Scalar) -> bool:
    return pc.utf8_trim_whitespace(cell).as_py() != ""
