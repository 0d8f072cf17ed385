"""Turns a column into categories, with one spelling for each through a whole file."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from reaudit.base.errors import InputError
from reaudit.base.matching import counted, listing, match_key, nearest, suggestion, tidy
from reaudit.reading.account import Account
from reaudit.reading.cells import Cells
from reaudit.reading.limits import MAX_GROUPS
from reaudit.settings.columns import Protected

CATEGORY = pa.dictionary(pa.int32(), pa.string())
_MISSING = -1
_MAX_UNBINNED_NUMBERS = 20
_ROWS_THAT_HOLD_A_REFERENCE = 500


class Categories:
    """Of several spellings, the commonest in the batch where the value first occurs is kept."""

    def __init__(self, limit: int, remedy: str) -> None:
        self.names: list[str] = []
        self._limit, self._remedy = limit, remedy
        self._by_key: dict[str, int] = {}
        self._by_text: dict[str, int] = {}
        self._respelt: set[str] = set()
        self._merged: dict[str, str] = {}

    def codes(self, cells: Cells) -> np.ndarray:
        """Each row's position in `names`, or -1 where it is missing."""
        lookup = self.lookup(cells)
        if np.array_equal(lookup, np.arange(len(lookup))):
            return cells.coded[1].astype(np.int32, copy=False)
        return cells.spread(lookup)

    def lookup(self, cells: Cells) -> np.ndarray:
        """As `codes`, for each of the cells' coded texts."""
        texts = cells.coded[0].to_pylist()
        if any(text not in self._by_text for text in texts):
            self._learn(cells, texts)
        return np.array([self._by_text.get(text, _MISSING) for text in texts], np.int32)

    def read(self, cells: Cells) -> pa.DictionaryArray:
        return as_dictionary(self.codes(cells), self.names)

    def report(self, column: str, account: Account) -> None:
        if self._respelt:
            account.note(
                f"In {column!r}, {counted(len(self._respelt), 'spelling')} differed from another "
                "only in letter case, a final dot or a trailing .0, and counted as the same value."
            )

    def _learn(self, cells: Cells, texts: list[str]) -> None:
        counts = cells.counts.tolist()
        unseen = [
            (-rows, text)
            for text, rows in zip(texts, counts, strict=True)
            if text not in self._by_text and (rows or not text)
        ]
        for _, text in sorted(unseen):
            key = match_key(text)
            if key in cells.conventions.missing and key not in self._merged:
                self._by_text[text] = _MISSING
                continue
            name = tidy(self._merged.get(key, text))
            code = self._by_text[text] = self._by_key.setdefault(match_key(name), len(self.names))
            if code == len(self.names):
                self.names.append(name)
            elif name != self.names[code]:
                self._respelt.add(name)
            if len(self.names) > self._limit:
                raise InputError(
                    f"{cells.name!r} has more than {self._limit:,} different values, which is the "
                    f"limit. {self._remedy}."
                )


class Groups(Categories):
    """A protected column's groups: its values, merged as params say, or its bins."""

    def __init__(self, settings: Protected) -> None:
        super().__init__(MAX_GROUPS, "Cut a number into groups with bins, as in {bins: [25, 46]}")
        self.edges, self._reference = settings.bins, settings.reference
        self.names, self._merged = settings.bin_names, settings.merged
        self._unmerged = Categories(self._limit, self._remedy)

    def ungrouped(self, cells: Cells, groups: pa.Array) -> pa.Array:
        """The values before any binning or merging, which is how an aware model reads them."""
        if self.edges:
            return as_floats(self.amounts(cells))
        return self._unmerged.read(cells) if self._merged else groups

    def codes(self, cells: Cells) -> np.ndarray:
        return binned(self.amounts(cells), self.edges) if self.edges else super().codes(cells)

    def amounts(self, cells: Cells) -> np.ndarray:
        return cells.numbers(
            "Its bins need numbers. If it means no value, list it in ingest.missing"
        )

    def check_bins(self, column: str, account: Account) -> None:
        is_numeric = all(name.replace(".", "", 1).isdigit() for name in self.names)
        if is_numeric and len(self.names) > _MAX_UNBINNED_NUMBERS:
            account.warn(
                f"Each of the {len(self.names)} numbers in {column!r} is a group of its own. "
                f"Unless they are codes, set columns.protected.{column}.bins, such as [25, 46]."
            )

    def check_reference(self, column: str, account: Account) -> None:
        """A small month can lack the reference group. Otherwise its name is wrong."""
        reference = self._reference
        if not reference or not self.names or match_key(reference) in map(match_key, self.names):
            return
        is_slip = not any(map(str.isdigit, reference)) and nearest(
            reference, self.names, likeness=0.85
        )
        if is_slip or account.rows_audited >= _ROWS_THAT_HOLD_A_REFERENCE:
            raise InputError(
                f"columns.protected.{column}.reference is {reference!r}, but the groups are "
                f"{listing(self.names)}.{suggestion(reference, self.names)}"
            )
        account.warn(f"No row of {column!r} is in the reference group {reference!r}.")


def binned(numbers: np.ndarray, edges: Iterable[float]) -> np.ndarray:
    codes = np.zeros(len(numbers), np.int16)
    for edge in edges:
        codes += numbers >= edge
    if numbers.dtype.kind == "f":
        codes[np.isnan(numbers)] = _MISSING
    return codes.astype(np.int32)


def as_dictionary(codes: np.ndarray, names: list[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(
        with_nulls(codes), pa.array(names, pa.string()), safe=False
    )


def with_nulls(codes: np.ndarray) -> pa.Array:
    """Negative codes become null."""
    return _masked(codes, codes >= 0)


def as_floats(numbers: np.ndarray) -> pa.Array:
    """NaN becomes null."""
    return _masked(numbers.astype(np.float64, copy=False), ~np.isnan(numbers))


def _masked(values: np.ndarray, known: np.ndarray) -> pa.Array:
    """Several times faster than `pa.array(mask=...)`, and with no copy of the values."""
    validity = None if known.all() else pa.py_buffer(np.packbits(known, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
