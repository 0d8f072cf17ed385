"""A file of any format, as batches of named columns whose rows are numbered and counted."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base.errors import InputError
from reaudit.base.matching import match_key, name_key
from reaudit.reading.account import Account
from reaudit.reading.cells import Cells, Conventions
from reaudit.reading.footers import A_NOTE, holds_a_record
from reaudit.reading.formats import Data, open_table
from reaudit.reading.layout import Header
from reaudit.reading.limits import MAX_COUNTED_PEOPLE
from reaudit.reading.table import FOOTER_LINES, plain
from reaudit.settings.ingest import Ingest


@dataclass(frozen=True)
class Batch:
    table: pa.Table
    rows: np.ndarray
    """Each row's position among the file's data rows, from 1."""
    source: "Source"
    people: np.ndarray | None = None
    """How many people each row stands for, in a table of counts."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Cells:
        column = self.table[name]
        values = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        return Cells(name, values, self.rows, self.source.conventions(name), self.people)

    def where(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        people = None if self.people is None else self.people[kept]
        return replace(self, table=self.table.filter(kept), rows=self.rows[kept], people=people)


class Source:
    def __init__(
        self,
        data: Data,
        settings: Ingest,
        wanted: Sequence[str],
        account: Account,
        *,
        count: str | None = None,
        max_people: int = MAX_COUNTED_PEOPLE,
    ) -> None:
        """Open the data. `wanted` holds column names from params, used to locate the header.

        With `count`, the account counts the people that this column says each row stands for.
        """
        self.settings, self._max_people = settings, max_people
        self._raw = open_table(data, settings, wanted, account)
        if not self._raw.names:
            raise InputError("it is empty: no header and 0 rows. Export it again.")
        self.header, self.separator = Header(self._raw.names), self._raw.separator
        self.has_types = self._raw.has_types
        self._markers = {name_key(name): texts for name, texts in settings.missing_in.items()}
        self._genuine = {name_key(name): numbers for name, numbers in settings.genuine.items()}
        self._count = count and self.header.require(count, "columns.count")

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

    def is_surely_readable(self, name: str) -> bool:
        """False for a name that the header repeats, and for formulas with no stored result."""
        at, *twins = self.header.positions[name]
        return not twins and at not in self._raw.faults

    def conventions(self, name: str) -> Conventions:
        markers = [*self.settings.missing, *self._markers.get(name_key(name), [])]
        return Conventions(
            missing=frozenset(["", *map(match_key, markers)]),
            decimal=self.settings.decimal,
            date_format=self.settings.date_format,
            doubts_points=self._raw.doubts_points and self.settings.decimal is None,
            genuine=frozenset(self._genuine.get(name_key(name), [])),
        )

    def batches(self, names: Iterable[str], account: Account) -> Iterator[Batch]:
        """The named columns, spelt as in `header`. Rows read and left out go to `account`."""
        wanted = {name: self.header.positions[name] for name in (*names, self._count) if name}
        positions = sorted({at for twins in wanted.values() for at in twins})
        for name, (at, *_) in wanted.items():
            if at in self._raw.faults:
                raise InputError(f"{name!r} {self._raw.faults[at]}")
        if self._raw.is_sheet:
            positions = list(range(len(self._raw.names)))
        start = 1
        for table in self._raw.read(positions):
            stored = dict(zip(positions, map(plain, table.columns), strict=True))
            columns = {name: _one_of(name, at, stored, account) for name, at in wanted.items()}
            batch = Batch(pa.table(columns), np.arange(start, start + len(table)), self)
            start += len(table)
            footer = int((table.schema.metadata or {}).get(FOOTER_LINES, 0))
            account.rows_read += len(table) + footer
            account.exclude(A_NOTE, footer)
            if self._raw.is_sheet and len(table):
                written = table.select(range(table.num_columns - self._raw.from_folder_names))
                batch = batch.where(holds_a_record(written, account))
            if self._count and len(batch):
                people = _people(batch[self._count], account, self._max_people)
                batch = replace(batch, people=people).where(people > 0)
            if len(batch):
                yield batch


@contextmanager
def naming(data: Data, name: str = "") -> Iterator[None]:
    """Puts the file's name, or the one given, before the message of any fault found in it."""
    name = name or ("/".join(data.parts[-2:]) if isinstance(data, Path) else "the DataFrame")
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


def _people(cells: Cells, account: Account, limit: int) -> np.ndarray:
    """Read the number of people per row. Counts are whole, so 1,234 needs no decimal setting."""
    counts = cells.whole_numbers("columns.count needs one in every row")
    if (unusable := ~(counts >= 0) | (counts != np.floor(counts))).any():
        cells.refuse(
            int(unusable.argmax()),
            "a count must be a whole number from 0 up. For other weights, use columns.weight",
        )
    account.rows_read += int(counts.sum(dtype=float)) - len(counts)
    if account.rows_read > limit:
        where = "" if limit == MAX_COUNTED_PEOPLE else " for a table with amounts"
        raise InputError(
            f"the counts in {cells.name!r} add up to over {limit:,} people, which is the "
            f"limit{where}. If they are sample weights, use columns.weight."
        )
    return counts.astype(np.int64)
