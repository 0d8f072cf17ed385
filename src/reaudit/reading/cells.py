"""One column of a batch, read as texts, numbers or dates.

Work is done on a column's distinct values, and then spread to its rows by position.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base.errors import InputError
from reaudit.base.matching import match_key
from reaudit.reading import notation
from reaudit.reading.floats import after_four_bytes, widened
from reaudit.reading.limits import LARGEST_NUMBER

_SMALL_CODES = 256
_EXACT_WHOLE_NUMBERS = {pa.float32(): 2.0**24, pa.float64(): 2.0**53}


@dataclass(frozen=True)
class Conventions:
    missing: frozenset[str]
    """The match keys of values that mean "no value"."""
    decimal: str | None = None
    date_format: str | None = None
    doubts_points: bool = False
    """Whether a point may separate thousands, as it often does in files with semicolons."""
    genuine: frozenset[float] = frozenset()
    """Numbers that look like codes for "no value", and are not."""


@dataclass(frozen=True)
class Cells:
    name: str
    values: pa.Array
    rows: np.ndarray
    conventions: Conventions
    people: np.ndarray | None = None
    """How many people each row stands for, in a table of counts."""

    @cached_property
    def kind(self) -> pa.DataType:
        kind = self.values.type
        return kind.value_type if pa.types.is_dictionary(kind) else kind

    @cached_property
    def is_opaque(self) -> bool:
        """Whether the column holds lists, records or bytes that are not text."""
        if pa.types.is_binary(self.kind) or pa.types.is_large_binary(self.kind):
            try:
                self.values.cast(pa.string())
            except pa.ArrowInvalid:
                return True
        return pa.types.is_nested(self.kind)

    @property
    def holds_numbers(self) -> bool:
        return pa.types.is_integer(self.kind) or pa.types.is_floating(self.kind)

    @property
    def holds_dates(self) -> bool:
        return pa.types.is_date(self.kind) or pa.types.is_timestamp(self.kind)

    @cached_property
    def coded(self) -> tuple[pa.Array, np.ndarray]:
        """Texts, and each row's position among them. Texts may repeat, or occur in no row."""
        values = self.values
        if self.is_opaque:
            self.refuse(0, "lists, records and bytes cannot be audited. List it in columns.ignore")
        if pa.types.is_integer(values.type) and not values.null_count and len(values):
            codes = values.to_numpy()
            if codes.min() >= 0 and (top := int(codes.max())) < _SMALL_CODES:
                return pa.array(map(str, range(top + 1)), pa.string()), codes
        if not pa.types.is_dictionary(values.type):
            values = pc.dictionary_encode(values)
        texts, indices = _as_texts(values.dictionary), values.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(len(texts))
            texts = pa.concat_arrays([texts, pa.array([""])])
        return texts, indices.to_numpy()

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows hold each of the coded texts."""
        texts, codes = self.coded
        counts = np.bincount(codes.astype(np.intp, copy=False), self.people, len(texts))
        return counts.astype(np.int64, copy=False)

    def also_missing(self, markers: list[str]) -> Self:
        missing = self.conventions.missing | set(map(match_key, markers))
        return replace(self, conventions=replace(self.conventions, missing=missing))

    def as_stored(self, numbers: Iterable[float]) -> Iterable[float]:
        """The values that these numbers would have after storage in this column's type."""
        return after_four_bytes(numbers) if self.kind == pa.float32() else numbers

    def count(self, among: np.ndarray) -> int:
        """How many people these rows stand for."""
        return int(np.count_nonzero(among) if self.people is None else self.people[among].sum())

    def where(self, kept: np.ndarray) -> Self:
        people = None if self.people is None else self.people[kept]
        return replace(self, values=self.values.filter(kept), rows=self.rows[kept], people=people)

    def spread(self, per_text: np.ndarray) -> np.ndarray:
        return per_text.take(self.coded[1])

    def is_among(self, keys: set[str]) -> np.ndarray:
        """Whether each row's match key is one of `keys`. Any missing value matches a blank."""
        if "" in keys:
            keys = keys | self.conventions.missing
        if self.kind == pa.float32():
            numbers = after_four_bytes(notation.numeric_markers(frozenset(keys)))
            keys = keys | {match_key(repr(number)) for number in numbers}
        return self.spread(np.array([match_key(t) in keys for t in self.coded[0].to_pylist()]))

    def numbers(self, remedy: str) -> np.ndarray:
        """The column as numbers, NaN where missing. 4-byte floats become their shortest decimal."""
        if self.holds_numbers:
            numbers = self._stored_numbers()
        elif pa.types.is_boolean(self.kind):
            numbers = self.values.cast(pa.float64()).to_numpy(zero_copy_only=False)
        else:
            self.refuse_unclear_notation()
            if (bands := self.as_numbers.bands).any():
                self.refuse(
                    int(self.spread(bands).argmax()),
                    "that is a band, which can be neither cut nor read as one number. Let the "
                    "column be read as categories: without bins, and without a type of number",
                )
            self._refuse_stray(self.as_numbers, f"that is not a plain number, like -3.5. {remedy}")
            numbers = self.spread(self.as_numbers.values)
        if numbers.dtype.kind == "f":
            too_large = np.abs(numbers) > np.float64(LARGEST_NUMBER)
            if too_large.any():
                cause = "that is too large. If it means no value, list it in ingest.missing"
                self.refuse(int(too_large.argmax()), cause)
        return numbers

    def whole_numbers(self, remedy: str) -> np.ndarray:
        """The column as numbers, taking a mark before three digits as a thousands separator."""
        if self.holds_numbers or self.conventions.decimal:
            return self.numbers(remedy)
        pointed = self.as_numbers.match(r"^[1-9]\d{0,2}(\.\d{3})+$").any()
        decimal = "," if pointed and self.conventions.doubts_points else "."
        return replace(self, conventions=replace(self.conventions, decimal=decimal)).numbers(remedy)

    def days(self, remedy: str) -> np.ndarray:
        """Days since 1970, by the clock in which the date was written. NaN where missing."""
        if self.holds_dates:
            return notation.stored_days(self.values.cast(self.kind))
        self._refuse_stray(self.as_dates, f"that is not a date as expected. {remedy}")
        return self.spread(self.as_dates.values)

    def texts(self) -> pa.Array:
        """The column as trimmed text, null where missing."""
        texts, codes = self.coded
        texts = pc.utf8_trim_whitespace(texts)
        missing = notation.among(pc.utf8_lower(texts), self.conventions.missing)
        return pc.if_else(missing, None, texts).take(codes)

    def identifiers(self) -> pa.Array:
        """The column as text ids, null where blank. A spreadsheet's 12.0 becomes "12"."""
        if pa.types.is_integer(self.values.type):
            return self.values.cast(pa.string())
        if limit := _EXACT_WHOLE_NUMBERS.get(self.kind):
            is_rounded = np.abs(self.values.cast(self.kind).to_numpy(zero_copy_only=False)) >= limit
            if is_rounded.any():
                self.refuse(
                    int(is_rounded.argmax()),
                    f"a float of {self.kind.byte_width} bytes cannot hold an id of that length, so "
                    "different people may share it. Export the original ids as text or integers",
                )
        texts, codes = self.coded
        texts = pc.replace_substring_regex(pc.utf8_trim_whitespace(texts), r"^(\d+)\.0+$", r"\1")
        return pc.if_else(pc.equal(texts, ""), None, texts).take(codes)

    @cached_property
    def as_numbers(self) -> notation.Parsed:
        decimal = None if pa.types.is_decimal(self.kind) else self.conventions.decimal
        return notation.parse_numbers(self._present_texts, decimal, self.conventions.missing)

    @cached_property
    def as_dates(self) -> notation.Parsed:
        written = self.conventions.date_format
        return notation.parse_dates(self._present_texts, written, self.conventions.missing)

    def refuse_unclear_notation(self) -> None:
        if self.conventions.decimal is not None:
            return
        parsed = self.as_numbers
        unclear = notation.needs_decimal_mark(parsed, doubts_points=self.conventions.doubts_points)
        if unclear.any():
            self.refuse(
                int(self.spread(unclear).argmax()),
                'say how numbers are written: ingest.decimal: "," reads 1.234,5 and '
                'ingest.decimal: "." reads 1,234.5. If these are codes, '
                "use ingest.types or columns.ignore",
            )

    def refuse(self, position: int, cause: str) -> NoReturn:
        value = self.values[position].as_py()
        shown = "nothing" if value in (None, "") else repr(str(value).strip()[:60])
        raise InputError(f"row {self.rows[position]:,} of {self.name!r} holds {shown}: {cause}.")

    @cached_property
    def _present_texts(self) -> pa.Array:
        """The coded texts, with those that no row holds (after filtering) blanked."""
        return pc.if_else(self.counts > 0, self.coded[0], "")

    def _refuse_stray(self, parsed: notation.Parsed, cause: str) -> None:
        if parsed.stray.any():
            self.refuse(int(self.spread(parsed.stray).argmax()), cause)

    def _stored_numbers(self) -> np.ndarray:
        numbers = widened(self.values.cast(self.kind)).to_numpy(zero_copy_only=False)
        for marker in self.as_stored(notation.numeric_markers(self.conventions.missing)):
            numbers = np.where(numbers == marker, np.nan, numbers)
        return numbers


def _as_texts(values: pa.Array) -> pa.Array:
    if pa.types.is_floating(values.type):
        values = widened(pc.if_else(pc.is_nan(values), None, values))
        whole = pc.and_(pc.equal(values, pc.floor(values)), pc.less(pc.abs(values), 2.0**63))
        digits = values.cast(pa.int64(), safe=False).cast(pa.string())
        values = pc.if_else(whole, digits, values.cast(pa.string()))
    return values.cast(pa.string()).fill_null("")
