"""COMPAS month by month: one `reaudit run`, against `dvc repro` once for each month."""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.commands import Cost, measure, tables
from reaudit.reading.splitting import split_by_month
from reaudit.scaffold.project import create_project
from reaudit.settings.ingest import Ingest

PARAMS = Path(__file__).parents[1] / "examples" / "compas-monthly" / "params.yaml"
REPEATS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--months", type=int, default=24, choices=range(2, 25), metavar="2..24")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        source = options.data / "compas" / "compas-scores-two-years.csv"
        split_by_month(source, "compas_screening_date", folder / "months", Ingest())
        months = sorted((folder / "months").iterdir())[: options.months]

        flow = _project(folder / "flow", months)
        together = measure(flow, "reaudit", "run")

        plain, singly = _project(folder / "plain", []), Cost()
        for month in months:
            shutil.copy(month, plain / "data" / "snapshots")
            singly += measure(plain, "dvc", "repro")
        if tables(flow) != tables(plain):
            raise SystemExit("The two runners published different tables.")

        young = _project(folder / "young", months[:1])
        measure(young, "dvc", "repro")
        pairs = [[_one_more(p, months[1]) for p in (young, plain)] for _ in range(REPEATS)]
    second, last = (
        Cost(statistics.median(c.wall for c in costs), statistics.median(c.cpu for c in costs))
        for costs in zip(*pairs, strict=True)
    )
    print("| work | wall s | CPU s |\n|---|---|---|")
    _compare(f"`dvc repro` {len(months)} times", singly, "one `reaudit run`", together)
    _compare(f"month {len(months) + 1}", last, "month 2, with the same rows", second)


def _project(folder: Path, months: list[Path]) -> Path:
    project = create_project(folder, PARAMS.read_text("utf-8"))
    for month in months:
        shutil.copy(month, project.snapshots)
    return project.root


def _one_more(project: Path, month: Path) -> Cost:
    """The cost of a further month, in a copy. A row is left out, or it would count as a repeat."""
    copy = shutil.copytree(project, project.with_name("copy"))
    rows = month.read_text("utf-8").splitlines(keepends=True)[:-1]
    (copy / "data" / "snapshots" / "2015-01.csv").write_text("".join(rows), "utf-8")
    cost = measure(copy, "dvc", "repro")
    shutil.rmtree(copy)
    return cost


def _compare(work: str, cost: Cost, other_work: str, other: Cost) -> None:
    print(f"| {work} | {cost.wall:.1f} | {cost.cpu:.1f} |")
    print(f"| {other_work} | {other.wall:.1f} | {other.cpu:.1f} |")
    print(f"| ratio | {cost.wall / other.wall:.2f} × | {cost.cpu / other.cpu:.2f} × |")


if __name__ == "__main__":
    main()
