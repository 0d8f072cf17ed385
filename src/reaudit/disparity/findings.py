"""The rows of findings.csv for one window."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reaudit.disparity.counts import audited_subject, label_problem, named_reference
from reaudit.disparity.rule import Comparison, breach_p, cleared_p, comparisons, holm, warning_p
from reaudit.monitoring.memory import Finding
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion, ratio, ratio_limit

STATUSES = ["breach", "warning", "inconclusive", "cleared", "not_assessable"]
TEXTS = ["subject", "attribute", "group", "metric", "stratum", "window", "status", "reference"]
NUMBERS = ["value", "low", "high", "rate", "reference_rate", "people_short", "p_breach"]
COUNTS = ["n", "reference_n", "rows_needed"]


def judge(
    counts: pd.DataFrame,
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
    problem = label_problem(counts)
    rows = [
        row
        for comparison in comparisons(counts, columns, policy)
        for row in _rows(comparison, problem, columns, policy, still_open)
    ]
    tested = [row for row in rows if "pair" in row]
    if tested:
        _decide(tested, policy)
    return findings_table([{**row, "window": window} for row in rows])


def findings_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=[*TEXTS, *NUMBERS, *COUNTS, "note"])
    table = table.astype(dict.fromkeys([*TEXTS, "note"], "str") | dict.fromkeys(NUMBERS, float))
    blanks = dict.fromkeys([*TEXTS, "note"], "") | dict.fromkeys(COUNTS, 0)
    return table.fillna(blanks).astype(dict.fromkeys(COUNTS, int))


def _rows(
    comparison: Comparison,
    problem: str,
    columns: Columns,
    policy: Policy,
    still_open: Collection[tuple[str, ...]],
) -> Iterator[dict[str, Any]]:
    cells, share, assessed = comparison.cells, comparison.share, comparison.assessed
    unusable = "" if comparison.metric == "impact_ratio" and columns.decision else problem
    for index, group in enumerate(cells.groups or [""]):
        finding = Finding(
            subject=audited_subject(columns),
            attribute=cells.attribute,
            group=group,
            metric=comparison.metric,
            stratum=cells.stratum,
        )
        row: dict[str, Any] = {**finding.model_dump(), "status": "not_assessable"}
        if not group:
            yield {**row, "note": "no row has a known group"}
            continue
        rivals = _rivals(comparison, index)
        reference = comparison.reference
        is_tested = bool(assessed[index])
        if index == reference and len(cells.groups) > 1:
            # A group that has risen to the top must still be able to clear its finding.
            if comparison.reference_is_named or finding.key not in still_open or not rivals:
                continue
            reference, is_tested = max(rivals, key=lambda rival: share.rate[rival]), True
        row |= {"n": share.rows[index], "rate": np.nan if unusable else share.rate[index]}
        row["rows_needed"] = max(policy.min_group_size - share.rows[index], 0)
        if reference is not None and reference != index and not unusable:
            row |= {
                "reference": cells.groups[reference],
                "reference_n": share.rows[reference],
                "reference_rate": share.rate[reference],
                "value": float(ratio(share[index], share[reference])),
                "people_short": share.total[index] * (share.rate[reference] - share.rate[index]),
            }
        if is_tested and not unusable:
            hardest = rivals[np.argmax(cleared_p(share[index], share[rivals], policy.floor))]
            row["pair"] = (
                share[index],
                share[reference],
                share[hardest],
                comparison.bonferroni_factor,
            )
        else:
            row["note"] = unusable or _why_not(comparison, index, columns, policy)
        yield row


def _rivals(comparison: Comparison, index: int) -> list[int]:
    """Without a named reference, a group is cleared only against every other large group."""
    if comparison.reference_is_named:
        return [] if comparison.reference is None else [comparison.reference]
    return [int(other) for other in np.flatnonzero(comparison.large) if other != index]


def _why_not(comparison: Comparison, index: int, columns: Columns, policy: Policy) -> str:
    reference, minimum = comparison.reference, policy.min_group_size
    if not comparison.large[index]:
        return f"under {minimum} rows"
    if reference is None:
        name = named_reference(comparison.cells.attribute, columns)
        return f"the reference group, {name}, has no rows"
    if reference == index:
        return "there is no other group"
    if not comparison.large[reference]:
        return f"the reference group has under {minimum} rows"
    return "the reference group's rate is 0"


def _decide(rows: list[dict[str, Any]], policy: Policy) -> None:
    *sides, counted = zip(*(row["pair"] for row in rows), strict=True)
    group, reference, hardest = map(Proportion.stack, sides)
    bonferroni_factor, alpha = np.array(counted), 1 - policy.level
    p = breach_p(group, reference, policy.floor)
    breach, upper_level = holm(p * bonferroni_factor, alpha)
    warning, _ = holm(warning_p(group, reference, policy.floor) * bonferroni_factor, alpha)
    cleared, lower_level = holm(cleared_p(group, hardest, policy.floor), alpha)
    decided = {
        "status": np.select(
            [breach, warning, cleared], ["breach", "warning", "cleared"], "inconclusive"
        ),
        "low": ratio_limit(group, hardest, -ndtri(lower_level)),
        "high": ratio_limit(group, reference, ndtri(upper_level / bonferroni_factor)),
        "p_breach": p,
    }
    for index, row in enumerate(rows):
        row.update({name: values[index].item() for name, values in decided.items()})
