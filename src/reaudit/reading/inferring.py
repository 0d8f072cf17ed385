"""Each row's probability of each race, from its names and ZIP code: BISG and BIFSG.

P(race | clues) ∝ tilt(race) · P(race | ZIP) · P(surname | race) · P(first name | race). The tilt
says how much likelier than their neighbours the people of each race are to be in this file.
"""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base.errors import InputError
from reaudit.reading import notation
from reaudit.reading.account import Account
from reaudit.reading.census_tables import census_table, positions
from reaudit.reading.groups import CellsByName
from reaudit.reading.indicators import as_probabilities
from reaudit.settings.protected import INFERRED_GROUPS, Infer

CLUE_WORDS = {"surname": "surname", "first_name": "first name", "zip": "ZIP code"}
MAX_FITTED_ROWS = 200_000
_TILT_SPREAD = 2.0
"""The standard deviation of the prior on each log tilt. It matters for a race with few people."""
_USUAL_MATCH, _LEAST_MATCH, _MIN_ROWS_TO_JUDGE = 0.75, 0.2, 50

Found = dict[str, np.ndarray]
"""By clue, each row's position in its table."""


class Inference:
    is_estimated = True

    def __init__(self, attribute: str, settings: Infer, batches: Iterable[CellsByName]) -> None:
        """`batches` are a first pass over the file. Later ones must come in the same order."""
        self._attribute, self._clues = attribute, settings.clues
        self._rows, self._matched = 0, Counter[str]()
        self._kept: list[Found] = []
        sample, step = np.empty((len(self._clues), 0), int), 1
        for batch in batches:
            found, people = self._look_up(batch), batch(next(iter(self._clues.values()))).people
            # Looking up costs more than all the rest, so it is done once in all but huge files.
            if self._rows < 50 * MAX_FITTED_ROWS:
                self._kept.append(found)
            each = np.array(list(found.values()))
            each = each if people is None else each.repeat(people, axis=1)
            self._count_matches(each)
            sample = np.hstack([sample, each[:, -self._rows % step :: step]])
            self._rows += each.shape[1]
            while sample.shape[1] > MAX_FITTED_ROWS:
                sample, step = sample[:, ::2], 2 * step
        self._refuse_other_columns()
        self.tilt = fitted_tilt(dict(zip(self._clues, sample, strict=True)))

    def probabilities(self, batch: CellsByName) -> pa.Array:
        found = self._kept.pop(0) if self._kept else self._look_up(batch)
        is_unknown = np.all([at < 0 for at in found.values()], axis=0)
        return as_probabilities(evidence(found, self.tilt), INFERRED_GROUPS, is_unknown)

    def _look_up(self, batch: CellsByName) -> Found:
        found = {}
        for clue, column in self._clues.items():
            cells = batch(column)
            texts = cells.coded[0]
            lowered = pc.utf8_lower(pc.utf8_trim_whitespace(texts))
            is_missing = notation.among(lowered, cells.conventions.missing)
            found[clue] = cells.spread(np.where(is_missing, -1, positions(clue, texts)))
        return found

    def _count_matches(self, found: np.ndarray) -> None:
        for clue, at in zip(self._clues, found, strict=True):
            is_other = (at == len(census_table(clue).keys) - 1) & (clue != "zip")
            self._matched[clue] += int(np.count_nonzero((at >= 0) & ~is_other))

    def _refuse_other_columns(self) -> None:
        for clue, column in self._clues.items():
            if self._rows >= _MIN_ROWS_TO_JUDGE and self._matched[clue] < _LEAST_MATCH * self._rows:
                raise InputError(
                    f"{column!r} holds a {CLUE_WORDS[clue]} that the US Census lists in only "
                    f"{self._matched[clue]:,} of {self._rows:,} rows. If it is another column, or "
                    f"blank or masked, take it out of columns.protected.{self._attribute}.infer."
                )

    def finish(self, account: Account) -> None:
        rates = {clue: self._matched[clue] / self._rows for clue in self._clues}
        account.match_rates[self._attribute] = rates
        for clue, column in self._clues.items():
            sentence = (
                f"In {rates[clue]:.1%} of rows, {column!r} holds a {CLUE_WORDS[clue]} that the "
                "Census lists."
            )
            if rates[clue] < _USUAL_MATCH:
                account.warn(
                    f"{sentence} That is few: look for blanks, or more than that in a cell."
                )
            else:
                account.note(sentence)


@cache
def _factors(clue: str) -> np.ndarray:
    """[key, race]: P(race | ZIP), or P(name | race). The added last row is for no clue."""
    people = census_table(clue).people
    if clue == "zip":
        people = np.vstack([people, people.sum(axis=0)])
    else:
        people = np.vstack([people / people.sum(axis=0), np.ones(people.shape[1])])
    return (people / people.sum(axis=1, keepdims=True)).astype(np.float32)


def _place(found: Found) -> np.ndarray:
    rows = len(next(iter(found.values())))
    return _factors("zip").take(found.get("zip", np.full(rows, -1)), axis=0)


def evidence(found: Found, tilt: np.ndarray) -> np.ndarray:
    """[row, race], in proportion to the probabilities."""
    product = _place(found)
    product *= tilt.astype(np.float32)
    for clue in found:
        if clue != "zip":
            product *= _factors(clue).take(found[clue], axis=0)
    return product


def fitted_tilt(found: Found) -> np.ndarray:
    """The one under which the file's names are likeliest, given its ZIP codes.

    Where the file's people live says nothing here, since a lender chooses where to lend. With no
    name to go by, the tilt stays at 1.
    """
    from scipy.optimize import minimize

    even = np.ones(len(INFERRED_GROUPS))
    place, joint = (np.asfortranarray(a, float) for a in (_place(found), evidence(found, even)))
    # In these units the races' errors are about alike, which saves most of the steps.
    unit = 1 / np.sqrt(place.sum(axis=0) + 1)

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        logarithm = scaled * unit
        tilt = np.exp(logarithm)
        named, placed = joint @ tilt, place @ tilt
        value = np.log(placed / named).sum() + logarithm @ logarithm / (2 * _TILT_SPREAD**2)
        slope = tilt * ((1 / placed) @ place - (1 / named) @ joint) + logarithm / _TILT_SPREAD**2
        return value, slope * unit

    bounds = np.outer(1 / unit, [-15, 15])
    options = {"ftol": 1e-13, "gtol": 1e-4}
    best = minimize(loss, 0 * even, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    # Rounded, so that another machine's last digits do not reach the figures.
    return np.asarray(np.exp(np.round(best.x * unit, 2)))
