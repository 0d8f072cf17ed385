"""The user's own expectations, run on the columns of their file."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reaudit.base.matching import match_key, name_key
from reaudit.reading.account import Account
from reaudit.reading.features import FeatureReader, declared_types
from reaudit.reading.filtering import RowFilter
from reaudit.reading.source import Source, naming
from reaudit.reading.survey import survey
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Check, Ingest
from reaudit.validation.bounded import BoundedRows
from reaudit.validation.engine import Expectation, expectation_key, run_suite
from reaudit.validation.results import CheckResult

_COLUMN_ARGUMENTS = ("column", "column_A", "column_B", "column_list")
_TEXT_ARGUMENTS = ("regex", "regex_list", "strftime_format", "column_set", "row_condition")
_HEADER_CHECKS = ("tablecolumn", "toexist")
_TEXT_CHECKS = ("regex", "length", "strftime", "json", "dateutil")


def run_own_checks(
    checks: list[Check], path: Path, rows: int, columns: Columns, settings: Ingest
) -> list[CheckResult]:
    """They see the `rows` rows that the filter keeps, before any binning or recoding."""
    with naming(path):
        source = Source(path, settings, [name for _, name in columns.roles], Account())
        checks = [_spelt_as_in_file(check, source) for check in checks]
        frame, texts = _read(source, checks, rows)
    results = []
    for check in checks:
        if _is_about(check, _HEADER_CHECKS):
            header = pd.DataFrame(columns=source.header.names)
            results += run_suite([_expectation(check, header)], header, 0)
        else:
            seen = texts if _is_about(check, _TEXT_CHECKS) else frame
            results += run_suite([_expectation(check, seen)], seen, rows)
    return results


def _is_about(check: Check, topics: tuple[str, ...]) -> bool:
    return any(topic in expectation_key(check.expectation) for topic in topics)


def _named_columns(check: Check) -> list[str]:
    given = [check.arguments.get(key, []) for key in _COLUMN_ARGUMENTS]
    return [str(name) for names in given for name in np.atleast_1d(names)]


def _spelt_as_in_file(check: Check, source: Source) -> Check:
    def spelt(name: Any) -> Any:
        if isinstance(name, list):
            return list(map(spelt, name))
        if _is_about(check, _HEADER_CHECKS):
            return source.header.find(str(name)) or name
        return source.header.require(str(name), "validation.checks")

    named = {k: spelt(v) for k, v in check.arguments.items() if k in _COLUMN_ARGUMENTS}
    return check.model_copy(update={"arguments": check.arguments | named})


def _read(source: Source, checks: list[Check], rows: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns that the checks use, by their types and as text."""
    names = source.header.names
    used = {name for check in checks for name in _named_columns(check)}
    conditions = " ".join(str(check.arguments.get("row_condition", "")) for check in checks)
    names = [name for name in names if name in used or name in conditions] or names[:1]
    kept, declared = RowFilter(source), declared_types(source.settings)
    unknown = [name for name in names if name_key(name) not in declared]
    found = {name: seen.type for name, seen in survey(unknown, kept.batches(unknown)).items()}
    readers = {
        n: FeatureReader(found.get(n) or declared.get(name_key(n), "category")) for n in names
    }
    bound = BoundedRows(rows, 2 * len(names) + 3)
    typed, texts = [], []
    for batch in kept.batches(names):
        if len(batch := batch.where(bound.choose(len(batch)))):
            index = batch.rows
            text = {name: batch[name].texts().to_pandas().set_axis(index) for name in names}
            values = {
                name: text[name] if reader.kind == "category" else reader.read(batch[name])
                for name, reader in readers.items()
            }
            texts.append(pd.DataFrame(text, index))
            typed.append(pd.DataFrame(values, index))
    frame = pd.concat(typed)
    for name in (name for name in names if readers[name].kind == "date"):
        frame[name] = pd.to_datetime(frame[name], unit="D")
    return frame, pd.concat(texts)


def _expectation(check: Check, frame: pd.DataFrame) -> Expectation:
    names = _named_columns(check)
    first = frame.get(names[0]) if names else None
    arguments = {key: _typed(key, value, first) for key, value in check.arguments.items()}
    column = ", ".join(names)
    return Expectation(
        check.expectation,
        column,
        check.expectation,
        arguments,
        fault=f"Your check {check.expectation} fails{f' on {column!r}' if column else ''}.",
        action=check.action,
        remedy="Mend the file, or give that check in validation.checks `action: warn`.",
    )


def _typed(key: str, value: Any, column: pd.Series | None) -> Any:
    """Params reach here as text. A value that is compared with cells takes their type."""
    if key in (*_COLUMN_ARGUMENTS, *_TEXT_ARGUMENTS):
        return value
    if isinstance(value, list):
        return [_typed(key, item, column) for item in value]
    if isinstance(value, dict):
        return {inner: _typed(inner, item, column) for inner, item in value.items()}
    if not isinstance(value, str):
        return value
    if key.startswith("value_") and column is not None and pd.api.types.is_string_dtype(column):
        return value
    if "value" in key and column is not None and pd.api.types.is_datetime64_dtype(column):
        date = pd.to_datetime(value, format="ISO8601", errors="coerce")
        if "-" in value and not pd.isna(date):
            return date.to_pydatetime()
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    try:
        return float(value) if "." in match_key(value) else int(match_key(value))
    except ValueError:
        return value
