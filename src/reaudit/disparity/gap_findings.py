"""Findings on gaps: an amount's mean against its tolerance, and any outcome like for like."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from reaudit.base import published
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, MEAN_GAP
from reaudit.base.premises import LEFT_OUT
from reaudit.base.tables import Row
from reaudit.disparity.amounts import GroupMeans
from reaudit.disparity.attributes import attributes_of, named_reference
from reaudit.disparity.findings import Judged, finding_of
from reaudit.disparity.non_answers import is_group
from reaudit.disparity.premises.left_out import NOTABLE
from reaudit.settings.columns import Amount, Columns
from reaudit.settings.policy import Policy
from reaudit.stats.holm import holm
from reaudit.stats.means import Mean

DEFAULT_TOLERANCE = 0.05
_WELL_FITTED_ROWS, _STRICTNESS, _STRICTNESS_OF_FEW = 2_000, 2, 5
"""Fitted models add an error of their own, and more so with fewer reference rows in a month."""
_UNKNOWN = "it needs two groups that are recorded and not estimated, of people with this outcome"
_UNDEFINED = Mean(np.nan, np.nan, 0)


@dataclass(frozen=True)
class GapSums:
    """A month's rows of the published tables of these names."""

    amount_sums: pd.DataFrame = field(default_factory=published.AMOUNT_SUMS.of)
    like_for_like: pd.DataFrame = field(default_factory=published.LIKE_FOR_LIKE.of)


@dataclass(frozen=True)
class Gap:
    """A group less its reference, in one period. Under `scale: log` it is in logs."""

    names: Row
    """The subject, attribute, group, metric and reference."""
    estimate: Mean = _UNDEFINED
    rows: tuple[int, int] = (0, 0)
    levels: tuple[float, float] = (np.nan, np.nan)
    """The two means; or like for like, the group's and what the reference's rule would give it."""
    people: float = 0
    rivals: int = 1
    """How many groups an unnamed reference was picked from."""
    ungrouped: tuple[int, int] = (0, 0)
    """People with the amount and no known group, and everyone with it."""
    note: str = ""
    strictness: int = 1
    """Its tests are made at the policy's level divided by this."""

    @property
    def mirrored(self) -> Self:
        """The reference against this group."""
        names = self.names | {"group": self.names["reference"], "reference": self.names["group"]}
        estimate = self.estimate._replace(value=-self.estimate.value)
        return replace(
            self, names=names, estimate=estimate, rows=self.rows[::-1], levels=self.levels[::-1]
        )

    def shown(self, value: float, columns: Columns) -> float:
        """As the tables give it: a mean's gap in logs becomes the ratio minus 1."""
        amount = columns.measured_amounts.get(self.names["subject"])
        is_share = amount and amount.scale == "log" and self.names["metric"] == MEAN_GAP
        return float(np.expm1(value) if is_share else value)


def gaps_of(months: list[GapSums], columns: Columns, policy: Policy) -> Iterator[Gap]:
    """Pooled over those months, for whatever all of them measured."""
    for subject, amount in columns.measured_amounts.items():
        for attribute in attributes_of(columns):
            tables = [_own(month.amount_sums, subject, attribute) for month in months]
            key = {"subject": subject, "attribute": attribute, "metric": MEAN_GAP}
            if all(map(len, tables)):
                means = GroupMeans.of(pd.concat(tables), attribute, amount, columns, policy)
                yield from _mean_gaps(key, means, amount, columns, policy)
            elif len(months) == 1:
                yield Gap(key | {"group": "", "reference": ""}, note=_UNKNOWN)
    subjects = [*([columns.subject] if columns.outcomes else []), *columns.funnel]
    for subject in [*subjects, *columns.measured_amounts] if columns.controls else ():
        for attribute in columns.protected:
            tables = [_own(month.like_for_like, subject, attribute) for month in months]
            key = {"subject": subject, "attribute": attribute, "metric": LIKE_FOR_LIKE_GAP}
            if all(map(len, tables)) and pd.concat(tables)["reference"].nunique() == 1:
                yield from _pooled(key, pd.concat(tables), columns, policy)
            elif len(months) == 1 and columns.controls != [subject]:
                yield Gap(key | {"group": "", "reference": ""}, note=_UNKNOWN)


def _own(table: pd.DataFrame, subject: str, attribute: str) -> pd.DataFrame:
    return table[(table["subject"] == subject) & (table["attribute"] == attribute)]


def _rivals(attribute: str, rows: Iterable[int], columns: Columns, policy: Policy) -> int:
    is_named = named_reference(attribute, columns) is not None
    return 1 if is_named else max(sum(n >= policy.min_group_size for n in rows), 1)


def _mean_gaps(
    key: Row, means: GroupMeans, amount: Amount, columns: Columns, policy: Policy
) -> Iterator[Gap]:
    reference = means.reference
    if len(means.groups) < 2:
        yield Gap(key | {"group": "", "reference": ""}, note=_UNKNOWN)
    for index, group in enumerate(means.groups):
        if reference is None:
            names = key | {"group": group, "reference": ""}
            yield Gap(names, rows=(means.rows[index], 0), note="the reference group has no rows")
        elif index != reference:
            own, theirs = means.mean(index), means.mean(reference)
            yield Gap(
                key | {"group": group, "reference": means.groups[reference]},
                own.minus(theirs, in_logs=amount.scale == "log"),
                (means.rows[index], means.rows[reference]),
                (float(own.value), float(theirs.value)),
                rivals=_rivals(key["attribute"], means.rows, columns, policy),
                ungrouped=(means.ungrouped, means.ungrouped + means.rows.sum()),
            )


def _pooled(key: Row, table: pd.DataFrame, columns: Columns, policy: Policy) -> Iterator[Gap]:
    """Each month's estimate counts for the people whom it compared."""
    table = table[[is_group(key["attribute"], group, columns) for group in table["group"]]]
    sizes = [*table.groupby("group")["n"].sum(), table["reference_n"].sum()]
    for group, rows in table.groupby("group"):
        names, usable = (
            key | {"group": group, "reference": rows["reference"].iloc[0]},
            rows.dropna(subset="value"),
        )
        if usable.empty:
            yield Gap(
                names,
                rows=(rows["n"].sum() + rows["unmatched"].sum(), rows["reference_n"].sum()),
                note=rows["note"].iloc[-1],
            )
            continue
        share, n = usable["people"] / usable["people"].sum(), usable["n"].sum()
        value, rate = share @ usable["value"], share @ usable["rate"]
        is_thin = n < policy.min_group_size <= n + rows["unmatched"].sum()
        yield Gap(
            names,
            Mean(value, np.sqrt(share**2 @ usable["error"] ** 2), n),
            (n + is_thin * rows["unmatched"].sum(), usable["reference_n"].sum()),
            (rate, rate - value),
            usable["people"].sum(),
            _rivals(key["attribute"], sizes, columns, policy),
            note="too few of them have comparable people in the reference group" * bool(is_thin),
            strictness=_STRICTNESS
            if usable["reference_n"].mean() >= _WELL_FITTED_ROWS
            else _STRICTNESS_OF_FEW,
        )


def limit_of(gap: Gap, columns: Columns, policy: Policy) -> float:
    """The worst acceptable gap, on the scale of its estimate."""
    amount = columns.measured_amounts.get(gap.names["subject"])
    if amount is None:
        return -policy.unexplained_tolerance
    if amount.scale == "log":
        share = DEFAULT_TOLERANCE if amount.tolerance is None else amount.tolerance
        return float(np.log1p(-amount.sign * share))
    usual = DEFAULT_TOLERANCE * abs(gap.levels[1])
    return -amount.sign * (usual if amount.tolerance is None else amount.tolerance)


def judge_gaps(
    gaps: list[Gap],
    columns: Columns,
    policy: Policy,
    *,
    still_open: Collection[tuple[str, ...]] = (),
) -> Judged:
    """The five statuses, corrected by Holm over these gaps.

    A rate's unexplained gap has no tolerance: any that is sure is a breach.
    """
    mirrors = {_key(gap.mirrored): gap.mirrored for gap in sorted(gaps, key=lambda gap: gap.rows)}
    gaps = [*gaps, *(gap for key, gap in mirrors.items() if key in still_open)]
    rows = [_row(gap, columns, policy) for gap in gaps]
    tested = [(gap, row) for gap, row in zip(gaps, rows, strict=True) if not row["note"]]
    if not tested:
        return Judged(rows, [])
    value, error, size = np.array([gap.estimate for gap, _ in tested], float).T
    sign = np.array([1 if row["worse"] == "lower" else -1 for _, row in tested])
    limit = np.array([limit_of(gap, columns, policy) for gap, _ in tested])
    is_rate = np.array([row["subject"] not in columns.measured_amounts for _, row in tested])
    breach_limit = np.where(is_rate | (policy.breach == "significant"), 0, limit)
    strictness = np.array([gap.strictness for gap, _ in tested])
    factor = strictness * np.array([gap.rivals for gap, _ in tested])
    alpha, freedom = 1 - policy.level, np.maximum(size - 1, 1)

    def p_worse_than(bound: np.ndarray | int) -> np.ndarray:
        # Rounding must not pass for a gap where everyone has the same amount.
        return np.asarray(stdtr(freedom, sign * (value - bound) / np.maximum(error, 1e-9)))

    breach, breach_level = holm(p_worse_than(breach_limit) * factor, alpha)
    is_real, _ = holm(p_worse_than(0) * factor, alpha)
    cleared, cleared_level = holm((1 - p_worse_than(limit)) * strictness, alpha)
    warning = is_real & (sign * (value - limit) < 0)
    status = np.select([breach, warning, cleared], ["breach", "warning", "cleared"], "inconclusive")
    best = value - sign * stdtrit(freedom, breach_level / factor) * error
    worst = value + sign * stdtrit(freedom, cleared_level / strictness) * error
    premises = []
    for at, (gap, row) in enumerate(tested):
        low, high = sorted(gap.shown(side[at], columns) for side in (best, worst))
        row |= {
            "status": str(status[at]),
            "low": low,
            "high": high,
            "cleared_level": cleared_level[at],
        }
        row |= {
            "p_breach": p_worse_than(breach_limit)[at],
            "real_gap": bool(is_real[at] | breach[at]),
        }
        premises += _left_out(gap, row, policy)
    return Judged(rows, premises)


def _key(gap: Gap) -> tuple[str, ...]:
    return finding_of(gap.names | {"stratum": ""}).key


def _row(gap: Gap, columns: Columns, policy: Policy) -> Row:
    amount, (rows, reference_rows) = columns.measured_amounts.get(gap.names["subject"]), gap.rows
    least, note = policy.min_group_size, gap.note
    if not note and min(gap.rows) < least:
        note = f"{'the reference group has ' * bool(rows >= least)}under {least} rows"
    elif not note and np.isnan(gap.estimate.error):
        note = "too few people to give limits"
    in_logs = amount and amount.scale == "log" and gap.names["metric"] == LIKE_FOR_LIKE_GAP
    levels = np.exp(gap.levels) if in_logs else np.array(gap.levels)
    return gap.names | {
        "stratum": "",
        "status": "not_assessable",
        "value": gap.shown(gap.estimate.value, columns),
        "rate": levels[0],
        "reference_rate": levels[1],
        "people_short": np.nan if amount else -gap.estimate.value * gap.people,
        "n": rows,
        "reference_n": reference_rows,
        "rows_needed": max(least - rows, 0) if gap.names["group"] else 0,
        "note": note,
        "limit": gap.shown(limit_of(gap, columns, policy), columns),
        "worse": "higher" if amount and amount.better == "lower" else "lower",
    }


def _left_out(gap: Gap, row: Row, policy: Policy) -> list[Row]:
    """An amount has no worst case, so a pass bears only a few people of unknown group."""
    blank, everyone = gap.ungrouped
    if row["status"] != "cleared" or blank <= NOTABLE * everyone or not policy.tests(LEFT_OUT):
        return []
    note = f"over {NOTABLE:.0%} of the people with this amount have no known group"
    row |= {"status": "inconclusive", "withheld_by": LEFT_OUT.name, "note": f"no pass: {note}"}
    about = {"premise": LEFT_OUT.name, "withholds": LEFT_OUT.withholds, "against": row["reference"]}
    return [
        gap.names
        | about
        | {"n": blank, "out_of": everyone, "blank": row["attribute"], "note": note}
    ]
