"""What the controls explain of a raw gap: the rows of drivers.csv."""

from collections.abc import Iterator

import numpy as np

from reaudit.base.tables import Row
from reaudit.disparity.controlled import Controlled
from reaudit.stats.cross_fitting import CrossFit
from reaudit.stats.quality import auc

TAKEN_AS_CODES = "its numbers look like codes, so it was used as categories"
_PROXY_BINS, _MIN_PROXY_ROWS = 12, 30


def drivers(
    case: Controlled,
    gap: Row,
    rule: CrossFit,
    group: np.ndarray,
    reference: np.ndarray,
    others: dict[str, float],
) -> Iterator[Row]:
    """Decompose the raw gap into each control's part, any `others`, a remainder and what is left.

    `group` and `reference` are masks, or each row's probability of being on that side.
    """
    key = {name: gap[name] for name in ("subject", "attribute", "group", "reference")} | {
        "blank": 0
    }
    parts = rule.parts(group, case.weight) - rule.parts(reference, case.weight)
    controls, both = case.controls, (group > 0) | (reference > 0)
    yield key | {"part": "raw", "value": gap["raw_gap"]}
    for at in np.argsort(-np.abs(parts), kind="stable"):
        yield key | {
            "part": "control",
            "control": case.names[at],
            "value": parts[at],
            "proxy_auc": _proxy_auc(
                controls.values[both, at], group[both], reference[both], controls.is_category[at]
            ),
            "blank": round(
                case.people[case.columns[at]].isna().to_numpy() @ (1.0 * group + reference)
            ),
            "note": TAKEN_AS_CODES if case.columns[at] in case.codes else "",
        }
    yield from (key | {"part": name, "value": value} for name, value in others.items())
    explained = parts.sum() + sum(others.values())
    yield key | {"part": "remainder", "value": gap["raw_gap"] - explained - gap["value"]}
    yield key | {"part": "unexplained", "value": gap["value"]}


def _proxy_auc(
    values: np.ndarray, group: np.ndarray, reference: np.ndarray, is_category: bool
) -> float:
    """The two-fold cross-validated AUC of the control as a predictor of the group."""
    if min(group.sum(), reference.sum()) < _MIN_PROXY_ROWS:
        return np.nan
    if not is_category and not np.isnan(values).all():
        edges = np.unique(np.nanquantile(values, np.linspace(0, 1, _PROXY_BINS + 1)))
        values = np.searchsorted(edges, values, "right") + np.isnan(values)
    cell, half = np.nan_to_num(values).astype(int), np.zeros(len(values), int)
    for side in (group > reference, group <= reference):
        half[side] = np.arange(side.sum()) % 2
    members, others = (
        np.bincount(2 * cell + half, w, 2 * cell.max() + 2) for w in (group, reference)
    )
    share = (members + members.sum() / (members + others).sum()) / (members + others + 1)
    of_other_half, cells = share[np.arange(len(share)) ^ 1], np.ones(len(share), int)
    return float(auc(np.tile(of_other_half, 2), np.r_[cells, 0 * cells], np.r_[members, others]))
