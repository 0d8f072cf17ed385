"""How often the test over all months alarms, and how soon, in simulated histories of 60 months."""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from reaudit.stats.betting import allowances, log_capital, log_factors
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import Limit

MONTHS, ALPHA = 60, 0.05


class World(NamedTuple):
    ratio: float
    rate: float = 0.7
    """The reference's."""
    size: int = 200
    groups: int = 1
    """Besides the reference of 800 a month. All have the ratio."""
    drifts: bool = False
    is_weighted: bool = False
    limit: Limit = Limit(0.8, 1)
    starts: int = 0
    """The ratio is 1 until this many months have passed."""


WORLDS = {
    "on the floor": World(0.8),
    "on the floor, base rates drifting": World(0.8, drifts=True),
    "four groups on the floor, drifting": World(0.8, groups=4, drifts=True),
    "on the floor, 8 a month": World(0.8, size=8),
    "on the floor, weighted rows": World(0.8, is_weighted=True),
    "on a ceiling of 1.25, 10% refused": World(1.25, rate=0.1, limit=Limit(1.25, -1)),
    "0.70": World(0.7),
    "0.70, base rate 0.5": World(0.7, rate=0.5),
    "0.70, base rate 0.3": World(0.7, rate=0.3),
    "0.70, from month 25 on": World(0.7, starts=24),
    "0.64": World(0.64),
    "0.50, 8 a month": World(0.5, size=8),
}


def histories(world: World, count: int, seed: int) -> tuple[Proportion, Proportion]:
    """The groups and their reference, as [month, history × group]."""
    random = np.random.default_rng(seed)
    rate = np.full((MONTHS, count), world.rate)
    if world.drifts:
        seasons = 0.15 * np.sin(np.arange(MONTHS)[:, None] / 2 + random.uniform(0, 7, count))
        rate = np.clip(rate + seasons + random.normal(0, 0.03, rate.shape).cumsum(0), 0.1, 0.95)
    ratio = np.where(np.arange(MONTHS)[:, None] < world.starts, 1, world.ratio)

    def drawn(size: int, chance: np.ndarray) -> Proportion:
        """Weighted, a quarter of the people weigh 5."""
        weights = np.array([1, 5 if world.is_weighted else 1])
        sizes = np.array([size - size // 4, size // 4])
        hits = random.binomial(sizes, chance[..., None])
        sums = np.vander(weights, 3, increasing=True).astype(float)
        return Proportion.of_sums(hits @ sums, (sizes - hits) @ sums)

    reference = drawn(800, rate)[:, np.repeat(np.arange(count), world.groups)]
    return drawn(world.size, np.repeat(rate * ratio, world.groups, axis=1)), reference


def first_alarms(world: World, count: int, seed: int = 0) -> np.ndarray:
    """Each history's first month with an alarm for any group, from 1; infinite if it has none."""
    factors = log_factors(*histories(world, count, seed), world.limit)
    allowance = allowances(np.arange(MONTHS))[:, None] / world.groups
    evidence = [
        logsumexp(log_capital(factors[:, :end], allowance[:end]), axis=0)
        for end in range(1, MONTHS + 1)
    ]
    alarms = (np.array(evidence) >= -np.log(ALPHA)).reshape(MONTHS, count, -1).any(axis=2)
    return np.where(alarms.any(axis=0), alarms.argmax(axis=0) + 1, np.inf)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--histories", type=int, default=4000)
    count = parser.parse_args().histories
    print("| true ratio | histories with an alarm | median months to it |\n|---|---|---|")
    for name, world in WORLDS.items():
        months = first_alarms(world, count)
        median = np.median(months) - world.starts
        shown = f"{median:.0f}" if np.isfinite(median) else ""
        print(f"| {name} | {np.isfinite(months).mean():.1%} | {shown} |")


if __name__ == "__main__":
    main()
