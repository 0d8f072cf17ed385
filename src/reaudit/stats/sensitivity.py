"""How far the people who are left out could move a gap between two means."""

from typing import Any, NamedTuple

import numpy as np

from reaudit.stats.proportions import divide

_SHARES = np.linspace(0.02, 1, 50) ** 2
_UNEQUAL_Z, _FAR = 2, 3
_MANY_FREE = 0.05
"""Blank prices are taken as waived only from this difference in their shares on."""


class Side(NamedTuple):
    """Some people's outcomes, on the scale of the gap."""

    rows: Any
    blank: Any
    """Further rows, with no outcome."""
    weight: Any
    mean: Any
    spread: Any
    """The standard deviation."""
    from_nothing: Any
    """How far an outcome of nothing at all lies from the mean."""


def shift_by_ungrouped(side: Side, ungrouped: Side, direction: int) -> np.ndarray:
    """The most that the mean could move that way, were any of the ungrouped people on this side.

    The mean of a share q of them lies within σ·√((1 − q) / q) of the mean of all (Cantelli).
    Where their outcomes are not stored, they are taken to vary twice as much as this side's.
    """
    q = _SHARES.reshape(-1, *[1] * np.ndim(side.mean))
    spread = np.where(np.isnan(ungrouped.mean), 2 * side.spread, ungrouped.spread)
    apart = np.nan_to_num(direction * (ungrouped.mean - side.mean)) + spread * np.sqrt((1 - q) / q)
    shifts = apart * divide(q * ungrouped.weight, side.weight + q * ungrouped.weight)
    return np.asarray(np.fmax(np.fmax.reduce(shifts, axis=0), 0))


def shift_by_blanks(group: Side, rival: Side, sign: int) -> np.ndarray:
    """The gap's change if blank outcomes lay a standard deviation out, against the group.

    Where one side has significantly more blanks, those are not at random. They stand for nothing
    received if that would tell against the group, and otherwise lie three deviations out.
    """
    sizes = [side.rows + side.blank for side in (group, rival)]
    own, theirs = divide(group.blank, sizes[0]), divide(rival.blank, sizes[1])
    both = divide(group.blank + rival.blank, sizes[0] + sizes[1])
    error = np.sqrt(both * (1 - both) * (divide(1, sizes[0]) + divide(1, sizes[1])))
    excess = np.where(np.abs(own - theirs) > _UNEQUAL_Z * error, np.abs(own - theirs), 0)
    far = _FAR * np.where(own > theirs, group.spread, rival.spread)
    is_nothing = (sign * (own - theirs) > 0) & ((sign > 0) | (excess > _MANY_FREE))
    distance = np.where(is_nothing, group.from_nothing, far)
    return np.asarray(np.fmax(own * group.spread + theirs * rival.spread, excess * distance))
