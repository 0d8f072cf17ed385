"""The user's file as pandas would hold it, which is what their own checks are written for."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base.matching import name_key
from reaudit.reading.cells import Cells
from reaudit.reading.features import declared_types
from reaudit.reading.filtering import RowFilter
from reaudit.reading.source import Source
from reaudit.reading.survey import survey

_EXACT_AS_FLOAT = 2**53
_MS_PER_DAY = 86_400_000

Form = Literal["values", "instants", "stored", "text"]
"""`values` gives times by the clock in which they were written, and `instants` in UTC.
`stored` keeps a Parquet file's own types, and a text file's dates as text."""


@dataclass(frozen=True)
class View:
    name: str
    form: Form


class OwnTable:
    """The rows that the filter keeps, before any binning or recoding."""

    def __init__(self, source: Source, names: Collection[str]) -> None:
        self._kept, self._has_types = RowFilter(source), source.has_types
        declared = declared_types(source.settings)
        unknown = [name for name in names if name_key(name) not in declared]
        found = survey(unknown, self._kept.batches(unknown))
        # To pandas, $5 and 5% are text.
        kinds = {name: "category" if seen.is_adorned else seen.type for name, seen in found.items()}
        self._kinds = {n: kinds[n] if n in kinds else declared[name_key(n)] for n in names}

    def parts(self, views: Collection[View]) -> Iterator[dict[View, pd.Series]]:
        return map(_as_pandas_types, self._parts(views))

    def whole(self, views: Collection[View]) -> dict[View, pd.Series]:
        parts = list(self._parts(views)) if views else []
        joined = {v: pd.concat([part.pop(v) for part in parts], ignore_index=True) for v in views}
        return _as_pandas_types(joined)

    def _parts(self, views: Collection[View]) -> Iterator[dict[View, pd.Series]]:
        for batch in self._kept.batches({view.name for view in views}):
            yield {view: self._read(batch[view.name], view.form) for view in views}

    def _read(self, cells: Cells, form: Form) -> pd.Series:
        kind = self._kinds[cells.name]
        if cells.is_opaque or (form == "stored" and self._has_types):
            return cells.values.cast(cells.kind).to_pandas()
        if kind == "number" and form != "text":
            return _numbers(cells)
        if kind == "date" and form in ("values", "instants"):
            return _times(cells, in_utc=form == "instants")
        texts = _texts(cells)
        return texts if form == "text" else _as_booleans(texts)


def _texts(cells: Cells) -> pd.Series:
    """The cells as text, keeping the spaces that a check may be looking for."""
    texts, codes = cells.coded
    return pc.if_else(cells.texts().is_valid(), texts.take(codes), None).to_pandas()


def _as_booleans(texts: pd.Series) -> pd.Series:
    words = texts.str.lower()
    if words.notna().any() and words.dropna().isin(["true", "false"]).all():
        return (words == "true").astype("boolean").where(words.notna())
    return texts


def _numbers(cells: Cells) -> pd.Series:
    """The cells as numbers. Integers are kept, since 18-digit ids would collide as floats."""
    if pa.types.is_boolean(cells.kind):
        return _as_booleans(_texts(cells))
    numbers = cells.numbers("List it in ingest.missing, or make it a category in ingest.types")
    if pa.types.is_floating(cells.kind):
        return pd.Series(numbers)
    written = cells.values.cast(cells.kind) if cells.holds_numbers else cells.texts()
    written = pc.if_else(np.isnan(numbers), None, written)
    try:
        return written.cast(pa.int64()).to_pandas(types_mapper=lambda _: pd.Int64Dtype())
    except pa.ArrowInvalid:
        are_digits = pc.all(pc.utf8_is_digit(written.cast(pa.string()))).as_py()
    if are_digits:
        return pd.Series([n and int(n) for n in written.to_pylist()], dtype=object)
    return pd.Series(numbers, dtype=float)


def _times(cells: Cells, *, in_utc: bool) -> pd.Series:
    if cells.holds_dates:
        stamps = cells.values.cast(cells.kind).to_pandas(date_as_object=False)
        return stamps if in_utc else stamps.dt.tz_localize(None)
    days = cells.days("Set ingest.date_format, or list it in ingest.missing")
    by_clock = pd.Series(pd.to_datetime(np.rint(days * _MS_PER_DAY), unit="ms")).dt.as_unit("us")
    texts = cells.texts().to_pandas().where(by_clock.notna())
    if cells.conventions.date_format:
        return by_clock
    exact = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    if in_utc:
        return exact.fillna(by_clock.dt.tz_localize("UTC"))
    # Days are read to the millisecond.
    return by_clock + pd.to_timedelta(exact.dt.microsecond.fillna(0) % 1000, unit="us")


def _as_pandas_types(columns: dict[View, pd.Series]) -> dict[View, pd.Series]:
    def plain(values: pd.Series) -> pd.Series:
        if not isinstance(values.dtype, pd.Int64Dtype | pd.BooleanDtype | pd.Float64Dtype):
            return values
        if not values.hasnans:
            return values.astype(values.dtype.numpy_dtype)
        if isinstance(values.dtype, pd.BooleanDtype):
            return values.astype(object).where(values.notna(), None)
        return values if (values.abs() > _EXACT_AS_FLOAT).any() else values.astype(float)

    return {view: plain(values) for view, values in columns.items()}
