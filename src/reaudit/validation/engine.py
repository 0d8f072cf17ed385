"""Runs expectations through Great Expectations, offline, and keeps cell values out of results."""

import logging
import os
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reaudit.base.errors import InputError
from reaudit.base.matching import counted, suggestion
from reaudit.settings.ingest import Action
from reaudit.validation.results import CheckResult, check_result


@dataclass(frozen=True)
class Expectation:
    check: str
    column: str
    """As the user calls it."""
    kind: str
    """The name that Great Expectations knows it by."""
    arguments: dict[str, Any]
    fault: str
    action: Action = "stop"
    remedy: str = ""

    @property
    def key(self) -> str:
        return expectation_key(self.kind)


def expectation_key(kind: str) -> str:
    """The same for expect_column_to_exist and for ExpectColumnToExist."""
    return kind.replace("_", "").lower()


def run_suite(expectations: list[Expectation], frame: pd.DataFrame, rows: int) -> list[CheckResult]:
    """`frame` may be a sample of a table of `rows` rows. Row counts are judged on the whole."""
    on_size = {n: e for n, e in enumerate(expectations) if "tablerowcount" in e.key}
    on_cells = {n: e for n, e in enumerate(expectations) if n not in on_size}
    outcomes = _validate(on_cells, frame) | _validate(on_size, pd.DataFrame(index=range(rows)))
    among = f" of a sample of {len(frame):,}" if len(frame) < rows else ""
    return [
        _result(e, outcomes[n], among if n in on_cells else "") for n, e in enumerate(expectations)
    ]


def _validate(expectations: dict[int, Expectation], frame: pd.DataFrame) -> dict[int, Any]:
    if not expectations:
        return {}
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

    # Its log quotes cell values, and says nothing that the results do not.
    log = logging.getLogger("great_expectations")
    log.handlers, log.propagate = [logging.NullHandler()], False
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("snapshot").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite("audit", [_build(e, n) for n, e in expectations.items()])
    results: list[Any] = batch.validate(suite, result_format="BASIC").results
    return {result.expectation_config.meta["position"]: result for result in results}


def _build(expectation: Expectation, position: int) -> Any:
    import great_expectations.expectations as library

    classes = [getattr(library, name) for name in dir(library) if name.startswith("Expect")]
    known = {getattr(kind, "expectation_type", ""): kind for kind in classes}
    found = [
        kind for name, kind in known.items() if name and expectation_key(name) == expectation.key
    ]
    if not found:
        raise InputError(
            f"validation.checks: Great Expectations has no {expectation.kind!r}."
            + suggestion(expectation.kind, known)
        )
    try:
        return found[0](**{**expectation.arguments, "meta": {"position": position}})
    except Exception as error:  # Great Expectations refuses arguments with many kinds of error.
        cause = " ".join(str(error).split())
        raise InputError(f"validation.checks: {expectation.kind}: {cause}") from None


def _result(expectation: Expectation, outcome: Any, among: str) -> CheckResult:
    if outcome.success:
        note = f"Judged on the rows{among}." if among else ""
        return CheckResult(expectation.check, expectation.column, "passed", note)
    fault = expectation.fault
    if _raised(outcome.exception_info):
        fault += " It could not be evaluated: its arguments may not suit the column's type."
    elif rows := outcome.result.get("unexpected_count"):
        fault += f" This concerns {counted(rows, 'row')}{among}."
    column, action = expectation.column, expectation.action
    return check_result(expectation.check, column, fault, action, expectation.remedy)


def _raised(info: dict[Any, Any]) -> bool:
    """The flag is either at the top, or under each metric."""
    entries = [info] if "raised_exception" in info else info.values()
    return any(entry["raised_exception"] for entry in entries)
