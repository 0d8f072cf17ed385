"""The gap that is left among people with the same controls, and what explains the rest."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP
from reaudit.base.tables import Row
from reaudit.disparity.controlled import MAX_CATEGORIES, Controlled, controlled
from reaudit.disparity.pairs import pairs_of, ranked_pairs
from reaudit.disparity.regression_figures import regression_figures
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.cross_fitting import CrossFit
from reaudit.stats.doubly_robust import Overlap
from reaudit.stats.means import Mean
from reaudit.stats.quality import auc

LIKE_FOR_LIKE_FORMAT = 1
MIN_ROWS, MIN_REFERENCE_ROWS = 5, 20
"""For a month to give an estimate. Whether that is assessed is for the policy."""
MAX_GROUPS = 12
_PROXY_BINS, _MIN_PROXY_ROWS = 12, 30


@dataclass
class LikeForLike:
    """Rows of the published tables, and the files to review."""

    gaps: list[Row] = field(default_factory=list)
    drivers: list[Row] = field(default_factory=list)
    groups: list[Row] = field(default_factory=list)
    pairs: list[pd.DataFrame] = field(default_factory=list)


def like_for_like(
    sample: pd.DataFrame, rows: int, columns: Columns, policy: Policy, design_effect: float
) -> tuple[pd.DataFrame, pd.DataFrame, list[Row], pd.DataFrame]:
    """like_for_like.csv, drivers.csv, rows of groups.csv, and pairs.csv. `sample` is of `rows`."""
    found, overlaps = LikeForLike(), dict[tuple[object, ...], Overlap]()
    sampled_from = rows if rows > len(sample) else 0
    of_sample = f"from a sample of {len(sample):,} of {rows:,} rows" * bool(sampled_from)
    for case in controlled(sample, columns, policy) if columns.controls else ():
        key = {"subject": case.subject, "attribute": case.attribute}
        figures = list(regression_figures(case, policy.level, design_effect))
        for row in _compared(case, found, overlaps, is_reviewed=case.subject == columns.subject):
            row["error"] = row.get("error", np.nan) * np.sqrt(design_effect)
            row["people"] = row.get("people", 0) * rows / len(sample)
            found.gaps.append(
                key | row | {"sampled_from": sampled_from, "format": LIKE_FOR_LIKE_FORMAT}
            )
            limits = Mean(row.get("value", np.nan), row["error"], row["n"]).interval(policy.level)
            figures.append(
                row
                | {"metric": LIKE_FOR_LIKE_GAP}
                | {k: float(v) for k, v in limits._asdict().items()}
            )
        for row in figures:
            found.groups.append(
                key | row | {"note": "; ".join(filter(None, [row["note"], of_sample]))}
            )
    return (
        published.LIKE_FOR_LIKE.of(found.gaps),
        published.DRIVERS.of(found.drivers),
        found.groups,
        ranked_pairs(found.pairs),
    )


def _compared(
    case: Controlled,
    found: LikeForLike,
    overlaps: dict[tuple[object, ...], Overlap],
    *,
    is_reviewed: bool,
) -> Iterator[Row]:
    sizes, weight, fold = np.bincount(case.group), case.weight, case.fold
    reference, rule = case.group == case.reference, None
    by_size = [int(g) for g in np.argsort(-sizes, kind="stable") if g != case.reference]
    for rank, index in enumerate(by_size):
        group = case.group == index
        row: Row = {
            "group": case.groups[index],
            "reference": "" if case.reference is None else case.groups[case.reference],
            **{"n": sizes[index], "unmatched": 0, "reference_n": reference.sum()},
            "note": _obstacle(sizes[index], reference.sum(), rank),
        }
        if row["note"]:
            yield row
            continue
        rule = rule or CrossFit.of(
            case.controls, case.outcome, weight, fold, among=reference, is_binary=not case.amount
        )
        # Outcomes of the same people share this fit.
        people = (
            case.attribute,
            row["group"],
            row["reference"],
            *case.names,
            case.people[schema.ROW].to_numpy().tobytes(),
        )
        if people not in overlaps:
            overlaps[people] = Overlap.of(case.controls, group, reference, weight, fold)
        overlap = overlaps[people]
        matched = int(overlap.group.sum())
        row |= {"n": matched, "unmatched": sizes[index] - matched, "trees_share": rule.shares[0]}
        row["raw_gap"] = np.subtract(
            *(np.average(case.outcome[r], weights=weight[r]) for r in (group, reference))
        )
        if overlap.outside.sum() >= row["unmatched"] / 2 > 0:
            row["unmatched_by"] = case.names[overlap.outside.argmax()]
        gap = overlap.gap(case.outcome, rule.predicted, weight, is_binary=not case.amount)
        if matched < MIN_ROWS or np.isnan(gap.error):
            yield row | {"note": "nobody in the reference group is like these people"}
            continue
        row |= {
            "value": float(gap.value),
            "error": float(gap.error),
            "people": weight[overlap.group].sum(),
        }
        row["rate"] = np.average(case.outcome[overlap.group], weights=weight[overlap.group])
        found.drivers += _drivers(case, row, rule, group, reference)
        if is_reviewed and not case.amount:
            found.pairs.append(pairs_of(case, overlap.group, rule.predicted))
        yield row


def _obstacle(rows: int, reference_rows: int, rank: int) -> str:
    if reference_rows < MIN_REFERENCE_ROWS:
        return f"the reference group has under {MIN_REFERENCE_ROWS} rows to learn its rule from"
    if rows < MIN_ROWS:
        return f"under {MIN_ROWS} rows"
    return f"only the {MAX_GROUPS} largest groups are compared like for like" * (rank >= MAX_GROUPS)


def _drivers(
    case: Controlled, gap: Row, rule: CrossFit, group: np.ndarray, reference: np.ndarray
) -> Iterator[Row]:
    """The raw gap, as the sum of the controls' parts, a remainder and the unexplained gap."""
    key = {"subject": case.subject, "attribute": case.attribute, "blank": 0}
    key |= {"group": gap["group"], "reference": gap["reference"]}
    parts = rule.parts(group, case.weight) - rule.parts(reference, case.weight)
    yield key | {"part": "raw", "value": gap["raw_gap"]}
    for at in np.argsort(-np.abs(parts), kind="stable"):
        given, both = case.people[schema.CONTROL + case.names[at]], group | reference
        is_lumped = case.controls.is_category[at] and given.nunique() > MAX_CATEGORIES + 1
        yield key | {
            "part": "control",
            "control": case.names[at],
            "value": parts[at],
            "proxy_auc": _proxy_auc(
                case.controls.values[both, at], group[both], case.controls.is_category[at]
            ),
            "blank": int(given[both].isna().sum()),
            "note": f"all but its {MAX_CATEGORIES} commonest values count as one" * bool(is_lumped),
        }
    yield key | {"part": "remainder", "value": gap["raw_gap"] - parts.sum() - gap["value"]}
    yield key | {"part": "unexplained", "value": gap["value"]}


def _proxy_auc(values: np.ndarray, is_member: np.ndarray, is_category: bool) -> float:
    """How well the control alone tells the two groups apart, each half scored by the other."""
    if min(is_member.sum(), (~is_member).sum()) < _MIN_PROXY_ROWS:
        return np.nan
    if not is_category and not np.isnan(values).all():
        edges = np.unique(np.nanquantile(values, np.linspace(0, 1, _PROXY_BINS + 1)))
        values = np.searchsorted(edges, values, "right") + np.isnan(values)
    cell, half = np.nan_to_num(values).astype(int), np.zeros(len(values), int)
    for side in (is_member, ~is_member):
        half[side] = np.arange(side.sum()) % 2
    members, everyone = (
        np.bincount(2 * cell + half, w, 2 * cell.max() + 2) for w in (is_member, None)
    )
    share = (members + is_member.mean()) / (everyone + 1)
    return float(auc(share[2 * cell + 1 - half], is_member.astype(int), np.ones(len(cell))))
