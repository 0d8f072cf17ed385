"""Kills the pipeline at seeded moments, under both runners, and checks each recovery.

The run that is killed restates a published month, so it ends by replacing a report.
"""

import argparse
import hashlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pandas as pd
import yaml

from benchmarks.commands import ENVIRONMENT, measure, tables
from reaudit.scaffold.project import PACKAGED, create_project

RUNNERS = (("dvc", "repro"), ("reaudit", "run"))
ROWS = 400
OFF = {"enabled": False}
# Every stage still runs, and one representation is fitted.
QUICK = {
    "represent": {"ae": OFF, "lfr": OFF, "nrl": OFF, "sealed": OFF},
    "train_fair": {"kde": OFF, "boosted": OFF},
    "monitor": {"simulations": 100},
}
OUTCOMES = ("kills", "reports whole", "recovered", "identical")
AIDED = "needed `reaudit refresh`"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    tallies = {runner: Counter[str]() for runner in RUNNERS}
    with tempfile.TemporaryDirectory() as scratch:
        start, trial = _restated_project(Path(scratch, "start")), Path(scratch, "trial")
        for runner, tally in tallies.items():
            duration = measure(_copy(start, trial), *runner).wall
            clean = tables(trial)
            kills = options.kills // len(RUNNERS)
            for kill in range(kills):
                # One moment in each equal slice of the run, so that no part of it is spared.
                share, alone = (kill + rng.random()) / kills, rng.random() < 0.5
                # A run that ends before its moment was not killed, and gives the new duration.
                while quicker := _kill(_copy(start, trial), runner, share * duration, alone):
                    duration = quicker
                passed = _recover(trial, runner, clean)
                print(f"{' '.join(runner)} at {share:.0%}: {passed}", file=sys.stderr)
                tally.update(passed)
    columns = (*OUTCOMES, AIDED)
    print(f"| runner | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for runner, tally in tallies.items():
        print(f"| `{' '.join(runner)}` | {' | '.join(str(tally[name]) for name in columns)} |")
    sys.exit(any(t[name] < t["kills"] for t in tallies.values() for name in OUTCOMES))


def _restated_project(folder: Path) -> Path:
    params = yaml.safe_load((PACKAGED / "example.yaml").read_bytes()) | QUICK
    params["columns"]["features"] = ["age", "education-num", "hours-per-week"]
    project = create_project(folder, yaml.safe_dump(params, sort_keys=False))
    rows = pd.read_csv(PACKAGED / "adult-1.csv.gz", nrows=3 * ROWS)
    rows[:ROWS].to_csv(project.snapshots / "2026-01.csv", index=False)
    rows[ROWS:-ROWS].to_csv(project.snapshots / "2026-02.csv", index=False)
    measure(folder, "reaudit", "run")
    rows[-ROWS:].to_csv(project.snapshots / "2026-02.csv", index=False)
    return folder


def _copy(source: Path, target: Path) -> Path:
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, target)


def _kill(project: Path, runner: tuple[str, ...], moment: float, alone: bool) -> float | None:
    """`alone` spares the runner's stage. If the run ends first, return how long it took."""
    quiet, started = subprocess.DEVNULL, time.monotonic()
    process = subprocess.Popen(
        runner, cwd=project, env=ENVIRONMENT, stdout=quiet, stderr=quiet, start_new_session=True
    )
    with suppress(subprocess.TimeoutExpired):
        if process.wait(moment):
            raise RuntimeError(f"{' '.join(runner)} failed before it was killed")
        return time.monotonic() - started
    (os.kill if alone else os.killpg)(process.pid, signal.SIGKILL)
    process.wait()
    return None


def _recover(project: Path, runner: tuple[str, ...], clean: dict[str, bytes]) -> list[str]:
    passed = ["kills"]
    if all(_is_whole(project / "reports" / month) for month in ("2026-01", "2026-02")):
        passed.append("reports whole")
    try:
        measure(project, *runner)
        passed.append("recovered")
    except RuntimeError as error:
        print(error, file=sys.stderr)
        measure(project, "reaudit", "refresh")
        measure(project, *runner)
        # DVC refuses a lock file that it was killed in writing, before any stage can mend it.
        if runner[0] == "dvc" and re.search("dvc.lock|rwlock", str(error)):
            passed += ["recovered", AIDED]
    revisions = [path.name for path in project.glob("reports/2026-02/revisions/*") if path.is_dir()]
    found = tables(project)
    differing = sorted(name for name in {*found, *clean} if found.get(name) != clean.get(name))
    if differing or revisions != ["1"]:
        print(f"revisions: {revisions}; differing tables: {differing}", file=sys.stderr)
    else:
        passed.append("identical")
    return passed


def _is_whole(folder: Path) -> bool:
    try:
        files = json.loads((folder / "publication.json").read_bytes())["files"]
        return all(
            hashlib.sha256((folder / name).read_bytes()).hexdigest() == sha256
            for name, sha256 in files.items()
        )
    except (OSError, ValueError):
        return False


if __name__ == "__main__":
    main()
