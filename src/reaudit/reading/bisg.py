"""The probability of each race, given names and a ZIP code: BISG and BIFSG.

P(race | clues) ∝ tilt(race) · P(race | ZIP) · P(surname | race) · P(first name | race).
"""

from dataclasses import dataclass, field
from functools import cache
from typing import Self

import numpy as np

from reaudit.reading.census_tables import census_table

Found = dict[str, np.ndarray]
"""By clue, each row's position in its table, or −1."""

_TILT_SPREAD = 2.0
"""The standard deviation of the prior on each log tilt. It matters for a race with few people."""


@dataclass(frozen=True)
class Population:
    """How a file's people differ from those of the Census."""

    tilt: np.ndarray
    """How much likelier than their neighbours the people of each race are to be in the file."""
    misspelt: dict[str, float] = field(default_factory=dict)
    """By kind of name, the share that would be listed but for how it is written."""

    @classmethod
    def fitted(cls, found: Found) -> Self:
        names = [clue for clue in found if clue != "zip"]
        is_listed = ~np.any([is_unlisted(clue, at) for clue, at in found.items()], axis=0)
        tilt = _likeliest_tilt({clue: at[is_listed] for clue, at in found.items()})
        place = _place(found)
        mix = tilt * ((1 / (place @ tilt)) @ place) / max(len(place), 1)
        misspelt = {}
        for clue in names:
            expected = mix @ _unlisted_shares(clue)
            seen = is_unlisted(clue, found[clue]).sum() / max((found[clue] >= 0).sum(), 1)
            misspelt[clue] = round(max(float((seen - expected) / (1 - expected)), 0), 3)
        return cls(tilt, misspelt)

    def evidence(self, found: Found) -> np.ndarray:
        """The unnormalised probability of each race, as [row, race]."""
        product = _place(found)
        product *= self.tilt.astype(np.float32)
        for clue in (clue for clue in found if clue != "zip"):
            factors, rare = _factors(clue).copy(), _unlisted_shares(clue)
            factors[-2] = rare + self.misspelt.get(clue, 0) * (1 - rare)
            product *= factors.take(found[clue], axis=0)
        return product


def is_unlisted(clue: str, positions: np.ndarray) -> np.ndarray:
    """Whether each row's name is one of ALL OTHER NAMES."""
    return np.asarray((positions == len(census_table(clue).keys) - 1) & (clue != "zip"))


@cache
def _unlisted_shares(clue: str) -> np.ndarray:
    people = census_table(clue).people
    return np.asarray(people[-1] / people.sum(axis=0))


@cache
def _factors(clue: str) -> np.ndarray:
    """[key, race]: P(race | ZIP), or P(name | race) in any scale. An added row is for no clue."""
    people = census_table(clue).people
    if clue == "zip":
        people = np.vstack([people, people.sum(axis=0)])
    else:
        people = np.vstack([people / people.sum(axis=0), np.ones(people.shape[1])])
    return np.asarray(people / people.sum(axis=1, keepdims=True), np.float32)


def _place(found: Found) -> np.ndarray:
    rows = len(next(iter(found.values())))
    return _factors("zip").take(found.get("zip", np.full(rows, -1)), axis=0)


def _likeliest_tilt(found: Found) -> np.ndarray:
    """The maximum likelihood tilt, given the ZIP codes and that the names are listed.

    Where the file's people live says nothing here, since a lender chooses where to lend. Nor does
    the share of unlisted names, which depends on the typing. With no name, the tilt stays at 1.
    """
    from scipy.optimize import minimize

    place = np.asfortranarray(_place(found), float)
    even = np.ones(place.shape[1])
    joint = np.asfortranarray(Population(even).evidence(found), float)
    for clue in (clue for clue in found if clue != "zip"):
        np.multiply(place, 1 - _unlisted_shares(clue), out=place, where=found[clue][:, None] >= 0)
    # In these units the races' errors are about alike, which saves most of the steps.
    unit = 1 / np.sqrt(place.sum(axis=0) + 1)
    start = joint @ even / (place @ even)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        logarithm = scaled * unit
        tilt = np.exp(logarithm)
        named, placed = joint @ tilt, place @ tilt
        value = np.log(start * placed / named).sum() + logarithm @ logarithm / (2 * _TILT_SPREAD**2)
        slope = tilt * ((1 / placed) @ place - (1 / named) @ joint) + logarithm / _TILT_SPREAD**2
        return value, slope * unit

    bounds, options = np.outer(1 / unit, [-15, 15]), {"ftol": 1e-13, "gtol": 1e-4}
    best = minimize(loss, 0 * even, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    # Rounded, so that another machine's last digits seldom reach the figures.
    return np.asarray(np.exp(np.round(best.x * unit, 3)))
