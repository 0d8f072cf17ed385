"""CSV that a spreadsheet opens as text, and that reads back unchanged."""

import io
import re

import numpy as np
import pandas as pd

# An apostrophe is itself guarded, so that reading back can always strip one.
_NEEDS_GUARD = re.compile(r"(?![-+]?\d+(\.\d+)?\Z)(\s*[=+\-@]|['\t\r])")


def to_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.replace([np.inf, -np.inf], np.nan).rename(columns=_guarded)
    for name, column in safe.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[name] = column.astype(object).map(_guarded)
    return safe.to_csv(index=False, lineterminator="\n", float_format="%.12g")


def from_csv(text: str, *, numbers: list[str]) -> pd.DataFrame:
    """Read what `to_csv` wrote. Columns not among `numbers` are text, in which NA is a word."""
    table = pd.read_csv(io.StringIO(text), dtype="str", keep_default_na=False)
    for name, column in table.items():
        is_number = name in numbers
        table[name] = pd.to_numeric(column) if is_number else column.str.removeprefix("'")
    return table


def _guarded(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _NEEDS_GUARD.match(value) else value
