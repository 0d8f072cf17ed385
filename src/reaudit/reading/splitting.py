"""Cuts one dated file into monthly snapshots that the same params can read."""

import csv
import filecmp
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from reaudit.base.errors import InputError
from reaudit.base.matching import listing
from reaudit.reading.account import Account
from reaudit.reading.names import format_of, snapshot_name
from reaudit.reading.source import Source, naming
from reaudit.reading.table import converted
from reaudit.settings.ingest import Ingest

MAX_MONTHS = 600


def split_by_month(
    path: Path, date: str, folder: Path, settings: Ingest, *, skip_undated: bool = False
) -> tuple[dict[str, int], Account]:
    """Write a snapshot for each month, and return the rows by month with the file's account.

    Nothing is written unless every month can be, and no file is replaced.
    """
    account, rows = Account(), Counter[str]()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".split-", dir=folder) as scratch:
        with naming(path), ExitStack() as stack:
            source = Source(path, settings, [date], account)
            date = source.header.require(date, "--date")
            is_parquet = source.has_types or format_of(path) == "parquet"
            writers = _Writers(Path(scratch), source, stack, is_parquet=is_parquet)
            for batch in source.batches(source.header.names, account):
                days = batch[date].days('Say how it is written, as in --date-format "%d/%m/%Y"')
                undated = np.isnan(days)
                if undated.any() and not skip_undated:
                    cause = "each row needs a date. To leave such rows out, add --skip-undated"
                    batch[date].refuse(int(undated.argmax()), cause)
                account.exclude("no date", int(undated.sum()))
                months = np.floor(days).astype("datetime64[D]").astype("datetime64[M]")
                for month in np.unique(months[~undated]):
                    part = batch.table.filter(months == month)
                    writers.write(str(month), part)
                    rows[str(month)] += len(part)
            if not rows:
                raise InputError("it has 0 dated rows.")
        _move_in(sorted(Path(scratch).iterdir()), folder)
    return dict(sorted(rows.items())), account


class _Writers:
    def __init__(self, folder: Path, source: Source, stack: ExitStack, *, is_parquet: bool) -> None:
        self._folder, self._source, self._stack = folder, source, stack
        self._start = self._start_parquet if is_parquet else self._start_text
        self._writers: dict[str, Callable[[pa.Table], object]] = {}

    def write(self, month: str, table: pa.Table) -> None:
        if month not in self._writers:
            if len(self._writers) == MAX_MONTHS:
                raise InputError(f"its dates span over {MAX_MONTHS} months. Check --date.")
            self._writers[month] = self._start(month, table)
        self._writers[month](table)

    def _start_parquet(self, month: str, first: pa.Table) -> Callable[[pa.Table], object]:
        writer = pq.ParquetWriter(self._folder / f"{month}.parquet", first.schema)
        self._stack.enter_context(writer)

        def write(table: pa.Table) -> None:
            decimal = self._source.settings.decimal
            columns = [converted(table[field.name], field.type, decimal) for field in first.schema]
            writer.write_table(pa.table(columns, schema=first.schema))

        return write

    def _start_text(self, month: str, first: pa.Table) -> Callable[[pa.Table], object]:
        settings = self._source.settings
        path = self._folder / f"{month}.csv"
        file = self._stack.enter_context(path.open("w", encoding=settings.encoding, newline=""))
        file.write("\n" * settings.skip_lines)
        separator = settings.separator or self._source.separator or ","
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        writer.writerow(first.column_names)
        return lambda table: writer.writerows(zip(*table.to_pydict().values(), strict=True))


def _move_in(files: list[Path], folder: Path) -> None:
    new = {snapshot_name(file): file for file in files}
    taken = sorted(
        old.name
        for old in folder.iterdir()
        if (file := new.get(snapshot_name(old)))
        and not (file.name == old.name and filecmp.cmp(file, old, shallow=False))
    )
    if taken:
        raise InputError(
            f"{folder} already holds {listing(taken)}, with other rows. "
            "Remove what you mean to replace, or choose another --out."
        )
    for file in files:
        file.replace(folder / file.name)
