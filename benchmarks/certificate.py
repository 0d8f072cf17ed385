"""How often the best possible attacker exceeds the certified bound, in simulation.

Each group's true shares of the cells are known, so the best attacker's gap is their largest total
variation. The hardest case for the bound is one set of cells that stands out and holds half.
"""

import argparse
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reaudit.proxies.certificate import certify


@dataclass(frozen=True)
class World:
    sizes: tuple[int, ...]
    cells: int
    gap: float
    """Between the first group and all the others."""
    weight_spread: float = 0
    """Of log-normal weights, whose mean also depends on the cell."""


WORLDS = {
    "no gap, 4 cells": World((3000, 6000), 4, 0),
    "gap 0.2, 2 cells": World((3000, 6000), 2, 0.2),
    "gap 0.2, 2 cells, 100 rows a group": World((100, 100), 2, 0.2),
    "gap 0.05, 8 cells": World((3000, 6000), 8, 0.05),
    "gap 0.3, 12 groups of 120 to 3,000": World((120,) * 11 + (3000,), 4, 0.3),
    "gap 0.3, uneven weights": World((3000, 6000), 2, 0.3, 0.7),
    "gap 0.3, very uneven weights": World((3000, 6000), 2, 0.3, 1.5),
}


def simulate(world: World, trials: int, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    """The true gap, and the bound of each trial."""
    tilt = np.resize([1, -1], world.cells) * world.gap
    shares = np.array([1 + tilt, *[1 - tilt] * (len(world.sizes) - 1)]) / world.cells
    heaviness = 1 + world.weight_spread * (np.arange(world.cells) % 2)
    weighted = shares * heaviness / (shares @ heaviness)[:, None]
    truth = max(np.abs(a - b).sum() / 2 for a, b in combinations(weighted, 2))
    group = np.repeat(np.arange(len(world.sizes)), world.sizes)
    bounds = []
    for _ in range(trials):
        cell = (rng.random(len(group))[:, None] > shares.cumsum(axis=1)[group, :-1]).sum(axis=1)
        weight = heaviness[cell] * rng.lognormal(0, world.weight_spread, len(group))
        bounds.append(certify(np.eye(world.cells)[cell], group, weight, len(world.sizes)).bound)
    return truth, np.array(bounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials, rng = parser.parse_args().trials, np.random.default_rng(0)
    print("| world | true gap | mean bound | exceeded | refused |\n" + "|---" * 5 + "|")
    for name, world in WORLDS.items():
        truth, bounds = simulate(world, trials, rng)
        exceeded, refused = (bounds < truth).mean(), np.isnan(bounds).mean()
        print(
            f"| {name} | {truth:.3f} | {np.nanmean(bounds):.3f} | {exceeded:.1%} | {refused:.1%} |"
        )


if __name__ == "__main__":
    main()
