"""What the report says about the data."""

from dataclasses import dataclass

import pandas as pd
from pydantic import BaseModel

from reaudit.base import rows as schema
from reaudit.reading.account import Account
from reaudit.settings.columns import Columns
from reaudit.validation.profile import ColumnTally
from reaudit.validation.results import CheckResult


class BlankCells(BaseModel):
    column: str
    role: str
    rows: int


class DataSummary(Account):
    gaps: list[BlankCells]
    """Columns that lack a value in some audited rows."""
    rows_checked: int
    """How many rows the search for leaks drew on. Fewer than were audited means a sample."""
    compared_with: str
    """The earlier snapshot that it was compared with, or "" if there was none."""


@dataclass(frozen=True)
class Validated:
    summary: DataSummary
    checks: pd.DataFrame


def summarise_data(
    account: Account,
    results: list[CheckResult],
    tally: ColumnTally,
    columns: Columns,
    rows_checked: int,
    compared_with: str,
) -> DataSummary:
    gaps = [
        BlankCells(column=outcome.name, role=role, rows=tally.blank[role])
        for role, outcome in columns.outcomes.items()
    ]
    for name, column in tally.compared_columns().items():
        role = "protected" if column.startswith(schema.GROUP) else column.partition(":")[0]
        gaps.append(BlankCells(column=name, role=role, rows=tally.blank[column]))
    warned = [result for result in results if result.status in ("warning", "not_judged")]
    gone_blank = {result.column for result in warned if result.check == "gone_blank"}
    notes = [r.note for r in warned if not (r.check == "blank_column" and r.column in gone_blank)]
    return DataSummary(
        **account.model_dump(exclude={"warnings"}),
        warnings=list(dict.fromkeys([*account.warnings, *notes])),
        gaps=[gap for gap in gaps if gap.rows],
        rows_checked=rows_checked,
        compared_with=compared_with,
    )
