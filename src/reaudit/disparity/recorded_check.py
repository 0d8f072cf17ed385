"""Checks estimated groups against the true ones, in the rows that have those."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reaudit.base.tables import Row
from reaudit.disparity.estimated import Estimated
from reaudit.stats.means import FEW
from reaudit.stats.proportions import divide, normal_quantile
from reaudit.stats.quality import auc

RECORDED_SHARE, SHARE_WHERE_RECORDED, RECORDED_AUC, GAP_RECOVERED = (
    "recorded_share",
    "estimated_share_where_recorded",
    "recorded_auc",
    "gap_recovered",
)
MISMATCH = "it differs from 1 by more than the calibration error allows, so that error was raised"
_LARGEST_ERROR = 1.0


def _figures(estimated: Estimated, level: float) -> Iterator[Row]:
    """Yield the rows of groups.csv that compare the estimate with the record.

    The share of a gap that is recovered is the audit's own estimate for an outcome that everyone in
    the group has, and nobody in the largest group. With perfect calibration it is 1.
    """
    if not len(rows := np.flatnonzero(estimated.recorded >= 0)):
        return
    unmixing, recorded = estimated.unmixing(rows), estimated.recorded[rows]
    weight, chance = unmixing.weight * unmixing.people.is_known, unmixing.people.chance
    weights = unmixing.weights()[:-1]
    shares = divide(weights, weights.sum(axis=1, keepdims=True))
    sizes = np.bincount(recorded, minlength=len(estimated.groups))
    for index, group in enumerate(estimated.groups):
        key, is_member = {"group": group, "n": sizes[index]}, recorded == index
        yield key | {"metric": RECORDED_SHARE, "value": divide(weight @ is_member, weight.sum())}
        expected = divide(chance[index] @ weight, weight.sum())
        yield key | {"metric": SHARE_WHERE_RECORDED, "value": expected}
        if min(sizes[index], len(rows) - sizes[index]) < FEW:
            continue
        yield key | {"metric": RECORDED_AUC, "value": auc(chance[index], is_member * 1, weight)}
        contrast = shares[index] - shares[sizes.argmax()]
        if index != sizes.argmax() and FEW * (contrast @ contrast) <= 1:
            value = contrast @ is_member
            half = normal_quantile(level) * np.linalg.norm(contrast * (is_member - chance[index]))
            key |= {"metric": GAP_RECOVERED, "reference": estimated.groups[sizes.argmax()]}
            yield key | {"value": value, "low": value - half, "high": value + half}


def against_the_record(estimated: Estimated, level: float) -> Estimated:
    """Raise a group's calibration error to the error that the record shows, if that is larger."""
    errors, figures = estimated.errors.copy(), [*estimated.checks]
    for row in _figures(estimated, level):
        index = estimated.groups.index(row["group"])
        if row["metric"] == GAP_RECOVERED:
            allowed = np.hypot(row["high"] - row["value"], normal_quantile(level) * errors[index])
            if abs(row["value"] - 1) > allowed:
                errors[index] = round(min(abs(row["value"] - 1), _LARGEST_ERROR), 3)
                row["note"] = MISMATCH
        figures.append(row)
    return replace(estimated, errors=errors, checks=figures)
