"""The Great Expectations suite that the columns' roles imply."""

from collections.abc import Iterator

from reaudit.base import rows as schema
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Action, Validation
from reaudit.validation.engine import Expectation
from reaudit.validation.results import CheckResult, check_result

_HAS_VALUES = "expect_column_proportion_of_non_null_values_to_be_between"


def check_row_count(rows: int, settings: Validation) -> CheckResult:
    fault = f"There are {rows:,} rows, and validation.min_rows is {settings.min_rows:,}."
    remedy = "Check that the export is whole."
    return check_result("min_rows", "", fault if rows < settings.min_rows else "", "stop", remedy)


def role_suite(
    ingested: list[str], columns: Columns, settings: Validation
) -> Iterator[Expectation]:
    """Yield the expectations for the ingested columns, whose names are in `ingested`.

    Each of these gives the same answer on `BoundedRows` as on all rows.
    """
    if columns.deployed:
        yield _has_values(schema.DECISION, columns.deployed.name, "stop")
    for name in (name for name in columns.protected if schema.GROUP + name in ingested):
        yield _has_values(schema.GROUP + name, name, "stop")
        yield Expectation(
            "two_groups",
            name,
            "expect_column_unique_value_count_to_be_between",
            {"column": schema.GROUP + name, "min_value": 2},
            fault=f"{name!r} has fewer than two groups, so nothing can be compared.",
            action="warn",
        )
    for column in ingested:
        if column.startswith((schema.FEATURE, schema.STRATUM)):
            yield _has_values(column, schema.source_name(column), settings.blank_column)
    if columns.weight:
        yield Expectation(
            "some_weight",
            columns.weight,
            "expect_column_sum_to_be_between",
            {"column": schema.WEIGHT, "min_value": 0, "strict_min": True},
            fault=f"Every weight in {columns.weight!r} is 0.",
            remedy="Check columns.weight.",
        )


def _has_values(column: str, name: str, action: Action) -> Expectation:
    is_essential = not column.startswith((schema.FEATURE, schema.STRATUM))
    return Expectation(
        "blank_column",
        name,
        _HAS_VALUES,
        {"column": column, "min_value": 0, "strict_min": True},
        fault=f"The column {name!r} is wholly blank.",
        action=action,
        remedy="The audit needs it: export the file again." if is_essential else "",
    )
