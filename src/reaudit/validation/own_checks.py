"""The user's own expectations, judged on every row of their file or not at all."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from reaudit.base.matching import counted
from reaudit.reading.account import Account
from reaudit.reading.layout import Header
from reaudit.reading.source import Source, naming
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Check, Ingest
from reaudit.validation.engine import (
    Expectation,
    Finding,
    evaluate,
    expectation_key,
    is_row_by_row,
)
from reaudit.validation.own_arguments import (
    COLUMN_ARGUMENTS,
    condition_columns,
    named_columns,
    names_a_zone,
    typed_arguments,
)
from reaudit.validation.own_table import Form, OwnTable, View
from reaudit.validation.results import CheckResult

MAX_WHOLE_CELLS = 20_000_000
"""The most cells to load at once. Great Expectations holds several copies in memory."""


def run_own_checks(
    checks: list[Check], path: Path, rows: int, columns: Columns, settings: Ingest
) -> list[CheckResult]:
    """Run the user's checks on the file. `rows` is the number of rows that the filter keeps."""
    with naming(path):
        source = Source(path, settings, [name for _, name in columns.roles], Account())
        own = [_OwnCheck(check, source.header) for check in checks]
        views = {view for check in own for view in check.views.values()}
        table = OwnTable(source, {view.name for view in views})
        shared = table.whole(views) if rows * len(views) <= MAX_WHOLE_CELLS else None
        return [check.judge(table, rows, shared) for check in own]


class _OwnCheck:
    def __init__(self, check: Check, header: Header) -> None:
        self._check, self._header = check, header
        self._is_of_header = self._is_about("tablecolumn", "toexist")
        self._arguments = {
            key: self._spelt_as_in_file(value) if key in COLUMN_ARGUMENTS else value
            for key, value in check.arguments.items()
        }
        self._subjects = named_columns(self._arguments)
        self.views: dict[str, View] = {}
        """The columns that the check reads, keyed by the names given to Great Expectations."""
        if self._is_of_header:
            return
        form, conditions = self._form(), condition_columns(self._arguments, header)
        self.views = {n: View(n, form if form == "instants" else "values") for n in conditions}
        if form in ("text", "stored") and (name := self._arguments.get("column")) in conditions:
            # The condition compares its values, while the check reads it otherwise.
            self._arguments["column"] = alias = f"{name} as {form}"
            self.views[alias] = View(name, form)
        else:
            self.views |= {name: View(name, form) for name in self._subjects}

    def judge(
        self, table: OwnTable, rows: int, shared: Mapping[View, pd.Series] | None
    ) -> CheckResult:
        views = set(self.views.values())
        if self._is_of_header:
            found = self._evaluate(pd.DataFrame(columns=self._header.names))
        elif rows * len(views) <= MAX_WHOLE_CELLS:
            found = self._evaluate(self._frame(shared or table.whole(views), rows))
        elif is_row_by_row(self._check.expectation):
            parts = [self._evaluate(self._frame(part)) for part in table.parts(views)]
            found = Finding.of_parts(parts, float(self._arguments.get("mostly", 1)))
        else:
            note = (
                f"Your check {self._check.expectation}{self._where} was not judged. It needs all "
                f"{counted(rows * len(views), 'cell')} at once, and the limit is "
                f"{MAX_WHOLE_CELLS:,}."
            )
            return CheckResult(self._check.expectation, self._column, "not_judged", note)
        return self._expectation({}).result(found)

    @property
    def _column(self) -> str:
        return ", ".join(self._subjects)

    @property
    def _where(self) -> str:
        return f" on {self._column!r}" if self._column else ""

    def _is_about(self, *topics: str) -> bool:
        return any(topic in expectation_key(self._check.expectation) for topic in topics)

    def _spelt_as_in_file(self, name: Any) -> Any:
        if isinstance(name, list):
            return list(map(self._spelt_as_in_file, name))
        if self._is_of_header:
            return self._header.find(str(name)) or name
        return self._header.require(str(name), "validation.checks")

    def _form(self) -> Form:
        if self._is_about("regex", "length", "strftime", "json", "dateutil"):
            return "text"
        if self._is_about("type"):
            wanted = str([self._arguments.get(key) for key in ("type_", "type_list")]).lower()
            return "values" if "datetime" in wanted or "timestamp" in wanted else "stored"
        compares_rows = len(self._subjects) > 1 or self._is_about("creasing", "unique")
        return "instants" if compares_rows or names_a_zone(self._arguments) else "values"

    def _frame(self, read: Mapping[View, pd.Series], rows: int = 0) -> pd.DataFrame:
        columns = {name: read[view] for name, view in self.views.items()}
        return pd.DataFrame(columns, None if columns else range(rows), copy=False)

    def _evaluate(self, frame: pd.DataFrame) -> Finding:
        arguments = typed_arguments(self._arguments, dict(frame.items()))
        return evaluate([self._expectation(arguments)], frame)[0]

    def _expectation(self, arguments: dict[str, Any]) -> Expectation:
        name = self._check.expectation
        is_mild = str(self._arguments.get("severity")).lower() in ("warning", "info")
        return Expectation(
            name,
            self._column,
            name,
            arguments,
            fault=f"Your check {name} fails{self._where}.",
            action="warn" if is_mild else self._check.action,
            remedy="Mend the file, or give that check in validation.checks `action: warn`.",
        )
