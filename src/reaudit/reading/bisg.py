"""The probability of each race, given names and a ZIP code: BISG, calibrated to the file.

P(race | clues) ∝ tilt(race) · P(race | ZIP)^power · P(surname | race) · P(first name | race).

The textbook method takes every factor from national tables. A lender's applicants differ from their
neighbours, so `tilt` and `power` are fitted. Names differ by region too. In the South, for example,
White people more often have surnames that Black people also have. So each P(name | race) is the
national one times exp(θ · features of the name), and θ is fitted as well. ZIP areas that are nearly
all of one race show which names that race has. Where the file has few such areas, θ stays near 0
and remains uncertain, and `Population.errors` carries that into every confidence interval.
"""

from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from reaudit.reading.census_tables import census_table
from reaudit.stats.unmixing import Membership, Unmixing, normalised

Found = dict[str, np.ndarray]
"""By clue, each row's position in its table, or −1."""

WHITE, BLACK, HISPANIC, ASIAN = range(4)
RACES = 6
_POWER = 2 * RACES
"""The position of the power among the parameters."""
_TILT_SPREADS, _POWER_SPREAD = (2.0, 0.5), 0.1
"""The standard deviations of the priors on each kind of log tilt, and on the power around 1."""
UNMODELLED = np.array([*[0.05] * (RACES - 1), 1])
"""The relative error of a gap that is allowed for shifts of names that the model lacks.

Hardly any name marks out people of two or more races, so their estimate mostly picks up the errors
of other groups. Their error is set so high that they are never assessed.
"""
_MAX_STEPS, _CONVERGED = 30, 0.01
_ROWS_FOR_ERRORS = 10_000
_RELATIVES, _FAR_MORE = 3, 10


class Shift(NamedTuple):
    """One way in which a race's names may differ from the national table."""

    race: int
    toward: int
    """The feature depends on x, the log of a name's frequency in this race over that in White."""
    knots: tuple[float, ...]
    values: tuple[float, ...]
    """The feature is the broken line in x through these points."""
    spread: float
    """The standard deviation of the prior on its θ."""


SHIFTS = [
    Shift(WHITE, BLACK, (-4, 2), (-4, 2), 0.25),
    *(Shift(WHITE, BLACK, (at - 1, at, at + 1), (0, 1, 0), 0.25) for at in (-2, -1, 0, 1)),
    Shift(BLACK, BLACK, (-4, 3), (-4, 3), 0.15),
    Shift(HISPANIC, HISPANIC, (-2, 4), (-2, 4), 0.1),
    Shift(ASIAN, ASIAN, (-2, 4), (-2, 4), 0.1),
    *(Shift(race, HISPANIC, (0, 3), (0, 1), 0.5) for race in (WHITE, ASIAN)),
]
_SHIFTED = np.array([shift.race for shift in SHIFTS])


@dataclass(frozen=True)
class Population:
    """How a file's people differ from those of the Census."""

    names: list[str]
    """The kinds of name that the file gives."""
    parameters: np.ndarray
    """Each race's log tilt, and its further tilt where there is no ZIP code. Then come the power
    less 1, and each kind of name's θ for each shift."""
    misspelt: dict[str, float] = field(default_factory=dict)
    """By kind of name, the share that would be listed but for how it is written."""
    errors: tuple[float, ...] = (0,) * RACES
    """Each race's calibration error: the standard error of a gap, as a share of that gap."""

    @classmethod
    def national(cls, names: list[str]) -> Self:
        return cls(names, np.zeros(_POWER + 1 + len(names) * len(SHIFTS)))

    @classmethod
    def fitted(cls, found: Found) -> Self:
        """Maximise the posterior probability of the listed names, given the ZIP codes.

        Where the file's people live says nothing here, since a lender chooses where to lend. Nor
        does the share of unlisted names, which depends on the typing. With no name, nothing moves.
        """
        best = cls.national([clue for clue in found if clue != "zip"])
        spreads = [*np.repeat(_TILT_SPREADS, RACES), _POWER_SPREAD]
        spreads += [shift.spread for shift in SHIFTS] * len(best.names)
        prior, is_listed = np.array(spreads) ** -2.0, _is_listed(found)
        listed = _without_repeats({clue: at[is_listed] for clue, at in found.items()})
        value, scores = best._likelihood(listed)
        for _ in range(_MAX_STEPS):
            information = scores @ scores.T + np.diag(prior)
            slope = scores.sum(axis=1, dtype=float) - prior * best.parameters
            step = np.linalg.solve(information, slope)
            while step @ slope > _CONVERGED:
                tried = replace(best, parameters=best.parameters + step)
                more, its_scores = tried._likelihood(listed)
                if more - value > prior @ (tried.parameters**2 - best.parameters**2) / 2:
                    best, value, scores = tried, more, its_scores
                    break
                step /= 2
            else:
                break
        # Rounded, so that another machine's last digits seldom reach the figures.
        best = replace(best, parameters=best.parameters.round(3))
        best = replace(best, misspelt=best._misspelt(found))
        return replace(best, errors=best._errors(found, np.linalg.inv(information)))

    def membership(self, found: Found) -> Membership:
        """Each row's probabilities. Whether a name is listed at all counts as part of its place."""
        place = self._before_names(found)
        return Membership(normalised(self._with_names(place, found)), place)

    def residents(self, found: Found) -> np.ndarray:
        """Each race's share of the adults where these people live."""
        return np.asarray(_zip_shares().take(_zips(found), axis=1).mean(axis=1, dtype=float))

    def _before_names(self, found: Found) -> np.ndarray:
        place = self._by_zip.take(_zips(found), axis=1)
        for clue in self.names:
            rare, at = _unlisted_shares(clue), found[clue]
            odds = np.column_stack(
                [1 - rare, rare + self.misspelt.get(clue, 0) * (1 - rare), 1 + 0 * rare]
            )
            _multiply(place, odds.astype(np.float32), is_unlisted(clue, at) + 2 * (at < 0))
        return normalised(place)

    def _with_names(self, place: np.ndarray, found: Found) -> np.ndarray:
        chance = place.copy()
        for clue in self.names:
            _multiply(chance, self._by_name[clue][0], found[clue])
        return chance

    @cached_property
    def _by_zip(self) -> np.ndarray:
        tilt, without_zip = np.exp(self.parameters[:_POWER].reshape(2, RACES, 1), dtype=np.float32)
        odds = tilt * _zip_shares() ** np.float32(1 + self.parameters[_POWER])
        odds[:, -1:] *= without_zip
        return np.asarray(odds)

    @cached_property
    def _by_name(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each kind of name, P(name | race) in any scale, and each shift's mean feature."""
        found = {}
        thetas = self.parameters[_POWER + 1 :].reshape(-1, len(SHIFTS))
        for clue, theta in zip(self.names, thetas, strict=True):
            table = _name_table(clue)
            odds = np.exp((theta * (np.arange(RACES)[:, None] == _SHIFTED)) @ table.features)
            odds /= (odds * table.shares).sum(axis=1, keepdims=True)
            means = ((odds * table.shares)[_SHIFTED] * table.features).sum(axis=1)
            factors = table.factors * odds.astype(np.float32).take(table.kind, axis=1)
            factors[:, -2:] = 1
            found[clue] = factors, means
        return found

    def _likelihood(self, found: Found) -> tuple[float, np.ndarray]:
        """The names' log likelihood, and its gradient for each row, as [parameter, row]."""
        place = self._before_names(found)
        chance = self._with_names(place, found)
        value = float(np.log(chance.sum(axis=0), dtype=float).sum())
        scores = self._slopes(normalised(chance), found)
        scores[: _POWER + 1] -= self._slopes(place, found, names=False)
        return value, scores

    def _slopes(self, shares: np.ndarray, found: Found, *, names: bool = True) -> np.ndarray:
        """[parameter, row]: the gradient of each race's log odds, summed with these shares."""
        zips = _zips(found)
        of_power = (shares * np.log(_zip_shares().take(zips, axis=1))).sum(axis=0)
        slopes = [shares, shares * (zips < 0), of_power]
        for clue in self.names if names else ():
            table, at = _name_table(clue), found[clue]
            centred = (table.features - self._by_name[clue][1][:, None]).astype(np.float32)
            is_named = (at >= 0) & ~is_unlisted(clue, at)
            slopes.append(centred.take(table.kind[at], axis=1) * (shares * is_named)[_SHIFTED])
        return np.vstack(slopes)

    def _misspelt(self, found: Found) -> dict[str, float]:
        mix, shares = normalised(self._by_zip.take(_zips(found), axis=1)).mean(axis=1), {}
        for clue in self.names:
            expected = mix @ _unlisted_shares(clue)
            seen = is_unlisted(clue, found[clue]).sum() / max((found[clue] >= 0).sum(), 1)
            shares[clue] = round(max(float((seen - expected) / (1 - expected)), 0), 3)
        return shares

    def _errors(self, found: Found, covariance: np.ndarray) -> tuple[float, ...]:
        """How far each race's gap to the largest race is off, over the plausible parameters.

        If other parameters were true, then so would be other probabilities. Unmixing those should
        still give 1 for the race's own people and 0 for the largest race's. The delta method turns
        the parameters' covariance into a standard error for that difference.
        """
        step = len(_zips(found)) // _ROWS_FOR_ERRORS + 1
        found = {clue: at[::step] for clue, at in found.items()}
        people = self.membership(found)
        weights = Unmixing(people, np.ones(len(people))).weights()[:-1]
        totals = weights.sum(axis=1, keepdims=True)
        shares = weights / np.where(totals > 0, totals, np.inf)
        contrasts = (shares - shares[totals.argmax()]) * people.chance
        mean, variance = self._slopes(people.chance, found), np.zeros(RACES)
        for race, is_own in enumerate(np.eye(RACES, dtype=np.float32)):
            own = self._slopes(np.repeat(is_own[:, None], len(people), axis=1), found)
            gradient = (own - mean) @ contrasts[race]
            variance[race] = gradient @ covariance @ gradient
        errors = np.sqrt(variance + UNMODELLED**2).clip(0, 1) * (
            np.arange(RACES) != totals.argmax()
        )
        return tuple(errors.round(3).tolist())


def _multiply(shares: np.ndarray, table: np.ndarray, positions: np.ndarray) -> None:
    """Multiply [race, row] by table[:, positions] in place, a race at a time to save memory."""
    positions = positions.astype(np.intp, copy=False)
    for own, factors in zip(shares, table, strict=True):
        own *= factors.take(positions, mode="wrap")


def is_unlisted(clue: str, positions: np.ndarray) -> np.ndarray:
    """Whether each row's name is one of ALL OTHER NAMES."""
    if clue == "zip":
        return np.zeros(len(positions), bool)
    return np.asarray(positions == len(census_table(clue).keys) - 1)


def _is_listed(found: Found) -> np.ndarray:
    return np.asarray(~np.any([is_unlisted(clue, at) for clue, at in found.items()], axis=0))


def _without_repeats(found: Found) -> Found:
    """Thin out names that recur in one area far more often than they could by chance.

    These are placeholders, or one person's many rows, and they would otherwise steer the fit.
    """
    zips = _zips(found)
    chance_repeats = np.bincount(zips + 1)[zips + 1].astype(float)
    for clue in found.keys() - {"zip"}:
        chance_repeats *= _name_table(clue).commonest[found[clue]]
    earlier = pd.DataFrame(found).groupby(list(found), sort=False).cumcount().to_numpy()
    is_kept = earlier < _RELATIVES + _FAR_MORE * chance_repeats
    return {clue: at[is_kept] for clue, at in found.items()}


def _zips(found: Found) -> np.ndarray:
    return found["zip"] if "zip" in found else np.full(len(next(iter(found.values()))), -1)


@cache
def _zip_shares() -> np.ndarray:
    """P(race | ZIP), as [race, key]. An added key, for no ZIP code, has the national shares."""
    people = census_table("zip").people
    national = people.sum(axis=0) / people.sum()
    # One more person in each area, so that an area of three adults rules no race out.
    return normalised(np.vstack([people + national, national]).T.astype(np.float32, order="C"))


@cache
def _unlisted_shares(clue: str) -> np.ndarray:
    people = census_table(clue).people
    return np.asarray(people[-1] / people.sum(axis=0))


class _NameTable(NamedTuple):
    factors: np.ndarray
    """[race, key]: the national P(name | race, listed) in any scale. An added key is no name."""
    kind: np.ndarray
    """Each key's kind. Names of one kind have the same features, which keeps the fit small."""
    features: np.ndarray
    """[shift, kind]."""
    shares: np.ndarray
    """[race, kind]: the national P(kind | race, listed)."""
    commonest: np.ndarray
    """Each key's share of the race in which it is most common."""


@cache
def _name_table(clue: str) -> _NameTable:
    listed = census_table(clue).people[:-1].T
    shares = listed / listed.sum(axis=1, keepdims=True)
    quarters = np.rint(4 * np.clip(np.log(shares[: ASIAN + 1] / shares[WHITE]), -4, 4)).astype(int)
    codes = np.ravel_multi_index(tuple(quarters + 16), (33,) * len(quarters))
    _, first, kind = np.unique(codes, return_index=True, return_inverse=True)
    return _NameTable(
        np.pad(
            normalised(shares.astype(np.float32, order="C")), [(0, 0), (0, 2)], constant_values=1
        ),
        np.append(kind, [0, 0]),
        np.array([np.interp(quarters[s.toward, first] / 4, s.knots, s.values) for s in SHIFTS]),
        np.array([np.bincount(kind, own) for own in shares]),
        np.append(shares.max(axis=0), [1, 1]),
    )
