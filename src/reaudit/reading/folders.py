"""A folder of parts, as Spark and warehouses write them."""

from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from reaudit.base.errors import InputError
from reaudit.base.matching import listing
from reaudit.reading.table import RawTable

Parts = dict[Path, dict[str, str]]
"""Each part, with the values that folders named like year=2026 give its rows."""

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_LOGGED_TABLES = {
    "_delta_log": "a Delta Lake",
    "*.metadata.json": "an Iceberg",
    ".hoodie": "a Hudi",
}


def refuse_table_log(name: str) -> None:
    """`name` is of any file or folder beside a table's parts."""
    for pattern, kind in _LOGGED_TABLES.items():
        if fnmatch(name, pattern):
            raise InputError(
                f"it is {kind} table, whose folder also holds rows that were replaced or deleted. "
                "Export its current rows as Parquet."
            )


def parts_of(folder: Path) -> Parts:
    parts = {}
    for path in sorted(folder.rglob("*")):
        refuse_table_log(path.name)
        steps = path.relative_to(folder).parts
        if path.is_file() and not any(step.startswith(("_", ".")) for step in steps):
            pairs = [step.split("=", 1) for step in steps[:-1] if "=" in step]
            parts[path] = {key: unquote(value).replace(_NULL_PARTITION, "") for key, value in pairs}
    if not parts:
        raise InputError("the folder holds no Parquet parts, and no CSV parts.")
    return parts


def shared_names(headers: dict[Path, list[str]]) -> list[str]:
    names = next(iter(headers.values()), [])
    for part, header in headers.items():
        if differing := sorted(set(header) ^ set(names)):
            raise InputError(
                f"its parts differ in the columns {listing(differing)}, first in {part.name}. "
                "Export all parts alike, each with a header."
            )
    return names


def chained(tables: dict[Path, RawTable], parts: Parts) -> RawTable:
    """Parts of text as one table. Spark writes an empty file for a part with no rows."""
    filled = {part: table for part, table in tables.items() if table.names}
    headers = {
        part: [*table.names, *(name for name in parts[part] if name not in table.names)]
        for part, table in filled.items()
    }
    names = shared_names(headers)
    if len(set(names)) < len(names):
        raise InputError("its parts have two columns of one name. Rename one.")

    def read(positions: list[int]) -> Iterator[pa.Table]:
        for part, table in filled.items():
            for batch in table.read(list(range(len(table.names)))):
                whole = batch
                for name in headers[part][len(table.names) :]:
                    whole = whole.append_column(name, pa.repeat(parts[part][name], len(batch)))
                yield whole.select([headers[part].index(names[at]) for at in positions])

    doubts = any(table.doubts_points for table in filled.values())
    first = next(iter((filled or tables).values()))
    return replace(first, names=names, read=read, doubts_points=doubts)
