"""How often the sequential test for gaps alarms, and how soon, in histories of 60 months."""

import argparse
import sys
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from benchmarks.always_valid import ALPHA, MONTHS
from reaudit.disparity.evidence.means import Means
from reaudit.disparity.measures import measures_of
from reaudit.settings.loading import parse_params
from reaudit.stats.betting import allowances, log_capital
from reaudit.stats.contrasts import Contrast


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
    factors = contrasts(world, count, seed).log_factors(to_clear=False)
    allowance = allowances(np.arange(MONTHS))[:, None]
    evidence = [
        logsumexp(log_capital(factors[:, :end], allowance[:end]), axis=0)
        for end in range(1, MONTHS + 1)
    ]
    alarms = np.array(evidence) >= -np.log(ALPHA)
    return np.where(alarms.any(axis=0), alarms.argmax(axis=0) + 1, np.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=2000)
    count, is_met = parser.parse_args().histories, True
    print("| true gap | histories with an alarm | median months to it |\n|---|---|---|")
    for name, world in WORLDS.items():
        months = first_alarms(world, count)
        median = f"{np.median(months):.0f}" if np.isfinite(np.median(months)) else ""
        print(f"| {name} | {np.isfinite(months).mean():.1%} | {median} |", flush=True)
        is_met &= abs(world.gap) > 0.05 or np.isfinite(months).mean() <= ALPHA
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
