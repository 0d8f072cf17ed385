"""CPU time and results of whole audits, beside an earlier commit's. Both use their defaults."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import pandas as pd

from benchmarks.commands import Cost, measure, peak_of_all
from reaudit.reading.splitting import split_by_month
from reaudit.settings.ingest import Ingest

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASE = "4d4acab"
"""Both sides get its examples' params."""
AIMS = {"example": 1 / 2, "compas-monthly": 1 / 3, "census": 1 / 4}
RESULTS = ("auc", "accuracy", "ddp")


def installed(commit: str, folder: Path) -> Path:
    """Without its dependencies, so that both sides run on the same ones."""
    subprocess.run(["git", "archive", "-o", folder / "old.tar", commit], cwd=CHECKOUT, check=True)
    install = ["pip", "install", "--quiet", "--no-deps", "--target", "old", "old.tar"]
    measure(folder, sys.executable, "-m", *install)
    return folder / "old"


def audit(name: str, folder: Path, data: Path, flag: str, **variables: str) -> tuple[Cost, float]:
    """The cost, and the peak memory of all its processes together."""
    example = ["--example"] if name == "example" else []
    measure(folder.parent, "reaudit", "init", folder.name, *example, **variables)
    snapshots = folder / "data" / "snapshots"
    if not example:
        show = ["git", "show", f"{RELEASE}:examples/{name}/params.yaml"]
        (folder / "params.yaml").write_bytes(subprocess.check_output(show, cwd=CHECKOUT))
    if name == "census":
        shutil.copy(data / "census-kdd" / "census-income.data.gz", snapshots)
    if name == "compas-monthly":
        source = data / "compas" / "compas-scores-two-years.csv"
        split_by_month(source, "compas_screening_date", folder / "months", Ingest())
        shutil.copy(folder / "months" / "2013-03.csv", snapshots)
    with peak_of_all() as peak:
        cost = measure(folder, "reaudit", "run", flag, **variables)
    return cost, peak.gb


def results(folder: Path) -> str:
    """Of the first snapshot: the chosen model, and how well all features give the group away."""
    report = min((folder / "reports").glob("[!.]*/models.csv")).parent
    models, proxies = (pd.read_csv(report / f"{name}.csv") for name in ("models", "proxies"))
    found = [
        f"{row['model']} ({row['access']}): "
        + ", ".join(f"{name} {row[name]:.3f}" for name in (*RESULTS, "impact_ratio"))
        for row in models[models["recommended"]].to_dict("records")
    ] or ["none recommended"]
    probe = proxies.loc[proxies["kind"] == "all", "auc"].mean()
    return f"{found[0]}; best auc {models['auc'].max():.3f}; mean probe {probe:.3f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--commit", default=RELEASE)
    parser.add_argument("--sets", nargs="+", default=list(AIMS), choices=list(AIMS))
    options = parser.parse_args()
    print("| audit | side | CPU s | peak GB | results |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        old = installed(options.commit, Path(scratch))
        for name, flag in product(options.sets, ("--prefect", "--no-prefect")):
            seconds = []
            for side, variables in ((options.commit, {"PYTHONPATH": str(old)}), ("now", {})):
                folder = Path(scratch, f"{name}{flag}-{side}")
                cost, peak = audit(name, folder, options.data, flag, **variables)
                seconds.append(cost.cpu)
                print(
                    f"| {name} {flag} | {side} | {cost.cpu:.0f} | {peak:.2f} | {results(folder)} |"
                )
            ratio = seconds[1] / seconds[0]
            print(f"| {name} {flag} | ratio | {ratio:.2f} | | aim {AIMS[name]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
