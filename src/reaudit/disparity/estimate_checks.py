"""Tests an estimate's assumptions, and raises its calibration errors where they fail."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.disparity.estimated import Estimated
from reaudit.disparity.recorded_check import against_the_record
from reaudit.stats.means import FEW
from reaudit.stats.proportions import USELESS_ERROR, divide
from reaudit.stats.unmixing import Membership

UNMATCHED_GAPS = {f"unmatched_{clue}_gap": clue for clue in schema.CLUES}
MISFIT = "misfit"
_MATERIAL, _SIGNIFICANT = 0.1, 3.3
_UNMATCHED = "the share of rows that the Census tables lack, among the refused less the favoured"
_MISFIT = "the outcome is not linear in the probabilities, so the calibration error was raised"

Outcomes = Mapping[str, np.ndarray]
"""By subject, each row's outcome or NaN."""


def checked(estimated: Estimated, rates: Outcomes, amounts: Outcomes, level: float) -> Estimated:
    """Run every check that applies. `rates` holds the yes-or-no outcomes."""
    if not len(estimated.unmatched):
        found = sorted(_misfits(estimated, {**rates, **amounts}), key=lambda row: row["value"])
        largest = {row["group"]: row for row in found}
        errors = [largest[group]["value"] if group in largest else 0 for group in estimated.groups]
        estimated = replace(_raised(estimated, errors), checks=list(largest.values()))
    elif found := list(_unmatched_gaps(estimated, rates)):
        worst = max(abs(row["value"]) for row in found)
        estimated = _raised(estimated, worst * (estimated.errors > 0))
        estimated = replace(estimated, checks=found, shows_place=False)
        if worst >= USELESS_ERROR:
            place = estimated.people.place
            return replace(estimated, people=Membership(place, place))
    return against_the_record(estimated, level)


def _raised(estimated: Estimated, errors: np.ndarray | list[float]) -> Estimated:
    return replace(estimated, errors=np.maximum(estimated.errors, np.round(errors, 3)))


def _unmatched_gaps(estimated: Estimated, rates: Outcomes) -> Iterator[Row]:
    """Find each name or ZIP code that is unusable far more often on one side of an outcome.

    That happens when, for example, only booked loans have an address. The rows without it then look
    like an area of their own, and that share of any gap is taken for an effect of place.
    """
    kinds = 2 ** len(schema.CLUES)
    for subject, outcome in rates.items():
        side = (outcome == 1).view(np.uint8) + 2 * np.isnan(outcome).view(np.uint8)
        cells = np.bincount(kinds * side + estimated.unmatched, minlength=3 * kinds)
        table = cells.reshape(3, kinds)[:2]
        sizes = table.sum(axis=1)
        for bit, metric in enumerate(UNMATCHED_GAPS if sizes.all() else ()):
            lacking = table @ (np.arange(kinds) >> bit & 1)
            gap, overall = -np.diff(lacking / sizes)[0], lacking.sum() / sizes.sum()
            error = np.sqrt(overall * (1 - overall) * (1 / sizes).sum())
            if abs(gap) > max(_MATERIAL, _SIGNIFICANT * error):
                key = {"subject": subject, "group": "", "metric": metric}
                yield key | {"value": gap, "n": sizes.sum(), "note": _UNMATCHED}


def _misfits(estimated: Estimated, outcomes: Outcomes) -> Iterator[Row]:
    """Test a user's own probabilities by Hausman's method, and yield each group that fails.

    If the outcome depends on them only through the group, then using their square roots as
    instruments estimates the same gaps as least squares does. The truth can lie beyond both, so the
    error is twice the distance between the two, as a share of the larger.
    """
    for outcome in outcomes.values():
        rows = np.flatnonzero(~np.isnan(outcome) & estimated.people.is_known)
        chance, values = estimated.people.chance[:, rows].astype(float), outcome[rows]
        sizes, influences = chance.sum(axis=1), []
        for instruments in (chance, np.sqrt(chance)):
            weighted = instruments * estimated.weight[rows]
            influences.append(np.linalg.pinv(weighted @ chance.T) @ weighted)
        residual = values - (influences[0] @ values) @ chance
        usual, other = (influence - influence[sizes.argmax()] for influence in influences)
        gaps = np.array([usual @ values, other @ values])
        distance = np.abs(gaps[1] - gaps[0])
        share = np.minimum(2 * np.nan_to_num(divide(distance, np.abs(gaps).max(axis=0))), 1)
        is_off = distance > _SIGNIFICANT * np.sqrt((other - usual) ** 2 @ residual**2)
        is_precise = FEW * (usual**2).sum(axis=1) <= 1
        is_real = distance > 1e-6 * np.abs(values).max(initial=0)
        for at in np.flatnonzero(is_off & is_precise & is_real & (share > _MATERIAL)):
            key = {"group": estimated.groups[at], "metric": MISFIT}
            yield key | {"value": share[at], "n": round(sizes[at]), "note": _MISFIT}
