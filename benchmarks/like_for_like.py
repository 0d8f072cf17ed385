"""How often like for like accuses a blind rule, finds a planted gap, and lists the right files."""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.commands import measure
from reaudit.disparity.comparisons import comparisons
from reaudit.disparity.counts import Counts
from reaudit.disparity.evidence.period import Period
from reaudit.disparity.judging import judge
from reaudit.disparity.snapshot import measure_snapshot
from reaudit.monitoring.pairs import pairs_of
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params
from tests.blind_rules import COLUMNS, RULES, applicants, hard_limits

MAX_FALSE, MIN_FOUND, MIN_RIGHT_FILES, MAX_TIME_RATIO, MAX_GB = 0.05, 0.9, 45, 10, 2
PARAMS = parse_params({"columns": COLUMNS}, source="the benchmark")
PLANTED, SURCHARGE = 0.06, 0.1
SIZES = {500: 1, 5_000: 1, 50_000: 0.5}
"""With each one's share of the runs."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=1000)
    options, met = parser.parse_args(), []
    with ProcessPoolExecutor() as pool:

        def audits(share: float, *setting: object) -> pd.DataFrame:
            seeds = range(options.first_seed, options.first_seed + int(options.runs * share))
            return pd.DataFrame(pool.map(_audit, [(seed, *setting) for seed in seeds]))

        print(
            "| blind rule | rows | decision | regression | amount | regression |\n"
            + "|---" * 6
            + "|"
        )
        for rule in RULES:
            for rows, share in SIZES.items():
                found = audits(share, rule, rows, 0, 0).mean()
                shares = found[["decision", "decision_usual", "rate", "rate_usual"]]
                cells = " | ".join(map("{:.1%}".format, shares))
                print(f"| {rule.__name__.replace('_', ' ')} | {rows:,} | {cells} |", flush=True)
                met.append(max(found["decision"], found["rate"]) <= MAX_FALSE)
        print(
            "\n| rule | 6 points found | mean estimate | surcharge found | mean estimate |\n"
            + "|---" * 5
            + "|"
        )
        for rule in RULES:
            runs = audits(0.5, rule, 5_000, PLANTED, SURCHARGE)
            found = runs.mean()
            print(
                f"| {rule.__name__.replace('_', ' ')} | {found['decision']:.0%} "
                f"| {found['decision_gap']:.3f} | {found['rate']:.0%} | {found['rate_gap']:.3f} |",
                flush=True,
            )
            met.append(found["decision"] >= MIN_FOUND)
            if rule is hard_limits:
                right = runs["right_files"]
        print(f"\nOf the first 50 files, {right.mean():.1f} met the rule; at least {right.min()}.")
        met += [right.min() >= MIN_RIGHT_FILES, _scales(pool)]
    sys.exit(not all(met))


def _audit(setting: tuple) -> dict[str, float]:
    """Each gap is judged as if it were the audit's only one, so Holm's correction is no help."""
    seed, rule, rows, gap, surcharge = setting
    frame = applicants(rows, seed, rule, gap=gap, surcharge=surcharge)
    audit = measure_snapshot(
        SnapshotReader(frame, PARAMS.columns, PARAMS.ingest, features=False), PARAMS
    )
    found, names = {}, {}
    figures = audit.groups[audit.groups["group"] == "B"].set_index(["subject", "metric"])
    period = Period(["alone"], Counts([]), like_for_like=audit.like_for_like)
    for comparison in comparisons(period, PARAMS.columns, PARAMS.policy):
        findings = judge([comparison], PARAMS.columns, PARAMS.policy).findings
        (own,) = (finding for finding in findings if finding.name.group == "B")
        subject, usual = own.name.subject, figures.loc[(own.name.subject, "regression_gap")]
        found[subject] = any(finding.status == "breach" for finding in findings)
        found[f"{subject}_gap"], names[subject] = own.value, own.name
        found[f"{subject}_usual"] = usual["high"] < 0 if subject == "decision" else usual["low"] > 0
    first = pairs_of(audit, [names["decision"]], PARAMS.columns)["id"].drop_duplicates().head(50)
    return found | {"right_files": (frame.set_index("id")["chance"][first] > 0.5).sum()}


def _write(path: Path, rows: int) -> None:
    random, frame = np.random.default_rng(0), applicants(rows, 0, gap=PLANTED).drop(columns="id")
    more = {f"x{n}": random.normal(size=rows) for n in range(13)}
    more |= {f"x{n}": random.choice(list("abcdef"), rows) for n in range(13, 17)}
    frame.assign(**more).to_parquet(path)


def _scales(pool: ProcessPoolExecutor) -> bool:
    columns = COLUMNS | {
        "id": None,
        "controls": [*COLUMNS["controls"], *(f"x{n}" for n in range(17))],
    }
    costs = []
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "params.yaml").write_text(yaml.safe_dump({"columns": columns}))
        for rows in (100_000, 1_000_000):
            # Written elsewhere, since a child's peak memory starts from its parent's.
            pool.submit(_write, Path(scratch, "a.parquet"), rows).result()
            costs.append(
                measure(Path(scratch), "reaudit", "check", "a.parquet", "--params", "params.yaml")
            )
            print(f"{rows:,} rows, 20 controls: {costs[-1].cpu:.0f} s, {costs[-1].peak_gb:.2f} GB")
    return costs[1].cpu <= MAX_TIME_RATIO * costs[0].cpu and costs[1].peak_gb <= MAX_GB


if __name__ == "__main__":
    main()
