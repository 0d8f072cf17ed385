"""Runs expectations through Great Expectations, offline, and keeps cell values out of results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from reaudit.base.errors import InputError
from reaudit.base.matching import counted, suggestion
from reaudit.settings.ingest import Action
from reaudit.validation.results import CheckResult, check_result

_NEED_OTHER_ROWS = ("tobeunique", "creasing", "zscores", "outliers", "type")


@dataclass(frozen=True)
class Finding:
    """What Great Expectations found, without the cells that it quotes."""

    success: bool
    raised: bool = False
    unexpected: int = 0
    considered: int = 0

    @classmethod
    def of(cls, outcome: Any) -> Self:
        info, counts = outcome.exception_info, outcome.result
        # The flag is either at the top, or under each metric.
        entries = [info] if "raised_exception" in info else info.values()
        return cls(
            bool(outcome.success),
            any(entry["raised_exception"] for entry in entries),
            counts.get("unexpected_count") or 0,
            (counts.get("element_count") or 0) - (counts.get("missing_count") or 0),
        )

    @classmethod
    def of_parts(cls, parts: Sequence[Self], mostly: float) -> Self:
        """What a row-by-row expectation gives on all the parts together."""
        unexpected, considered = sum(p.unexpected for p in parts), sum(p.considered for p in parts)
        raised = any(part.raised for part in parts)
        is_met = not unexpected or (considered - unexpected) / considered >= mostly
        return cls(is_met and not raised, raised, unexpected, considered)


@dataclass(frozen=True)
class Expectation:
    check: str
    column: str
    """The column's name in the user's file."""
    kind: str
    """The name that Great Expectations knows it by."""
    arguments: dict[str, Any]
    fault: str
    action: Action = "stop"
    remedy: str = ""

    def result(self, found: Finding) -> CheckResult:
        fault = "" if found.success else self.fault
        if fault and found.raised:
            fault += " It could not be evaluated: its arguments may not suit the column's type."
        elif fault and found.unexpected:
            fault += f" This concerns {counted(found.unexpected, 'row')}."
        return check_result(self.check, self.column, fault, self.action, self.remedy)


def expectation_key(kind: str) -> str:
    """A key that is equal for expect_column_to_exist and ExpectColumnToExist."""
    return kind.replace("_", "").lower()


def is_row_by_row(kind: str) -> bool:
    """Whether each row passes or fails whatever the other rows hold."""
    key = expectation_key(kind).replace("tobeuniquewithinrecord", "")
    is_mapped = "mostly" in _class_named(kind).__fields__
    return is_mapped and not any(topic in key for topic in _NEED_OTHER_ROWS)


def run_suite(expectations: list[Expectation], frame: pd.DataFrame) -> list[CheckResult]:
    found = evaluate(expectations, frame)
    return [expectation.result(one) for expectation, one in zip(expectations, found, strict=True)]


def evaluate(expectations: list[Expectation], frame: pd.DataFrame) -> list[Finding]:
    from reaudit.validation.library import ProgressBarsConfig, gx

    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("snapshot").add_dataframe_asset("rows")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    suite = gx.ExpectationSuite("audit", [_build(e, n) for n, e in enumerate(expectations)])
    results = batch.validate(suite, result_format="BASIC").results
    outcomes = {result.expectation_config.meta["position"]: result for result in results}
    return [Finding.of(outcomes[position]) for position in range(len(expectations))]


def _class_named(kind: str) -> Any:
    from reaudit.validation.library import gx

    library = gx.expectations
    classes = [getattr(library, name) for name in dir(library) if name.startswith("Expect")]
    known = {getattr(one, "expectation_type", ""): one for one in classes}
    for name, one in known.items():
        if name and expectation_key(name) == expectation_key(kind):
            return one
    raise InputError(
        f"validation.checks: Great Expectations has no {kind!r}.{suggestion(kind, known)}"
    )


def _build(expectation: Expectation, position: int) -> Any:
    kind = _class_named(expectation.kind)
    try:
        return kind(**{**expectation.arguments, "meta": {"position": position}})
    except Exception as error:  # Great Expectations refuses arguments with many kinds of error.
        cause = " ".join(str(error).split())
        raise InputError(f"validation.checks: {expectation.kind}: {cause}") from None
