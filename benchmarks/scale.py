"""The whole audit as rows grow: census at 1 × and 10 ×, and 50 million made-up rows."""

import argparse
import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from benchmarks import large_file
from benchmarks.commands import measure, peak_of_all
from reaudit.base.project import Project
from reaudit.scaffold.project import create_project

CENSUS_PARAMS = Path(__file__).resolve().parents[1] / "examples/census/params.yaml"


def census(data: Path, folder: Path, copies: int) -> Project:
    params = yaml.safe_load(CENSUS_PARAMS.read_bytes())
    names = params["ingest"].pop("names")
    rows = pd.concat(
        pd.read_csv(path, names=names, skipinitialspace=True, keep_default_na=False)
        for path in sorted((data / "census-kdd").glob("*.gz"))
    )
    project = create_project(folder, yaml.safe_dump(params, sort_keys=False))
    table = pa.Table.from_pandas(rows, preserve_index=False)
    pq.write_table(pa.concat_tables([table] * copies), project.snapshots / "census.parquet")
    return project


def made_up(folder: Path, rows: int) -> Project:
    params = yaml.safe_dump({"columns": large_file.COLUMNS}, sort_keys=False)
    project = create_project(folder, params)
    large_file.write(project.snapshots / "large.parquet", rows)
    return project


def audit(name: str, project: Project) -> float:
    """Prints a row, and returns the seconds. Memory is of all the run's processes together."""
    with peak_of_all() as peak:
        cost = measure(project.root, "reaudit", "run")
    print(f"| {name} | {cost.wall:.0f} | {cost.cpu:.0f} | {peak.gb:.2f} |", flush=True)
    return cost.wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="without it, census is left out")
    parser.add_argument("--rows", type=int, default=50_000_000, help="0 leaves them out")
    arguments = parser.parse_args()
    print("| `reaudit run` | wall s | CPU s | peak GB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.data:
            once, tenfold = (
                audit(
                    f"census, {copies} ×",
                    census(arguments.data, Path(scratch, str(copies)), copies),
                )
                for copies in (1, 10)
            )
            print(f"| 10 × over 1 × | {tenfold / once:.1f} × | | |")
        if arguments.rows:
            audit(
                f"{arguments.rows:,} rows, 20 columns",
                made_up(Path(scratch, "large"), arguments.rows),
            )


if __name__ == "__main__":
    main()
