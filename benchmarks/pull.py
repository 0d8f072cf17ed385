"""Peak memory of `reaudit pull` from PostgreSQL and from a bucket, at two sizes.

Both servers are started on loopback. The rows are made up, and have 20 columns.
"""

import argparse
import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from pyarrow import csv, fs

from benchmarks import large_file
from benchmarks.commands import Cost, measure
from reaudit.scaffold.project import create_project
from tests import servers

PERIOD, LIMIT_GB = "2026-01", 1.0
QUERY = "SELECT * FROM book WHERE day >= :start AND day < :end"
SQL_TYPES = {pa.string(): "text", pa.float64(): "float", pa.int64(): "bigint", pa.int8(): "int"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    most, peaks = parser.parse_args().rows, []
    print("| source | rows | wall | peak |\n|---|---|---|---|")
    for rows in (most // 10, most):
        with tempfile.TemporaryDirectory() as scratch:
            large_file.write(original := Path(scratch, "rows.parquet"), rows)
            for name, feed in _feeds(original):
                cost = _pull(Path(scratch, name), feed, original)
                print(f"| {name} | {rows:,} | {cost.wall:.0f} s | {cost.peak_gb:.2f} GB |")
                peaks.append(cost.peak_gb)
    sys.exit(max(peaks) >= LIMIT_GB)


def _feeds(original: Path) -> Iterator[tuple[str, dict[str, str]]]:
    with servers.postgres() as server:
        _load(server.connection, original)
        feed = {"database": server.url, "password_variable": "BOOK_PASSWORD", "query": QUERY}
        yield "PostgreSQL", feed
    with servers.s3() as bucket:
        fs.copy_files(
            str(original), f"exports/{PERIOD}.parquet", destination_filesystem=bucket.files
        )
        yield "S3", {"files": "s3://exports/{period}.parquet", "endpoint": bucket.endpoint}


def _load(connection: Any, original: Path) -> None:
    file = pq.ParquetFile(original)
    types = ", ".join(f"{field.name} {SQL_TYPES[field.type]}" for field in file.schema_arrow)
    connection.execute(f"CREATE UNLOGGED TABLE book ({types}, day date DEFAULT '{PERIOD}-15')")
    names = ", ".join(file.schema_arrow.names)
    with connection.cursor().copy(f"COPY book ({names}) FROM STDIN (FORMAT csv)") as copy:
        for batch in file.iter_batches():
            csv.write_csv(batch, text := io.BytesIO(), csv.WriteOptions(include_header=False))
            copy.write(text.getvalue())


def _pull(folder: Path, feed: dict[str, str], original: Path) -> Cost:
    params = {
        "version": 1,
        "columns": large_file.COLUMNS,
        "source": {"first": PERIOD, "rows": feed},
    }
    project = create_project(folder, yaml.safe_dump(params))
    secrets = {"BOOK_PASSWORD": servers.PASSWORD, **servers.S3_KEYS}
    cost = measure(folder, "reaudit", "pull", PERIOD, **secrets)
    if _totals(project.snapshots / f"{PERIOD}.parquet") != _totals(original):
        raise RuntimeError(f"{folder.name} gave other rows than it was given")
    return cost


def _totals(path: Path) -> list[int]:
    batches = pq.ParquetFile(path).iter_batches(columns=["age"])
    parts = [(len(batch), int(batch["age"].to_numpy().sum())) for batch in batches]
    return [sum(column) for column in zip(*parts, strict=True)]


if __name__ == "__main__":
    main()
