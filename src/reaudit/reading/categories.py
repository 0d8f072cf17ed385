"""Turns a column into categories, with one spelling for each through a whole file."""

import numpy as np
import pyarrow as pa

from reaudit.base.errors import InputError
from reaudit.base.matching import counted, match_key, tidy
from reaudit.reading.account import Account
from reaudit.reading.cells import Cells

MISSING = -1


class Categories:
    """Assigns category codes. Each value keeps its commonest spelling in its first batch."""

    def __init__(self, limit: int, remedy: str) -> None:
        self.names: list[str] = []
        self._limit, self._remedy = limit, remedy
        self._by_key: dict[str, int] = {}
        self._by_text: dict[str, int] = {}
        self._respelt: set[str] = set()

    def codes(self, cells: Cells) -> np.ndarray:
        """Each row's position in `names`, or -1 where it is missing."""
        lookup = self.lookup(cells)
        if np.array_equal(lookup, np.arange(len(lookup))):
            return cells.coded[1].astype(np.int32, copy=False)
        return cells.spread(lookup)

    def lookup(self, cells: Cells) -> np.ndarray:
        """The code of each distinct text in `cells.coded`, or −1 if it means missing."""
        texts = cells.coded[0].to_pylist()
        if any(text not in self._by_text for text in texts):
            self._learn(cells, texts)
        return np.array([self._by_text.get(text, MISSING) for text in texts], np.int32)

    def read(self, cells: Cells) -> pa.DictionaryArray:
        return as_dictionary(self.codes(cells), self.names)

    def report(self, column: str, account: Account) -> None:
        if self._respelt:
            account.note(
                f"In {column!r}, {counted(len(self._respelt), 'spelling')} differed from another "
                "only in letter case, a final dot or a trailing .0, and counted as the same value."
            )

    def _name_of(self, text: str, cells: Cells) -> str:
        """The category name for a text, or "" if it means missing."""
        return "" if match_key(text) in cells.conventions.missing else tidy(text)

    def _learn(self, cells: Cells, texts: list[str]) -> None:
        counts = cells.counts.tolist()
        unseen = [
            (-rows, text)
            for text, rows in zip(texts, counts, strict=True)
            if text not in self._by_text and (rows or not text)
        ]
        for _, text in sorted(unseen):
            if not (name := self._name_of(text, cells)):
                self._by_text[text] = MISSING
                continue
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


def as_dictionary(codes: np.ndarray, names: list[str]) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(
        with_nulls(codes), pa.array(names, pa.string()), safe=False
    )


def with_nulls(codes: np.ndarray) -> pa.Array:
    """Convert codes to an Arrow array, with negative codes as null."""
    return _masked(codes, codes >= 0)


def as_floats(numbers: np.ndarray) -> pa.Array:
    """Convert numbers to an Arrow float64 array, with NaN as null."""
    return _masked(numbers.astype(np.float64, copy=False), ~np.isnan(numbers))


def _masked(values: np.ndarray, known: np.ndarray) -> pa.Array:
    """Build a nullable Arrow array without copying, which is faster than `pa.array(mask=...)`."""
    validity = None if known.all() else pa.py_buffer(np.packbits(known, bitorder="little"))
    buffers = [validity, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
