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
    case: Controlled, gap: Row, rule: CrossFit, group: np.ndarray, reference: np.ndarray
) -> Iterator[Row]:
    """Decompose the raw gap into each control's part, a remainder and the unexplained gap."""
    key = {name: gap[name] for name in ("subject", "attribute", "group", "reference")} | {
        "blank": 0
    }
    parts = rule.parts(group, case.weight) - rule.parts(reference, case.weight)
    controls, both = case.controls, group | reference
    yield key | {"part": "raw", "value": gap["raw_gap"]}
    for at in np.argsort(-np.abs(parts), kind="stable"):
        yield key | {
            "part": "control",
            "control": case.names[at],
            "value": parts[at],
            "proxy_auc": _proxy_auc(
                controls.values[both, at], group[both], controls.is_category[at]
            ),
            "blank": int(case.people.loc[both, case.columns[at]].isna().sum()),
            "note": TAKEN_AS_CODES if case.columns[at] in case.codes else "",
        }
    yield key | {"part": "remainder", "value": gap["raw_gap"] - parts.sum() - gap["value"]}
    yield key | {"part": "unexplained", "value": gap["value"]}


def _proxy_auc(values: np.ndarray, is_member: np.ndarray, is_category: bool) -> float:
    """The two-fold cross-validated AUC of the control as a predictor of the group."""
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
