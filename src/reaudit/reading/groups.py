"""A protected attribute's groups, from the one column that holds them."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa

from reaudit.base.answers import group_of
from reaudit.base.errors import InputError
from reaudit.base.matching import listing, match_key, nearest, suggestion
from reaudit.reading.account import Account
from reaudit.reading.categories import MISSING, Categories, as_floats
from reaudit.reading.cells import Cells
from reaudit.reading.codes import CODES, CodeWatch
from reaudit.reading.cuts import CutWatch
from reaudit.reading.limits import MAX_GROUPS
from reaudit.settings.protected import Protected

CellsByName = Callable[[str], Cells]
"""Looks up one batch's cells by column name."""

_MAX_UNBINNED_NUMBERS = 20
_ROWS_THAT_HOLD_A_REFERENCE = 500
_SEPARATORS = ";|,/+"


class Groups(Categories):
    """Reads a protected column's groups: merged, split or binned. Non-answers keep their names."""

    def __init__(self, column: str, settings: Protected) -> None:
        super().__init__(MAX_GROUPS, "Cut a number into groups, as in {bins: [25, 46, 62]}")
        self._column, self._settings, self._merged = column, settings, settings.merged
        self.names = settings.bin_names
        self._unmerged, self._codes = Categories(self._limit, self._remedy), CodeWatch()
        self._cuts = CutWatch(f"columns.protected.{column}.bins", settings.bins or [], "split")

    def groups(self, batch: CellsByName) -> pa.Array:
        return self.read(batch(self._column))

    def ungrouped(self, batch: CellsByName, groups: pa.Array) -> pa.Array:
        """The values before any binning or merging, which is how an aware model reads them."""
        cells = batch(self._column)
        if self._settings.bins:
            return as_floats(self._amounts(cells, self._non_answers(cells)))
        return self._unmerged.read(cells) if self._merged or self._settings.split_at else groups

    def codes(self, cells: Cells) -> np.ndarray:
        if not self._settings.bins:
            return super().codes(cells)
        non_answers = self._non_answers(cells)
        self._codes.see(cells, amounts := self._amounts(cells, non_answers))
        self._cuts.see(cells, amounts)
        codes = binned(amounts, self._settings.bins)
        if non_answers:
            blank = np.isnan(amounts)
            codes[blank] = super().codes(cells.where(blank))
        return codes

    def _non_answers(self, cells: Cells) -> list[str]:
        """The non-answers in a numeric column that is to be binned."""
        if cells.holds_numbers:
            return self._settings.non_answers
        strays = cells.as_numbers.texts.filter(cells.as_numbers.stray)[:MAX_GROUPS].to_pylist()
        return [
            *self._settings.non_answers,
            *(t for t in strays if not self._settings.is_answer(t)),
        ]

    def _amounts(self, cells: Cells, non_answers: list[str]) -> np.ndarray:
        return (cells.also_missing(non_answers) if non_answers else cells).numbers(
            "Its bins need numbers. If it means no value, list it in ingest.missing"
        )

    def _name_of(self, text: str, cells: Cells) -> str:
        settings, key = self._settings, match_key(text)
        if key in cells.conventions.missing and key not in self._merged:
            return ""
        if settings.bins and settings.is_answer(text):
            return ""
        return group_of(text, self._merged, settings.split_at, settings.several, settings.is_answer)

    def finish(self, account: Account) -> None:
        key = f"columns.protected.{self._column}"
        self.report(self._column, account)
        self._codes.finish(f"{key}.non_answers")
        self._cuts.finish()
        self._check_reference(key, account)
        groups = list(filter(self._settings.is_answer, self.names))
        if len(groups) > _MAX_UNBINNED_NUMBERS and all(map(_is_number, groups)):
            account.warn(
                f"Each of the {len(groups)} numbers in {self._column!r} is a group of its own. "
                f"Unless they are codes, set {key}.bins, such as [25, 46, 62]."
            )
        meant = set(map(match_key, [*self._settings.answers, self._settings.reference or ""]))
        if doubted := [g for g in likely_non_answers(groups) if match_key(g) not in meant]:
            account.warn(
                f"In {self._column!r}, {listing(doubted)} is judged as a group. If it means no "
                f"answer, list it in {key}.non_answers; if not, in {key}.answers."
            )
        if not self._settings.split_at and (mark := likely_separator(groups)):
            account.warn(
                f"Some cells of {self._column!r} seem to hold several answers, and each wording is "
                f'a group of its own. To make them one group, set {key}.split_at: "{mark}".'
            )

    def _check_reference(self, key: str, account: Account) -> None:
        """Reject a reference that matches no group, or only warn if a small month may lack it."""
        reference = self._settings.reference
        if not reference or not self.names or match_key(reference) in map(match_key, self.names):
            return
        is_slip = not any(map(str.isdigit, reference)) and nearest(
            reference, self.names, likeness=0.85
        )
        if is_slip or account.rows_audited >= _ROWS_THAT_HOLD_A_REFERENCE:
            raise InputError(
                f"{key}.reference is {reference!r}, but the groups are "
                f"{listing(self.names)}.{suggestion(reference, self.names)}"
            )
        account.warn(f"No row of {self._column!r} is in the reference group {reference!r}.")


def likely_non_answers(groups: list[str]) -> list[str]:
    """The groups that may be non-answers, such as NA or 99, which only the user can confirm."""
    numbers = {group: float(group) for group in groups if _is_number(group)}
    usual = max((number for number in numbers.values() if number not in CODES), default=0)
    codes = [g for g, n in numbers.items() if n in CODES and (n > max(3 * usual, 9) or n < -1)]
    return [*(group for group in groups if match_key(group) == "na"), *codes]


def likely_separator(groups: list[str]) -> str:
    """The character that seems to join several answers in one value, or "" if there is none."""
    keys = set(map(match_key, groups))
    for mark in _SEPARATORS:
        if any(mark in g and keys.issuperset(map(match_key, g.split(mark))) for g in groups):
            return mark
    return ""


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text))


def binned(numbers: np.ndarray, edges: Iterable[float]) -> np.ndarray:
    codes = np.zeros(len(numbers), np.int16)
    for edge in edges:
        codes += numbers >= edge
    if numbers.dtype.kind == "f":
        codes[np.isnan(numbers)] = MISSING
    return codes.astype(np.int32)
