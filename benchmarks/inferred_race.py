"""How often an audit on inferred race is right, and what inferring costs in time.

People are drawn from the Census tables, so their race is known to the benchmark alone.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

import reaudit
from benchmarks.commands import measure
from tests.census_people import DECISION, applicants, inferring

MIN_COVERAGE, MAX_FALSE_BREACH, MAX_TIME_RATIO = 0.92, 0.01, 5
SOUTH = {"region": "3", "mix": np.array([0.5, 0.35, 0.1, 0.03, 0.005, 0.015])}
SETTINGS: dict[str, tuple[int, tuple[str, ...], dict[str, Any]]] = {
    "all three clues": (5_000, (), {}),
    "all three, a small file": (1_000, (), {}),
    "all three, a large file": (50_000, (), {}),
    "surname and ZIP": (5_000, ("surname", "zip"), {}),
    "both names": (5_000, ("surname", "first_name"), {}),
    "surname alone": (20_000, ("surname",), {}),
    "one region, a third Black": (5_000, (), SOUTH),
    "no rare names": (20_000, ("surname", "first_name"), {"unlisted": 0}),
    "a tenth of names mistyped": (20_000, (), {"typos": 0.1}),
    "8% are approved": (20_000, (), {"rate": 0.08}),
}
_FIGURES = ("covered", "weighted", "breach", "cleared")
PLACES = {
    "mostly Black areas get up to 20 points less": (1.0, 0.2),
    "the same, and race counts too": (0.75, 0.2),
    "race counts, and those areas get up to 20 points more": (0.55, -0.2),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs, is_met = parser.parse_args().runs, True
    _heading("clues and people", "rows", "0.65: estimate", *_FIGURES, "1: breach", "cleared")
    for name, (rows, clues, people) in SETTINGS.items():
        unfair, fair = (_audits(runs, rows, ratio, clues, people) for ratio in (0.65, 1))
        print(
            f"| {name} | {rows:,} | {unfair['value']:.3f} | {unfair['covered']:.1%} "
            f"| {unfair['weighted']:.2f} | {unfair['breach']:.0%} | {unfair['cleared']:.1%} "
            f"| {fair['action']:.1%} | {fair['cleared']:.0%} |",
            flush=True,
        )
        is_met &= unfair["covered"] >= MIN_COVERAGE and not unfair["cleared"]
        is_met &= fair["action"] <= MAX_FALSE_BREACH
    _heading("where place affects the outcome", "true ratio", "estimate", *_FIGURES)
    for name, (ratio, place) in PLACES.items():
        found = _audits(runs, 5_000, ratio, (), {"place": place})
        print(
            f"| {name} | {found['truth']:.2f} | {found['value']:.2f} | {found['covered']:.0%} "
            f"| {found['weighted']:.2f} | {found['breach']:.0%} | {found['cleared']:.0%} |"
        )
    sys.exit(not (_is_fast() and is_met))


def _heading(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def _audits(
    runs: int, rows: int, ratio: float, clues: tuple[str, ...], people: dict[str, Any]
) -> pd.Series:
    """Means over the runs, for Black against White. `action` is a breach for any group."""
    results = []
    for seed in range(runs):
        frame = applicants(rows, ratio, seed + runs * (ratio == 1), **people)
        chance = frame.groupby("race")["chance"].mean()
        truth = chance["Black"] / chance["White"]
        audit = reaudit.audit(frame.drop(columns="race"), inferring(*clues))
        figures = audit.groups[audit.groups["group"] == "Black"].set_index("metric")
        value, low, high = figures.loc["impact_ratio", ["value", "low", "high"]]
        status = audit.findings.set_index("group").loc["Black", "status"]
        results.append(
            {
                "truth": truth,
                "value": value,
                "covered": low <= truth <= high,
                "weighted": figures.loc["weighted_impact_ratio", "value"],
                "breach": status == "breach",
                "cleared": "cleared" in (status, audit.verdict),
                "action": audit.verdict == "action",
            }
        )
    return pd.DataFrame(results).mean()


def _is_fast() -> bool:
    """The best of three, each way, on one file of a million rows."""
    frame = applicants(1_000_000, 0.65, 0)
    recorded = {"decision": DECISION, "protected": {"race": {"reference": "White"}}}
    seconds: dict[str, list[float]] = {"reaudit check": [], "reaudit.audit": []}
    with tempfile.TemporaryDirectory() as scratch:
        frame.to_parquet(file := Path(scratch, "2026-01.parquet"))
        for columns in (recorded, inferring()):
            Path(scratch, "params.yaml").write_text(yaml.safe_dump({"columns": columns}))
            command = ("reaudit", "check", file.name, "--params", "params.yaml")
            seconds["reaudit check"].append(
                min(measure(file.parent, *command).wall for _ in range(3))
            )
            seconds["reaudit.audit"].append(min(_timed(frame, columns) for _ in range(3)))
    for name, (known, inferred) in seconds.items():
        print(f"{name}: {inferred:.2f} s against {known:.2f} s, {inferred / known:.1f} times")
    return all(inferred <= MAX_TIME_RATIO * known for known, inferred in seconds.values())


def _timed(frame: pd.DataFrame, columns: dict[str, Any]) -> float:
    started = time.perf_counter()
    reaudit.audit(frame, columns)
    return time.perf_counter() - started


if __name__ == "__main__":
    main()
