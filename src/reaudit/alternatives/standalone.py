"""The inputs.json file and code snippet that run exported trees with only LightGBM and pandas.

The snippet repeats the rules of `base/matching.py` and `reading/notation.py` for reading one cell.
It refuses what reaudit can read only by looking at the whole column, such as currency signs.
tests/alternatives/test_standalone.py holds the two to the same results.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.base.matching import match_key, name_key
from reaudit.learning.encoding import Encoder
from reaudit.reading.features import declared_types
from reaudit.reading.notation import USUAL_MARKERS, numeric_markers, parse_numbers
from reaudit.settings.ingest import Ingest

TREES, INPUTS = "model.txt", "inputs.json"
SNIPPET = r'''import json
import re
import unicodedata
from decimal import Context
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd

INVISIBLE = r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\u200b\ufeff]"
NUMERIC_CODE = r"[+-]?((0|[1-9]\d{0,39})(\.\d{0,40})?|\.\d{1,40})(e[+-]\d{1,2})?"
NUMBER = r"(?a)[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?"
YEAR_FIRST = r"(?a)\d{4}[-/.]\d{1,2}[-/.]\d{1,2}($|[T ]\d)"
ZONE = r"(?a)(\d:\d\d(:\d\d)?(\.\d+)?) ?(z|utc|[+-]\d\d:?(\d\d)?)$"


def decide(folder, table):
    """Score each row of a DataFrame as `reaudit predict` does, or raise ValueError.

    Read a CSV file with pd.read_csv(path, dtype=str, keep_default_na=False).
    """
    inputs = json.loads(Path(folder, "inputs.json").read_bytes())
    if inputs.get("version") != 2:
        raise ValueError(f"Use the function in the README.md of {folder}.")
    readers = {"category": read_categories, "number": read_numbers, "date": read_dates}
    columns = []
    for feature in inputs["features"]:
        values = readers[feature["kind"]](find(table, feature["name"]), feature).astype(float)
        columns.append(values if feature["fill"] is None else values.fillna(feature["fill"]))
    trees = lightgbm.Booster(model_file=Path(folder, "model.txt"))
    score = trees.predict(np.column_stack(columns)).round(10) if len(table) else np.empty(0)
    return pd.DataFrame({"score": score, "decision": score >= inputs["threshold"]}, table.index)


def find(table, name):
    found = [n for n in table if tidy(str(n)) == name]
    found = found or [n for n in table if fold(str(n)) == fold(name)]
    if len(found) != 1:
        raise ValueError(f"The table needs one column named {name!r}, and has {len(found)}.")
    cells = table[found[0]].reset_index(drop=True)
    return pd.Series(np.asarray(cells), name=name) if cells.dtype == "category" else cells


def read_categories(cells, feature):
    def code(text):
        key = fold(tidy(text))
        if re.fullmatch(NUMERIC_CODE, key):
            exact = Context(prec=80)
            number = exact.create_decimal(key).normalize(exact)
            return feature["codes"].get(format(number, "f") if number else "0")
        return feature["codes"].get(key.removesuffix(".") or key)

    if feature["text_only"]:
        refuse(cells, [not isinstance(cell, str) for cell in cells], "text")
    if cells.dtype.kind == "f":
        refuse(cells, cells.abs() > 1e15, "text")
    return each(as_text(cells), code)


def read_numbers(cells, feature):
    def number(text):
        if mark := feature["decimal"]:
            between = "[. ']" if mark == "," else "[, ']"
            if re.fullmatch(rf"(?a)[+-]?[1-9]\d{{0,2}}({between}\d{{3}})+([{mark}]\d*)?", text):
                text = re.sub(between, "", text)
            text = text.replace(".", "!").replace(",", ".") if mark == "," else text
        return float(text) if re.fullmatch(NUMBER, text) else None

    markers = np.array(feature["missing_numbers"], float)
    if cells.dtype.kind == "b":
        return cells.astype("Float64").astype(float)
    if cells.dtype.kind in "iuf":
        values = each(as_text(cells), lambda text: float(text or "nan")).astype(float)
        if cells.dtype.kind == "f" and cells.dtype.itemsize <= 4:
            markers = markers.astype("float32").astype(str).astype(float)
    else:
        text = each(as_text(cells), plain)
        is_missing = text.isin(feature["missing"])
        values = each(text, number).astype(float).mask(is_missing)
        refuse(cells, values.isna() & ~is_missing, "a number without a unit")
    values = values.mask(values.isin(markers))
    refuse(cells, values.abs() > 1e30, "a number below 1e30")
    return values


def read_dates(cells, feature):
    """Days since 1970 by the clock in which each date is written, to the millisecond."""

    def days(stamps):
        stamps = stamps.dt.tz_localize(None)
        stamps = stamps.dt.floor("ms").where(stamps.dt.year >= 1970, stamps.dt.ceil("ms"))
        elapsed = stamps.to_numpy("datetime64[ms]") - np.datetime64(0, "ms")
        return pd.Series(elapsed / np.timedelta64(1, "D"))

    if cells.dtype.kind == "M":
        return days(pd.Series(pd.DatetimeIndex(cells)))
    # Python writes a date object as year-month-day, which a year-day-month format would misread.
    text = each(as_text(cells, dates="%Y-%d" not in feature["format"]), plain)
    is_missing = text.isin(feature["missing"])
    local = each(text.mask(is_missing, ""), lambda text: re.sub(ZONE, r"\1", text).upper())
    year_first = each(local, lambda text: text if re.match(YEAR_FIRST, text) else "")
    values = days(pd.to_datetime(year_first, format="ISO8601", errors="coerce"))
    if written := feature["format"]:
        values = days(pd.to_datetime(local, format=written, errors="coerce")).fillna(values)
    refuse(cells, values.isna() & ~is_missing, f"a date like {written or '2026-01-31'}")
    return values


def as_text(cells, dates=False):
    """Each cell as text. Types are refused if their text depends on how the table is stored."""
    known = ["string", "empty", "boolean", "integer", *["date", "datetime"] * dates]
    if cells.dtype.kind != "f" and pd.api.types.infer_dtype(cells.dropna()) not in known:
        is_text = np.array([isinstance(cell, str) for cell in cells])
        refuse(cells, cells.notna() & ~is_text, "text")
    if cells.dtype.kind == "f":
        cells = pd.Series(cells.to_numpy(f"f{cells.dtype.itemsize}", na_value=np.nan))
    return pd.Series([str(cell) for cell in cells.array], dtype=object).mask(cells.isna(), "")


def each(texts, function):
    return texts.map({text: function(text) for text in set(texts)})


def tidy(text):
    return " ".join(unicodedata.normalize("NFC", re.sub(INVISIBLE, "", text)).split())


def fold(text):
    return tidy(unicodedata.normalize("NFKC", text)).casefold()


def plain(text):
    return unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip().lower()


def refuse(cells, is_wrong, expected):
    if len(wrong := cells[pd.Series(is_wrong, dtype="boolean").fillna(False)]):
        raise ValueError(
            f"Row {wrong.index[0] + 1} of {cells.name!r} holds {wrong.iloc[0]!r}, where this "
            f"function needs {expected}. Read CSV files with dtype=str, keep_default_na=False, "
            "correct the cell, or use `reaudit predict`."
        )
'''
_BLANK_TO_PANDAS = frozenset({"na", "n/a", "#n/a", "#na", "<na>", "nan", "null", "none"})


def inputs_of(
    features: Encoder, ingest: Ingest, dates: Collection[str], threshold: float
) -> dict[str, Any]:
    """Build inputs.json, listing the features in the order that the trees expect."""
    listed = []
    for part in features.parts:
        name = schema.source_name(part.column)
        if part.kind == "number":
            fill = None if part.flags_missing else part.median
            notation = _date(name, ingest) if name in dates else _number(name, ingest)
            listed.append({"name": name, "fill": fill, **notation})
        else:
            listed.append({"name": name, "fill": None, **_category(part.categories)})
    return {"version": 2, "threshold": threshold, "features": listed}


def _category(categories: list[str]) -> dict[str, Any]:
    """`text_only` marks a column in which pandas, by default, would read 01 as 1 or NA as blank."""
    codes = {match_key(category): code for code, category in enumerate(categories)}
    is_fragile = any(
        key in _BLANK_TO_PANDAS or (key.isdigit() and key != "0" and (key[0] == "0" or key[15:]))
        for key in codes
    )
    return {"kind": "category", "codes": codes, "text_only": is_fragile}


def _number(name: str, ingest: Ingest) -> dict[str, Any]:
    markers = _markers(name, ingest)
    return {
        "kind": "number",
        "missing": _spellings(markers),
        "missing_numbers": list(map(repr, numeric_markers(markers))),
        "decimal": ingest.decimal,
    }


def _date(name: str, ingest: Ingest) -> dict[str, Any]:
    written = (ingest.date_format or "").removesuffix("%z").strip()
    # reaudit takes a date like 20260131 for a number, unless ingest.types says otherwise.
    if declared_types(ingest).get(name_key(name)) != "date":
        example = pa.array([datetime(2026, 1, 31).strftime(written)])
        if np.isfinite(parse_numbers(example, ingest.decimal, frozenset()).values).all():
            written = ""
    return {"kind": "date", "missing": _spellings(_markers(name, ingest)), "format": written}


def _markers(name: str, ingest: Ingest) -> frozenset[str]:
    own = {name_key(column): markers for column, markers in ingest.missing_in.items()}
    return frozenset(map(match_key, [*ingest.missing, *own.get(name_key(name), [])]))


def _spellings(markers: frozenset[str]) -> list[str]:
    keys = {*markers, *USUAL_MARKERS}
    return sorted({"", *keys, *(f"{key}." for key in keys if key)})
