"""Every way in which today's tables differ from an earlier release's, and why.

`reaudit verify` reports these as explained. Any other difference is a mismatch.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reaudit.settings.params import Params

CsvRow = Mapping[str, str]
"""A row of a CSV file, by column."""


@dataclass(frozen=True)
class MethodChange:
    methods: int
    """The first version of the methods that has it."""
    tables: tuple[str, ...]
    why: str
    rows: Callable[[CsvRow], bool] = lambda row: False
    """Which rows it added or removed."""
    columns: tuple[str, ...] = ()
    """Whose figures it changes, in the other rows."""
    applies: Callable[[Params], bool] = lambda params: True


def _of_another_metric(row: CsvRow) -> bool:
    return row.get("metric", "impact_ratio") != "impact_ratio"


METHOD_CHANGES = [
    MethodChange(
        2,
        ("groups.csv",),
        "adverse_ratio and false_positive_rate_ratio are now measured",
        rows=lambda row: row.get("metric") in ("adverse_ratio", "false_positive_rate_ratio"),
    ),
    MethodChange(
        2,
        ("checks.csv",),
        "the check two_outcomes could not fail, and is no longer made",
        rows=lambda row: row.get("check") == "two_outcomes",
    ),
    MethodChange(
        2,
        ("history.csv", "changes.csv"),
        "change is now tracked for each of the policy's metrics",
        rows=_of_another_metric,
    ),
    MethodChange(
        2,
        ("history.csv", "changes.csv"),
        "the impact ratio is no longer tracked under a policy that does not judge it",
        rows=lambda row: not _of_another_metric(row),
        applies=lambda params: "impact_ratio" not in params.policy.metrics,
    ),
    MethodChange(
        2,
        ("changes.csv",),
        "Holm's correction now covers the tests of all the policy's metrics",
        columns=("low", "high", "changed", "smallest_detectable"),
        applies=lambda params: len(params.policy.judged) > 1,
    ),
]
METHODS = max(change.methods for change in METHOD_CHANGES)
