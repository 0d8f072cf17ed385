"""Detects classifiers that are useless however fair they are, such as constant ones."""

import numpy as np

from reaudit.learning.dataset import Rows
from reaudit.stats.proportions import divide

RARE_DECISION = 0.1
"""A model has collapsed if it gives one decision under this share as often as expected."""
MIN_SKILL = 0.02
"""A model has collapsed if its true and false positive rates differ by less than this."""
APPROVAL_TOLERANCE = 0.02


def flaw_of(decision: np.ndarray, rows: Rows, approval_rate: float | None) -> str:
    """Why these decisions are useless, however fair. Empty if no problem is found."""
    everyone = np.average(decision, weights=rows.weight)
    weight = rows.labelled_weight
    rate, labelled, both, right = (
        float(divide((x * weight).sum(), weight.sum()))
        for x in (decision, rows.label, decision * rows.label, decision == rows.label)
    )
    usual = approval_rate or labelled
    if everyone < RARE_DECISION * usual or 1 - everyone < RARE_DECISION * (1 - usual):
        return "collapsed: it gives nearly everyone the same decision"
    skill = divide(both - rate * labelled, labelled * (1 - labelled))
    if weight.any() and not skill >= MIN_SKILL:
        return "collapsed: its decisions say next to nothing of the outcome"
    if approval_rate is not None:
        missed = abs(everyone - approval_rate) > APPROVAL_TOLERANCE
        return "its scores are too coarse to give the approval rate" if missed else ""
    if right <= max(labelled, 1 - labelled):
        return "no more accurate than giving everyone the same decision"
    return ""
