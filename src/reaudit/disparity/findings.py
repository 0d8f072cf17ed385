"""Each group's status under the policy: the rows of findings.csv for one window."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from reaudit.base import published
from reaudit.base.tables import Row
from reaudit.disparity.attributes import group_key, named_reference
from reaudit.disparity.rule import Comparison
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.holm import holm
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import (
    Limit,
    breach_p,
    cleared_p,
    confidence_limit,
    judged_ratio,
    warning_p,
)

STATUSES = ["breach", "warning", "inconclusive", "cleared", "not_assessable"]


class Finding(BaseModel):
    model_config = ConfigDict(frozen=True)

    subject: str
    attribute: str
    group: str
    metric: str
    stratum: str

    @property
    def key(self) -> tuple[str, ...]:
        """The same in every month, however the file spells the group."""
        return (self.subject, self.attribute, group_key(self.group), self.metric, self.stratum)


class _Test(NamedTuple):
    group: Proportion
    reference: Proportion
    hardest: Proportion
    """The rival against which the group is hardest to clear."""
    limit: Limit
    bonferroni_factor: int


def judge(
    family: list[Comparison],
    columns: Columns,
    policy: Policy,
    *,
    window: str = "",
    still_open: Collection[tuple[str, ...]] = (),
) -> pd.DataFrame:
    """A status for every group but the reference, corrected by Holm over all of them.

    `low` and `high` are the one-sided limits at the corrected levels, so they agree with the
    status. `still_open` holds the keys of findings that earlier months left open.
    """
    rows = [row for comparison in family for row in _rows(comparison, columns, policy, still_open)]
    tested = [row for row in rows if "test" in row]
    if tested:
        _decide(tested, 1 - policy.level)
    return findings_table([{**row, "window": window} for row in rows])


def findings_table(rows: list[Row]) -> pd.DataFrame:
    return published.FINDINGS.of({"n": 0, "reference_n": 0, "rows_needed": 0} | row for row in rows)


def _rows(
    comparison: Comparison,
    columns: Columns,
    policy: Policy,
    still_open: Collection[tuple[str, ...]],
) -> Iterator[Row]:
    cells, share, limit = comparison.cells, comparison.share, comparison.limit
    assessed, unusable = comparison.assessed, comparison.label_problem
    for index, group in enumerate(cells.groups or [""]):
        finding = Finding(
            subject=columns.subject,
            attribute=cells.attribute,
            group=group,
            metric=comparison.metric.name,
            stratum=cells.stratum,
        )
        row: Row = {**finding.model_dump(), "status": "not_assessable", "limit": limit.ratio}
        if not group:
            yield {**row, "note": "no row has a known group"}
            continue
        rivals = _rivals(comparison, index)
        reference, is_tested = comparison.reference, bool(assessed[index])
        if index == reference and len(cells.groups) > 1:
            # A group that has become the best off must still be able to clear its finding.
            if comparison.reference_is_named or finding.key not in still_open or not rivals:
                continue
            reference = max(rivals, key=lambda rival: limit.sign * share.rate[rival])
            is_tested = not unusable
        row |= {"n": share.rows[index], "rate": np.nan if unusable else share.rate[index]}
        row["rows_needed"] = max(policy.min_group_size - share.rows[index], 0)
        if reference is not None and reference != index and not unusable:
            behind = limit.sign * (share.rate[reference] - share.rate[index])
            row |= {
                "reference": cells.groups[reference],
                "reference_n": share.rows[reference],
                "reference_rate": share.rate[reference],
                "value": float(judged_ratio(share[index], share[reference], limit)),
                "people_short": share.total[index] * behind + 0.0,
            }
        if is_tested:
            hardest = rivals[np.argmax(cleared_p(share[index], share[rivals], limit))]
            sides = share[index], share[reference], share[hardest]
            row["test"] = _Test(*sides, limit, comparison.bonferroni_factor)
        else:
            row["note"] = unusable or _why_not(comparison, index, columns, policy)
        yield row


def _rivals(comparison: Comparison, index: int) -> list[int]:
    """Without a named reference, a group is cleared only against every other large group."""
    if comparison.reference_is_named:
        return [] if comparison.reference is None else [comparison.reference]
    return [int(other) for other in np.flatnonzero(comparison.large) if other != index]


def _why_not(comparison: Comparison, index: int, columns: Columns, policy: Policy) -> str:
    reference = comparison.reference
    if not comparison.large[index]:
        return f"under {policy.min_group_size} rows"
    if reference is None:
        name = named_reference(comparison.cells.attribute, columns)
        return f"the reference group, {name}, has no rows"
    if reference == index:
        return "there is no other group"
    if not comparison.large[reference]:
        return f"the reference group has under {policy.min_group_size} rows"
    if comparison.metric.worse == "higher":
        return "its rate and the reference group's are both 0"
    return "the reference group's rate is 0"


def _decide(rows: list[Row], alpha: float) -> None:
    *sides, limits, factors = zip(*(row["test"] for row in rows), strict=True)
    group, reference, hardest = map(Proportion.stack, sides)
    limit, factor = Limit(*np.transpose(limits)), np.array(factors)
    p = breach_p(group, reference, limit)
    breach, breach_level = holm(p * factor, alpha)
    warning, _ = holm(warning_p(group, reference, limit) * factor, alpha)
    cleared, cleared_level = holm(cleared_p(group, hardest, limit), alpha)
    best = confidence_limit(group, reference, limit, limit.sign, breach_level / factor)
    worst = confidence_limit(group, hardest, limit, -limit.sign, cleared_level)
    decided = {
        "status": np.select(
            [breach, warning, cleared], ["breach", "warning", "cleared"], "inconclusive"
        ),
        "low": np.where(limit.sign > 0, worst, best),
        "high": np.where(limit.sign > 0, best, worst),
        "p_breach": p,
    }
    for index, row in enumerate(rows):
        row.update({name: values[index].item() for name, values in decided.items()})
        if np.isinf([row["value"], row["high"]]).any():
            which = "the ratio" if np.isinf(row["value"]) else "the upper limit"
            row["note"] = f"{which} is infinite: it is set against a rate of 0"
