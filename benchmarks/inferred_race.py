"""How often an audit on inferred race is right, and what inferring costs in time.

The people's race is known to the benchmark alone. They break the product's assumptions: their names
are not the national ones, nor shifted in the way that it fits, and a tenth live where their race
says nothing about the ZIP code. The audit gets only a surname and a ZIP code, except in the
part `first_names`, which repeats the settings where a tenth are Black with first names too.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import statsmodels.api as sm
import yaml

import reaudit
from benchmarks.commands import measure
from reaudit.disparity.comparisons import comparisons
from reaudit.disparity.counts import Counts
from reaudit.disparity.evidence.period import Period
from reaudit.disparity.judging import judge
from reaudit.disparity.snapshot import measure_snapshot
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params
from tests import proxy_book
from tests.census_people import (
    DECISION,
    PRICED,
    applicants,
    inferring,
    loans,
    mix_of,
    residents,
    table,
)

ROWS, RATE, MOVED = 20_000, 0.75, 0.1
REGIONS = {"South-east": "3", "Midwest": "6", "West coast": "9"}
NAMES, BLACK_SHARES = ("shared", "local"), (0.04, 0.1, 0.3)
MAX_BIAS, MIN_COVERAGE, MAX_FALSE_BREACH, MIN_USEFUL = 0.05, 0.9, 0.01, 0.8
MAX_ACCUSED, SURCHARGE, MAX_PRICE_BIAS, MAX_TIME_RATIO = 0.05, 0.2, 0.03, 5
COLUMNS = inferring("surname", "zip")
PARAMS = parse_params({"columns": COLUMNS}, source="the benchmark")
PRICED_PARAMS = parse_params({"columns": COLUMNS | PRICED}, source="the benchmark")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--only", choices=[*PARTS, "time"])
    options, met = parser.parse_args(), []
    seeds = range(options.first_seed, options.first_seed + options.runs)
    with ProcessPoolExecutor() as pool:
        for name, part in PARTS.items():
            met += [part(pool, seeds)] if options.only in (None, name) else []
    met += [_is_fast()] if options.only in (None, "time") else []
    sys.exit(not all(met))


def _ratios(
    pool: Executor, seeds: range, shares: tuple[float, ...] = BLACK_SHARES, params: Any = PARAMS
) -> bool:
    _heading(
        *("region", "names", "Black", "place", "bias", "plain BISG's bias", "covered"),
        *("0.65 is a breach", "0.7 is cleared", "1 is accused", "1 is cleared"),
    )
    is_met = True
    for (region, digits), names, black in product(REGIONS.items(), NAMES, shares):
        people = {"region": digits, "names": names, "mix": mix_of(digits, black), "moved": MOVED}
        found = pd.concat(pool.map(partial(_ratio_audits, people, params), seeds))
        for has_place, own in found.groupby("has_place"):
            means = own.groupby("truth").mean()
            bias, plain = (max(means[name], key=abs) for name in ("error", "plain_error"))
            covered, breach = means["covered"].min(), means["breach"][0.65]
            missed, accused, cleared = (
                means["cleared"][0.7],
                means["accused"][1],
                means["cleared"][1],
            )
            cells = " | ".join(map("{:.0%}".format, (covered, breach, missed, accused, cleared)))
            setting = f"{region} | {names} | {black:.0%} | {'yes' if has_place else 'no'}"
            print(f"| {setting} | {bias:+.3f} | {plain:+.3f} | {cells} |", flush=True)
            is_met &= abs(bias) <= MAX_BIAS and covered >= MIN_COVERAGE
            is_met &= not missed and accused <= MAX_FALSE_BREACH
            is_met &= black < 0.1 or min(breach, cleared) >= MIN_USEFUL
    return is_met


def _ratio_audits(people: dict[str, Any], params: Any, seed: int) -> pd.DataFrame:
    """One set of people under each truth. The true ratio includes the effect of place."""
    random = np.random.default_rng(seed)
    frame = residents(ROWS, random, **people).assign(approved=np.arange(ROWS) % 2)
    (is_white, is_black), results = (frame["race"] == race for race in ("White", "Black")), []
    rows, plain = _read(frame, params), plain_bisg(frame)
    by_area = 0.1 * frame["black_share"] + 0.1 * (frame["black_share"] > 0.4)
    for has_place, truth in product((False, True), (0.65, 0.7, 1)):
        chance = RATE - has_place * by_area
        chance[is_black] *= truth * chance[is_white].mean() / chance[is_black].mean()
        approved = (random.random(ROWS) < chance).to_numpy(np.int8)
        decided = rows.drop_columns("decision").append_column("decision", pa.array(approved))
        groups, findings = _judged(decided, params)
        ratio = groups.query("group == 'Black' and metric == 'impact_ratio'").iloc[0]
        (status,) = findings.query("group == 'Black'")["status"]
        white, black = (np.average(approved, weights=plain[race]) for race in ("White", "Black"))
        results.append(
            {
                "has_place": has_place,
                "truth": truth,
                "error": ratio["value"] - truth,
                "plain_error": black / white - truth,
                "covered": ratio["low"] <= truth <= ratio["high"],
                "breach": status == "breach",
                "cleared": status == "cleared",
                "accused": (findings["status"] == "breach").any(),
            }
        )
    return pd.DataFrame(results)


def plain_bisg(frame: pd.DataFrame) -> pd.DataFrame:
    """The textbook probabilities: P(race | surname) · P(ZIP | race)."""
    surnames, zips = table("surname"), table("zip")
    joint = surnames.loc[frame["surname"]] * ((zips + 1e-6) / zips.sum()).loc[frame["zip"]].values
    return joint.div(joint.sum(axis=1), axis=0).reset_index(drop=True)


def _prices(pool: Executor, seeds: range) -> bool:
    """Approvals are race-blind throughout, and rates are up to 0.2 points higher by area."""
    _heading(
        *("surcharge", "estimate", "covered", "price accused", "usual regression's estimate"),
        *("it accuses", "effect of place", "its truth", "approvals accused"),
    )
    is_met = True
    for surcharge in (0, SURCHARGE):
        own = pd.DataFrame(pool.map(_price_audit, seeds, [surcharge] * len(seeds))).mean()
        print(
            f"| {surcharge} | {own['value']:.3f} | {own['covered']:.0%} | {own['rate']:.1%} "
            f"| {own['usual']:.3f} | {own['usual_accuses']:.0%} | {own['place']:.3f} "
            f"| {own['true_place']:.3f} | {own['decision']:.1%} |",
            flush=True,
        )
        is_met &= abs(own["value"] - surcharge) <= MAX_PRICE_BIAS and own["decision"] <= MAX_ACCUSED
        is_met &= bool(surcharge) or own["rate"] <= MAX_ACCUSED
    return is_met


def _price_audit(seed: int, surcharge: float) -> dict[str, float]:
    """Each seed takes the next region and distortion. A breach or a warning is an accusation."""
    region, names = list(product(REGIONS.values(), NAMES))[seed % (len(REGIONS) * len(NAMES))]
    people = {"region": region, "names": names, "mix": mix_of(region, 0.2), "moved": MOVED}
    frame = loans(ROWS, seed, surcharge=surcharge, **people)
    groups, findings = _judged(_read(frame, PRICED_PARAMS), PRICED_PARAMS)
    figures = groups.query("group == 'Black' and subject == 'rate'").set_index("metric")
    value, low, high = figures.loc["like_for_like_gap", ["value", "low", "high"]]
    accused = findings.query("metric == 'like_for_like_gap' and status in ('breach', 'warning')")
    booked = frame[frame["approved"] == 1].reset_index(drop=True)
    tiers = pd.get_dummies(np.digitize(booked["score"], [660, 700, 760]), dtype=float)
    design = pd.concat([plain_bisg(booked).drop(columns="White"), tiers], axis=1)
    usual = sm.OLS(booked["rate"], design).fit()
    adults = table("zip").loc[booked["zip"]]
    lives = (adults["Black"] / adults.sum(axis=1)).groupby(booked["race"].to_numpy()).mean()
    return {
        "value": value,
        "covered": low <= surcharge <= high,
        "usual": usual.params["Black"],
        "usual_accuses": usual.tvalues["Black"] > 1.96,
        "place": figures.loc["like_for_like_place_gap", "value"],
        "true_place": 0.2 * (lives["Black"] - lives["White"]),
    } | {subject: (accused["subject"] == subject).any() for subject in ("decision", "rate")}


def _models(pool: Executor, seeds: range) -> bool:
    """A search on estimated race, judged on the true race of 100,000 new people."""
    _heading("proxy", "recommended", "true ratio before", "after", "truly fairer", "covered")
    is_met = True
    for proxy in (0, 1.5):
        own = pd.DataFrame(pool.map(partial(_search, proxy), seeds[: len(seeds) // 2]))
        chosen = own.dropna().astype(float).mean()
        print(
            f"| {proxy} | {own['after'].notna().mean():.0%} | {own['before'].mean():.2f} "
            f"| {chosen['after']:.2f} | {chosen['fairer']:.0%} | {chosen['covered']:.0%} |",
            flush=True,
        )
        is_met &= chosen["covered"] >= MIN_COVERAGE if proxy else own["after"].isna().all()
    return is_met


def _search(proxy: float, seed: int) -> dict[str, float]:
    people = {"region": "3", "names": NAMES[seed % 2], "moved": MOVED, "proxy": proxy}
    found, fits, dataset = proxy_book.searched(proxy_book.loans(ROWS, seed, **people))
    new = proxy_book.loans(100_000, 0, **people)

    def truth(row: Any) -> float:
        return float(proxy_book.true_ratio(proxy_book.decisions(row, fits, dataset, new), new))

    before, best = truth(found.baseline), found.recommended
    if best is None:
        return {"before": before} | dict.fromkeys(("after", "fairer", "covered"), np.nan)
    after = truth(best)
    covered = best["ratio_change_low"] <= after - before <= best["ratio_change_high"]
    return {"before": before, "after": after, "fairer": after > before, "covered": covered}


def _read(frame: pd.DataFrame, params: Any) -> pa.Table:
    hidden = frame.drop(columns="race")
    return pa.concat_tables(SnapshotReader(hidden, params.columns, params.ingest, features=False))


def _judged(rows: pa.Table, params: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """groups.csv and the statuses, without the simulations and sentences of a whole audit."""
    measured, columns, policy = measure_snapshot([rows], params), params.columns, params.policy
    gaps = {name: vars(measured)[name] for name in ("amount_sums", "like_for_like")}
    period = Period(["now"], Counts.from_table(measured.counts), **gaps)
    findings = judge(list(comparisons(period, columns, policy)), columns, policy).findings
    return measured.groups, pd.DataFrame(dict(f.name) | {"status": f.status} for f in findings)


def _heading(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n{'|---' * len(names)}|")


def _is_fast() -> bool:
    """The median of eleven alternating runs, on one file of a million rows with all three clues."""
    frame, is_met = applicants(1_000_000, 0.65, 0), True
    recorded = {"decision": DECISION, "protected": {"race": {"reference": "White"}}}
    with tempfile.TemporaryDirectory() as scratch:
        frame.to_parquet(file := Path(scratch, "2026-01.parquet"))
        timers = {"reaudit check": partial(_checked, file), "reaudit.audit": partial(_timed, frame)}
        for name, timer in timers.items():
            runs = [[timer(recorded), timer(inferring())] for _ in range(11)]
            known, inferred = np.median(runs, axis=0)
            print(f"{name}: {inferred:.2f} s against {known:.2f} s, {inferred / known:.1f} times")
            is_met &= inferred <= MAX_TIME_RATIO * known
    return is_met


def _checked(file: Path, columns: dict[str, Any]) -> float:
    file.with_name("params.yaml").write_text(yaml.safe_dump({"columns": columns}))
    return measure(file.parent, "reaudit", "check", file.name, "--params", "params.yaml").wall


def _timed(frame: pd.DataFrame, columns: dict[str, Any]) -> float:
    started = time.perf_counter()
    reaudit.audit(frame, columns)
    return time.perf_counter() - started


PARTS = {
    "ratios": _ratios,
    "first_names": partial(
        _ratios, shares=(0.1,), params=parse_params({"columns": inferring()}, source="a benchmark")
    ),
    "prices": _prices,
    "models": _models,
}

if __name__ == "__main__":
    main()
