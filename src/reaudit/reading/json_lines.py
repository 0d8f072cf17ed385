"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import pyarrow as pa

from reaudit.base.errors import InputError
from reaudit.reading.limits import MAX_COLUMNS
from reaudit.reading.table import RawTable, as_texts
from reaudit.reading.unpacking import open_text
from reaudit.settings.ingest import Ingest

_BATCH_CELLS = 2**21


def open_json_lines(path: Path, settings: Ingest) -> RawTable:
    # Writers leave out empty fields, so any line can bring a new column.
    keys: dict[str, object] = {}
    for record in _records(path, settings):
        keys |= record
        if len(keys) > MAX_COLUMNS:
            break
    names = list(keys)

    def read(positions: list[int]) -> Iterator[pa.Table]:
        records = _records(path, settings)
        while part := list(islice(records, _BATCH_CELLS // len(names))):
            columns = [
                as_texts((record.get(names[at]) for record in part), settings.decimal)
                for at in positions
            ]
            yield pa.table(columns, names=list(map(str, positions)))

    return RawTable(names, read)


def _records(path: Path, settings: Ingest) -> Iterator[dict[str, object]]:
    with open_text(path, settings.encoding) as file:
        for number, line in zip(count(1), iter(file.lines, "")):
            if number <= settings.skip_lines or not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise InputError(
                    f"line {number:,} is not one whole JSON object, as JSON Lines requires. "
                    "The file may be cut short, or be a JSON array: write an object on each line."
                )
            yield record
