"""A user's check as Great Expectations takes it. Params reach here as text, so a value that is
compared with cells takes their type.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from reaudit.reading.layout import Header

COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_TEXT_ARGUMENTS = ("regex", "regex_list", "strftime_format", "column_set", "name", "operator")
_CELL_ARGUMENTS = ("value_set", "values", "parameter")
_ZONED = re.compile(r"\d:\d\d(\.\d+)? ?(Z|[+-]\d\d(:?\d\d)?)$")

Arguments = dict[str, Any]


def named_columns(arguments: Arguments) -> list[str]:
    given = [arguments.get(key, []) for key in COLUMN_ARGUMENTS]
    return [str(name) for names in given for name in np.atleast_1d(names)]


def condition_columns(arguments: Arguments, header: Header) -> list[str]:
    """The columns that `row_condition` may use. It is not parsed, so there may be extras."""
    texts = list(_texts_in(arguments.get("row_condition")))
    return [name for name in header.names if any(name in text for text in texts)]


def names_a_zone(arguments: Arguments) -> bool:
    return any(map(_ZONED.search, _texts_in(arguments)))


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif value is not None:
        yield str(value)


def typed_arguments(arguments: Arguments, columns: Mapping[Any, Any]) -> Arguments:
    subjects = [columns.get(name) for name in named_columns(arguments)] or [None]

    def typed(key: str, value: Any) -> Any:
        if key == "row_condition":
            return _typed_condition(value, columns)
        if key == "value_pairs_set" and isinstance(value, list):
            return [
                tuple(_typed("values", *cell) for cell in zip(pair, subjects, strict=False))
                if isinstance(pair, list) and len(pair) == len(subjects)
                else pair
                for pair in value
            ]
        return _typed(key, value, subjects[0])

    return {key: typed(key, value) for key, value in arguments.items()}


def _typed_condition(condition: Any, columns: Mapping[Any, Any]) -> Any:
    if not isinstance(condition, dict):
        return condition
    if isinstance(inner := condition.get("conditions"), list):
        return condition | {"conditions": [_typed_condition(part, columns) for part in inner]}
    column = columns.get(next(_texts_in(condition.get("column")), ""))
    # A condition becomes a pandas query, in which dates are written as text.
    is_time = column is not None and pd.api.types.is_datetime64_any_dtype(column)
    return condition if is_time else _typed("", condition, column)


def _typed(key: str, value: Any, column: pd.Series | None) -> Any:
    if key in (*COLUMN_ARGUMENTS, *_TEXT_ARGUMENTS):
        return value
    if isinstance(value, list):
        return [_typed(key, item, column) for item in value]
    if isinstance(value, dict):
        return {inner: _typed(inner, item, column) for inner, item in value.items()}
    if not isinstance(value, str):
        return value
    if column is not None:
        if key in _CELL_ARGUMENTS and isinstance(column.dtype, pd.StringDtype):
            return value
        if "value" in key and pd.api.types.is_datetime64_any_dtype(column):
            time = pd.to_datetime(value, format="ISO8601", errors="coerce")
            if "-" in value and not pd.isna(time):
                return (time if time.tz else time.tz_localize(column.dt.tz)).to_pydatetime()
    words = {"true": True, "false": False, "null": None, "~": None}
    if value.lower() in words:
        return words[value.lower()]
    for number in (int, float):
        with suppress(ValueError):
            return number(value)
    return value
