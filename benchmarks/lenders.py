"""How often the verdict is false, on made-up lenders whose truth is known.

Each lender's months are read and audited in turn, by the pipeline's own calls and with its history.
Late labels restate their month. No model is trained.
"""

import argparse
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.first_screen import contradictions, outside_limits
from examples.lender import Lender
from reaudit.base.errors import InputError
from reaudit.base.tables import to_csv
from reaudit.disparity.snapshot import measure_snapshot
from reaudit.monitoring.month import audit_month
from reaudit.reading.snapshot import SnapshotReader
from reaudit.records.history import History, Month
from reaudit.report.brief import Brief
from reaudit.report.context import Context
from reaudit.report.facts import Facts
from reaudit.settings.loading import parse_params


@dataclass(frozen=True)
class Mess:
    lender: dict[str, Any] = field(default_factory=dict)
    policy: dict[str, Any] = field(default_factory=dict)
    reference: str = "male"
    has_more_women: bool = False


MESSES = {
    "none": Mess(),
    "approved-only labels": Mess({"approved_only": True}),
    "those, judged on true positive rates": Mess(
        {"approved_only": True}, {"metrics": ["true_positive_rate_ratio"]}
    ),
    "late labels and a new cut-off": Mess({"late_labels": 2, "new_cutoff": 3}),
    "3% with no sex, at random": Mess({"blank_sex": 0.03}),
    "90% with no sex, at random": Mess({"blank_sex": 0.9}),
    "10% with no sex, refused women first": Mess({"blank_sex": 0.1, "blanks_hide_gap": True}),
    "10% pending, refused women first": Mess({"pending": 0.1, "blanks_hide_gap": True}),
    "the same people every month": Mess({"recurring": 1.0}),
    "each person on five rows": Mess({"rows_each": 5}),
    "a broken month": Mess({"broken_month": 2}),
    "women are the reference": Mess(reference="female"),
    "women are the reference, and the larger group": Mess(reference="female", has_more_women=True),
    "two products that mask the gap": Mess({"two_products": True}),
    "most of these at once": Mess(
        {"approved_only": True, "late_labels": 1, "new_cutoff": 4, "broken_month": 2}
        | {"blank_sex": 0.04, "pending": 0.04, "blanks_hide_gap": True, "recurring": 0.5}
    ),
}
UNFAIR, MONTHS = 0.7, 4
SIZES = [(1000, 1000), (200, 800), (60, 240)]
"""Of women and men. Unfair lenders take these in turn, and fair ones the first."""


class Audited(NamedTuple):
    snapshot: str
    verdict: str
    screen: list[str]
    faults: list[str]


def audits(lender: Lender, mess: Mess) -> Iterator[Audited]:
    values = lender.params() | {"policy": mess.policy, "monitor": {"simulations": 100}}
    values["columns"]["protected"]["sex"]["reference"] = mess.reference
    dated, published, broken = parse_params(values, source="the lender"), {}, set()
    for newest in range(1, lender.months + 1):
        labelled = newest - lender.late_labels
        for month in sorted({newest, labelled if labelled > 0 else newest}):
            name = lender.name(month)
            params, rows = dated.at(name), lender.snapshot(month, with_labels=month == labelled)
            try:
                reader = SnapshotReader(rows, params.columns, params.ingest, features=False)
                measured = measure_snapshot(reader, params)
            except InputError:
                broken.add(name)
                continue
            history = History(
                months=[published[other] for other in sorted(published) if other < name],
                unaudited=sorted(other for other in broken if other < name),
            )
            audit = audit_month(name, measured, params, history=history, sha256=name)
            memory = audit.review.memory.model_dump_json()
            files = {"counts.csv": to_csv(measured.counts), "memory.json": memory}
            published[name] = Month(snapshot=name, sha256=name, files=files)
            brief = Brief.of(Facts.of(Context(name, params), audit, measured))
            screen = [*brief.headline, *brief.details]
            faults = contradictions(screen) + outside_limits(vars(measured) | vars(audit))
            yield Audited(name, audit.review.verdict, screen, faults)


def trial(kind: str, ratio: float, seed: int) -> list[dict[str, Any]]:
    women, men = SIZES[seed % len(SIZES) if ratio < 1 else 0]
    if MESSES[kind].has_more_women:
        women, men = men, women
    lender = replace(Lender(seed, ratio, MONTHS, women, men), **MESSES[kind].lender)
    assert ratio == 1 or max(map(lender.true_ratio, range(1, MONTHS + 1))) <= UNFAIR + 1e-9
    return [
        {"mess": kind, "ratio": ratio, "seed": seed, "verdict": a.verdict, "faults": len(a.faults)}
        for a in audits(lender, MESSES[kind])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unfair", type=int, default=120, help="lenders for each mess")
    parser.add_argument("--fair", type=int, default=30, help="likewise; five times that for none")
    arguments = parser.parse_args()
    jobs = [(kind, UNFAIR) for kind in MESSES for _ in range(arguments.unfair)]
    jobs += [(kind, 1.0) for kind in [*MESSES, *["none"] * 4] for _ in range(arguments.fair)]
    with ProcessPoolExecutor() as pool:
        trials = pool.map(trial, *zip(*jobs, strict=True), range(len(jobs)), chunksize=10)
        found = pd.DataFrame(row for rows in trials for row in rows)
    print(f"| mess | {UNFAIR}: cleared | {UNFAIR}: action | 1: cleared | 1: action |")
    print("|---" * 5 + "|")
    for kind, rows in found.groupby("mess", sort=False):
        shares = [
            f"{(rows.loc[rows['ratio'] == ratio, 'verdict'] == verdict).mean():.1%}"
            for ratio in (UNFAIR, 1)
            for verdict in ("cleared", "action")
        ]
        print(f"| {kind} | {' | '.join(shares)} |")
    faults = found[found["faults"] > 0]
    print(f"\n{len(jobs):,} lenders, {len(found):,} audits. With a contradiction: {len(faults)}.")
    if len(faults):
        raise SystemExit(faults.to_string())


if __name__ == "__main__":
    main()
