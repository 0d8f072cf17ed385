"""`reaudit check` on a large Parquet file, against reading the same columns with pyarrow."""

import argparse
import contextlib
import io
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
import yaml

from benchmarks import large_file
from reaudit.cli.check import Format, check

DECISIONS = {
    "a yes-or-no decision": {"name": "approved", "favourable": ["yes"]},
    "a score from 1 to 10": {"name": "decile", "at_least": 6},
    "a continuous score, with exact median and AUC": large_file.COLUMNS["decision"],
}


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    rows = parser.parse_args().rows
    print(f"| {rows:,} rows | check, s | pyarrow, s | ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        file, params = Path(scratch, "large.parquet"), Path(scratch, "params.yaml")
        large_file.write(file, rows)
        for name, decision in DECISIONS.items():
            columns = {**large_file.COLUMNS, "decision": decision, "ignore": []}
            params.write_text(yaml.safe_dump({"columns": columns}))
            read = ["repaid", decision["name"], *columns["protected"]]
            works = (
                partial(check, file, Format.csv, params=params),
                partial(pq.read_table, file, columns=read),
            )
            # Taking turns, and without the first round, which pays for imports.
            rounds = [[seconds(work) for work in works] for _ in range(6)][1:]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            print(f"| {name} | {ours:.2f} | {theirs:.2f} | {ours / theirs:.1f} × |")


if __name__ == "__main__":
    main()
