"""Each group's status under the policy: the rows of findings.csv for one window."""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from reaudit.base import published
from reaudit.base.matching import name_key
from reaudit.base.tables import Row
from reaudit.disparity.attributes import group_key, named_reference, stratum_key
from reaudit.disparity.figures import too_few
from reaudit.disparity.premises.case import Case, Failure
from reaudit.disparity.premises.registry import failed_premises
from reaudit.disparity.rule import Comparison
from reaudit.disparity.statuses import Test, decide
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import judged_ratio

STATUSES = ["breach", "warning", "inconclusive", "cleared", "not_assessable"]
ALL_MONTHS = "all"
"""The `window` of the always-valid test."""


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True)

    subject: str
    attribute: str
    group: str
    metric: str
    stratum: str

    @property
    def key(self) -> tuple[str, ...]:
        """The same in every month, however the file spells the names."""
        names = name_key(self.attribute), group_key(self.group), stratum_key(self.stratum)
        return (self.subject, self.metric, *names)


class Judged(NamedTuple):
    """Rows of the published tables of these names."""

    findings: list[Row]
    premises: list[Row]


def judge(
    family: list[Comparison],
    columns: Columns,
    policy: Policy,
    *,
    still_open: Collection[tuple[str, ...]] = (),
) -> Judged:
    """A status for every group but the reference, less any pass whose premises fail.

    `still_open` holds the keys of findings that earlier months left open.
    """
    rows: list[dict[int, Row]] = [{} for _ in family]
    tests: list[tuple[Row, Test]] = []
    for comparison, by_group in zip(family, rows, strict=True):
        for index in range(len(comparison.cells.groups) or 1):
            row = finding_row(comparison, index, columns, policy)
            is_open = finding_of(row).key in still_open
            if test := _test(comparison, index, is_open=is_open):
                tests.append((row, test))
            elif index == comparison.reference and len(comparison.cells.groups) > 1 and not is_open:
                continue
            else:
                row |= _unassessed(comparison, index, columns, policy)
            by_group[index] = row
    decided = decide([test for _, test in tests], 1 - policy.level)
    for (row, test), (rival, status) in zip(tests, decided, strict=True):
        row |= against(test.comparison, test.group, rival) | status
    premises = []
    for case, failure in failed_premises(family, rows, columns, policy):
        premises.append(failure.as_row(case.comparison))
        _withhold(failure, case)
    return Judged([by_group[i] for by_group in rows for i in sorted(by_group)], premises)


def findings_table(rows: Iterable[Row]) -> pd.DataFrame:
    absent = {"n": 0, "reference_n": 0, "rows_needed": 0, "real_gap": False}
    return published.FINDINGS.of(absent | row for row in rows)


def finding_of(row: Row) -> Finding:
    return Finding(**{name: row[name] for name in Finding.model_fields})


def finding_row(comparison: Comparison, index: int, columns: Columns, policy: Policy) -> Row:
    """A group's own figures, with no status yet."""
    cells, share = comparison.cells, comparison.share
    row: Row = {
        "subject": comparison.subject,
        "attribute": cells.attribute,
        "group": cells.groups[index] if cells.groups else "",
        "metric": comparison.metric.name,
        "stratum": cells.stratum,
        "status": "not_assessable",
        "limit": comparison.limit.ratio,
        "worse": comparison.metric.worse,
    }
    if cells.groups:
        row["n"] = share.rows[index]
        row["rate"] = np.nan if comparison.label_problem else share.rate[index]
        row["rows_needed"] = _rows_needed(share[index], policy)
    return row


def _rows_needed(share: Proportion, policy: Policy) -> int:
    """Each person of an estimated group tells only a fraction of what a known one would."""
    fraction = max(share.support / share.rows, 1e-6) if share.rows else 1
    return max(math.ceil((policy.min_group_size - share.support) / fraction), 0)


def against(comparison: Comparison, index: int, reference: int) -> Row:
    """The figures that set a group against another."""
    share, limit = comparison.share, comparison.limit
    behind = limit.sign * (share.rate[reference] - share.rate[index])
    return {
        "reference": comparison.cells.groups[reference],
        "reference_n": share.rows[reference],
        "reference_rate": share.rate[reference],
        "value": float(judged_ratio(share[index], share[reference], limit)),
        "people_short": share.total[index] * behind + 0.0,
    }


def _test(comparison: Comparison, index: int, *, is_open: bool) -> Test | None:
    """A group that has become the reference must still be able to clear its finding."""
    if comparison.reference is None:
        return None
    if comparison.assessed[index]:
        return Test.of(comparison, index)
    can_clear = comparison.large[index] and comparison.rivals(index)
    if index == comparison.reference and is_open and can_clear and not comparison.label_problem:
        return Test.of(comparison, index) if comparison.share.hits.any() else None
    return None


def _unassessed(comparison: Comparison, index: int, columns: Columns, policy: Policy) -> Row:
    if not comparison.cells.groups:
        return {"note": "no row has a known group"}
    if comparison.label_problem:
        return {"note": comparison.label_problem}
    note = {"note": _why_not(comparison, index, columns, policy)}
    if comparison.reference is None or comparison.reference == index:
        return note
    row = against(comparison, index, comparison.reference) | note
    is_noise = comparison.cells.is_estimated and not comparison.large[index]
    return row | dict.fromkeys(("rate", "value", "people_short"), np.nan) if is_noise else row


def _why_not(comparison: Comparison, index: int, columns: Columns, policy: Policy) -> str:
    reference = comparison.reference
    if not comparison.large[index]:
        return too_few(policy, is_estimated=comparison.cells.is_estimated)
    if reference is None:
        name = named_reference(comparison.cells.attribute, columns)
        return f"the reference group, {name}, has no rows"
    if reference == index:
        is_alone = len(comparison.cells.groups) == 1
        return "there is no other group" if is_alone else "no other group can be compared with it"
    if not comparison.large[reference]:
        return (
            f"the reference group has {too_few(policy, is_estimated=comparison.cells.is_estimated)}"
        )
    if comparison.metric.worse == "higher":
        return "its rate and the reference group's are both 0"
    return "the reference group's rate is 0"


def _withhold(failure: Failure, case: Case) -> None:
    """Only a pass is withheld: a breach or a warning stands. The reference gains a row."""
    comparison, rows = case.comparison, case.rows
    for index in failure.groups if failure.status else []:
        if index not in rows:
            _, low, high = case.estimate(comparison.share[index], comparison.share[failure.rival])
            rows[index] = finding_row(comparison, index, case.columns, case.policy)
            rows[index] |= against(comparison, index, failure.rival)
            rows[index] |= {"status": "inconclusive", "low": low, "high": high}
        row = rows[index]
        if row["status"] in ("breach", "warning"):
            continue
        if row["status"] != "not_assessable":
            row["status"] = failure.status
        if failure.status == "warning" or not row.get("withheld_by"):
            row |= {"withheld_by": failure.premise.name, "premise_ratio": failure.estimate[0]}
            if row["status"] != "not_assessable":
                row["note"] = f"no pass: {failure.note}"
