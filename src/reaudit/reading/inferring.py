"""Reads the columns under `infer` into each row's probability of each race."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base import rows as schema
from reaudit.base.errors import InputError
from reaudit.reading import notation
from reaudit.reading.account import Account
from reaudit.reading.bisg import Found, Population, is_unlisted
from reaudit.reading.cells import Cells
from reaudit.reading.census_tables import mistaken_for, positions
from reaudit.reading.groups import CellsByName
from reaudit.reading.indicators import as_probabilities
from reaudit.settings.protected import INFERRED_GROUPS, Infer

CLUE_WORDS = {"surname": "surname", "first_name": "first name", "zip": "ZIP code"}
MAX_FITTED_ROWS = 100_000
_MAX_KEPT_ROWS = 5_000_000
_USUAL_MATCH, _LEAST_MATCH, _MIN_ROWS_TO_JUDGE = 0.75, 0.2, 50


class Inference:
    def __init__(self, attribute: str, settings: Infer, batches: Iterable[CellsByName]) -> None:
        """Calibrate the Census tables to these people, in a first pass over `batches`."""
        self._attribute, self._clues = attribute, settings.clues
        self._rows, self._matched = 0, Counter[str]()
        self._kept: list[tuple[np.ndarray, Found]] = []
        sample, step = np.empty((len(self._clues), 0), int), 1
        for batch in batches:
            found, first = self._look_up(batch), self._first_column(batch)
            # Looking up costs more than all the rest, so it is done once in all but huge files.
            if self._rows < _MAX_KEPT_ROWS:
                self._kept.append((first.rows, found))
            each = np.array(list(found.values()))
            each = each if first.people is None else each.repeat(first.people, axis=1)
            self._count_matches(each)
            sample = np.hstack([sample, each[:, -self._rows % step :: step]])
            self._rows += each.shape[1]
            while sample.shape[1] > MAX_FITTED_ROWS:
                sample, step = sample[:, ::2], 2 * step
        fitted = dict(zip(self._clues, sample, strict=True))
        self._refuse_other_columns(fitted)
        self._population = Population.fitted(fitted)
        about = INFERRED_GROUPS, self._population.errors, self._population.residents(fitted)
        self._groups = {
            group: {schema.CALIBRATION_ERROR: str(error), schema.RESIDENTS: f"{share:.4f}"}
            for group, error, share in zip(*about, strict=True)
        }

    def estimates(self, batch: CellsByName) -> dict[str, pa.Array]:
        """The row schema's columns, by prefix."""
        found = self._recalled(self._first_column(batch).rows) or self._look_up(batch)
        is_unknown = np.all([at < 0 for at in found.values()], axis=0)
        people = self._population.membership(found)
        unmatched = np.zeros(len(is_unknown), np.uint8)
        for clue, at in found.items():
            bit = np.uint8(2 ** schema.CLUES.index(clue))
            unmatched += bit * ((at < 0) | is_unlisted(clue, at))
        return {schema.UNMATCHED: pa.array(unmatched)} | {
            prefix: as_probabilities(shares, self._groups, is_unknown)
            for prefix, shares in (
                (schema.PROBABILITY, people.chance),
                (schema.PLACE, people.place),
            )
        }

    def _first_column(self, batch: CellsByName) -> Cells:
        return batch(next(iter(self._clues.values())))

    def _recalled(self, wanted: np.ndarray) -> Found | None:
        """Reuse the first pass's look-ups for these rows, if they were kept."""
        for rows, found in self._kept:
            start = int(np.searchsorted(rows, wanted[0]))
            if np.array_equal(rows[start : start + len(wanted)], wanted):
                return {clue: at[start : start + len(wanted)] for clue, at in found.items()}
        return None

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
            self._matched[clue] += int(np.count_nonzero((at >= 0) & ~is_unlisted(clue, at)))

    def _refuse_other_columns(self, sample: Found) -> None:
        for clue, column in self._clues.items():
            if self._rows >= _MIN_ROWS_TO_JUDGE and self._matched[clue] < _LEAST_MATCH * self._rows:
                raise InputError(
                    f"{column!r} holds a {CLUE_WORDS[clue]} that the US Census lists in only "
                    f"{self._matched[clue]:,} of {self._rows:,} rows. If it is another column, or "
                    f"blank or masked, take it out of columns.protected.{self._attribute}.infer."
                )
            if self._rows >= _MIN_ROWS_TO_JUDGE and (other := mistaken_for(clue, sample[clue])):
                raise InputError(
                    f"{column!r} is given as the {CLUE_WORDS[clue]}, but most of its names are "
                    f"more usual as a {CLUE_WORDS[other]}. Correct that under "
                    f"columns.protected.{self._attribute}.infer, or in the file if its columns "
                    "were swapped."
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
