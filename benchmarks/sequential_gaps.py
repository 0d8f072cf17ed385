"""How often the sequential test for gaps alarms, and how soon, in histories of 60 months."""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from benchmarks.always_valid import ALPHA, MONTHS
from reaudit.disparity.evidence.adjusted import Adjusted
from reaudit.disparity.evidence.means import Means
from reaudit.disparity.measures import measures_of
from reaudit.disparity.snapshot import measure_snapshot
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params
from reaudit.stats.betting import allowances, log_capital
from reaudit.stats.contrasts import Contrast
from tests.blind_rules import COLUMNS, RULES, applicants


class World(NamedTuple):
    gap: float = -0.05
    """The group's true mean over the reference's, less 1. The tolerance is 5 %."""
    spread: float = 0.2
    """The standard deviation of log pay."""
    size: int = 200
    """Beside a reference of 800 a month."""
    scale: str = "log"
    drifts: bool = False
    has_executives: bool = False
    """One person in 200 earns twenty times as much."""
    sign: int = 1


WORLDS = {
    "on the tolerance": World(),
    "on the tolerance, market and mix drifting": World(drifts=True),
    "on the tolerance, skewed pay": World(spread=0.8),
    "on the tolerance, skewed pay, 30 a month": World(spread=0.8, size=30),
    "on the tolerance, skewed pay, 10 a month": World(spread=0.8, size=10),
    "on the tolerance, skewed pay, linear scale": World(spread=0.8, size=30, scale="linear"),
    "on the tolerance, a few executives": World(spread=0.4, has_executives=True),
    "on the tolerance, skewed prices": World(0.05, 0.8, size=3000, scale="linear", sign=-1),
    "twice the tolerance": World(-0.1),
    "twice the tolerance, 30 a month": World(-0.1, size=30),
    "twice the tolerance, skewed pay": World(-0.1, spread=0.8),
}


def contrasts(world: World, count: int, seed: int) -> Contrast:
    """[month, history]. Each history's two groups are two of one attribute's."""
    amount = {"better": "higher" if world.sign > 0 else "lower", "scale": world.scale}
    columns = {"amounts": {"pay": amount}, "protected": ["sex"]}
    params, random = parse_params({"columns": columns}, source=""), np.random.default_rng(seed)
    (measure,), months = measures_of(params.columns, params.policy), []
    for month in range(MONTHS):
        wave = np.sin(month / 3) * world.drifts
        sums = np.zeros((1, 2 * count + 1, len(Means.FIELDS)))
        for side, (size, level) in enumerate(
            [(round(world.size * 2**wave), 1 + world.gap), (800, 1)]
        ):
            pay = level * 1.3**wave * random.lognormal(0, world.spread, (count, size))
            pay *= np.where(world.has_executives & (random.random(pay.shape) < 0.005), 20, 1)
            total, rows = pay.sum(axis=1), np.full(count, size)
            sums[0, side:-1:2, :6] = np.transpose([rows, rows, total, total, (pay**2).sum(1), rows])
        evidence = Means(measure, "sex", "", [""] * (2 * count), sums)
        months.append(evidence.contrast(2 * np.arange(count), 2 * np.arange(count) + 1))
    return Contrast.stack(months)


def first_alarms(world: World, count: int, seed: int = 0) -> np.ndarray:
    """Each history's first month with an alarm, from 1; infinite if it has none."""
    return _first_alarms(contrasts(world, count, seed))


def _first_alarms(months: Contrast) -> np.ndarray:
    factors = months.log_factors(to_clear=False)
    allowance = allowances(np.arange(MONTHS))[:, None]
    evidence = [
        logsumexp(log_capital(factors[:, :end], allowance[:end]), axis=0)
        for end in range(1, MONTHS + 1)
    ]
    alarms = np.array(evidence) >= -np.log(ALPHA)
    return np.where(alarms.any(axis=0), alarms.argmax(axis=0) + 1, np.inf)


def _blind_month(rule: Callable, seed: int) -> list[Contrast]:
    """The decision's and the price's gap like for like. Each is truly on its limit of 0."""
    params = parse_params({"columns": COLUMNS}, source="")
    rows = SnapshotReader(
        applicants(1000, seed, rule), params.columns, params.ingest, features=False
    )
    gaps = measure_snapshot(rows, params).like_for_like
    measures = [m for m in measures_of(params.columns, params.policy) if m.is_like_for_like]
    return [Adjusted.of(gaps, measure, params.columns)[0].contrast(1, 0) for measure in measures]


def like_for_like_alarms(rule: Callable, audits: int, count: int) -> list[float]:
    """Each history draws its months from one pool of audits, since a fit takes time."""
    with ProcessPoolExecutor() as pool:
        months = list(pool.map(_blind_month, [rule] * audits, range(audits), chunksize=10))
    drawn = np.random.default_rng(0).integers(audits, size=(MONTHS, count))
    pools = map(Contrast.stack, zip(*months, strict=True))
    return [np.isfinite(_first_alarms(pool[drawn])).mean() for pool in pools]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=2000)
    parser.add_argument("--audits", type=int, default=400, help="like for like, for each rule")
    options, is_met = parser.parse_args(), True
    count = options.histories
    print("| true gap | histories with an alarm | median months to it |\n|---|---|---|")
    for name, world in WORLDS.items():
        months = first_alarms(world, count)
        median = f"{np.median(months):.0f}" if np.isfinite(np.median(months)) else ""
        print(f"| {name} | {np.isfinite(months).mean():.1%} | {median} |", flush=True)
        is_met &= abs(world.gap) > 0.05 or np.isfinite(months).mean() <= ALPHA
    print("\n| blind rule | decision | price |\n|---|---|---|")
    for rule in RULES:
        shares = like_for_like_alarms(rule, options.audits, count)
        cells = " | ".join(map("{:.1%}".format, shares))
        print(f"| {rule.__name__.replace('_', ' ')} | {cells} |", flush=True)
        is_met &= max(shares) <= ALPHA
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
