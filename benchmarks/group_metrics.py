"""Rates with intervals on Adult by sex × race, against Fairlearn's MetricFrame."""

import argparse
import subprocess
import time
from pathlib import Path

import pandas as pd

from reaudit.disparity.counts import Counts
from reaudit.disparity.counts_table import counts_table
from reaudit.disparity.groups import group_figures
from reaudit.disparity.tally import tally_part
from reaudit.reading.snapshot import SnapshotReader
from reaudit.scaffold.project import PACKAGED
from reaudit.settings.loading import parse_params

COLUMNS = {
    "label": {"name": "income", "favourable": [">50K"]},
    "decision": {"name": "decided", "favourable": [True]},
    "protected": {"sex": {}, "race": {}},
    "intersections": [["sex", "race"]],
}
PEER = """
import sys, time
import pandas as pd
from fairlearn import metrics
from sklearn.metrics import precision_score

rows = pd.read_csv(sys.stdin)
start = time.process_time()
frame = metrics.MetricFrame(
    metrics={
        "favourable_rate": metrics.selection_rate,
        "true_positive_rate": metrics.true_positive_rate,
        "false_positive_rate": metrics.false_positive_rate,
        "precision": precision_score,
    },
    y_true=(rows["income"] == ">50K").astype(int),
    y_pred=rows["decided"].astype(int),
    sensitive_features=rows[["sex", "race"]],
    n_boot=int(sys.argv[1]),
    ci_quantiles=[0.025, 0.975],
    random_state=0,
)
frame.by_group_ci
print(time.process_time() - start, frame.by_group.to_numpy().sum())
"""


def ours(rows: pd.DataFrame) -> tuple[float, pd.DataFrame]:
    """From the DataFrame to every figure of groups.csv."""
    start = time.process_time()
    params = parse_params({"columns": COLUMNS}, source="benchmark")
    (table,) = SnapshotReader(rows, params.columns, params.ingest, features=False)
    figures = group_figures(
        Counts.from_table(counts_table(tally_part(table), params.columns, {})),
        params.columns,
        params.policy,
    )
    return time.process_time() - start, figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="the peers' Python")
    parser.add_argument("--resamples", type=int, default=1000)
    arguments = parser.parse_args()
    rows = pd.concat(map(pd.read_csv, sorted(PACKAGED.glob("adult-*.csv.gz"))), ignore_index=True)
    rows = rows[["sex", "race", "income"]].assign(decided=rows["education-num"] >= 13)
    seconds, figures = sorted((ours(rows) for _ in range(7)), key=lambda run: run[0])[3]
    command = [arguments.peers, "-W", "ignore", "-c", PEER, str(arguments.resamples)]
    theirs, total = map(
        float, subprocess.check_output(command, input=rows.to_csv(), text=True).split()
    )
    shared = figures.query("subject == 'decision' and attribute == 'sex × race'")
    shared = shared[shared["metric"].str.fullmatch(".*(favourable|positive)_rate|precision")]
    if abs(shared["value"].sum() - total) > 1e-9:
        raise SystemExit("The two disagree on the rates.")
    work = f"{len(figures)} figures with score intervals, {len(rows):,} rows"
    peer_work = f"{len(shared)} of them, {arguments.resamples:,} resamples"
    print("| work | CPU s | ratio |\n|---|---|---|")
    print(f"| reaudit: {work} | {seconds:.3f} | |")
    print(f"| MetricFrame: {peer_work} | {theirs:.0f} | {theirs / seconds:,.0f} × |")


if __name__ == "__main__":
    main()
