"""How far the people who are left out could move a gap between two means."""

from typing import Any, NamedTuple

import numpy as np

from reaudit.stats.proportions import divide

_SHARES = np.linspace(0.02, 1, 50) ** 2
_UNEQUAL_Z, _FAR = 2, 3
_MANY_FREE = 0.05
"""Missing prices count as waived only if the groups' missing shares differ by more than this."""


class Side(NamedTuple):
    """A summary of one group's outcomes, on the scale of the gap."""

    rows: Any
    blank: Any
    """The number of additional rows whose outcome is missing."""
    weight: Any
    mean: Any
    spread: Any
    """The standard deviation."""
    from_nothing: Any
    """The distance from the mean to an outcome of zero."""


def shift_by_ungrouped(side: Side, ungrouped: Side, direction: int) -> np.ndarray:
    """The furthest the mean could move in `direction` if people of unknown group belonged here.

    The mean of a share q of them lies within σ·√((1 − q) / q) of the mean of all (Cantelli).
    Where their outcomes are not stored, they are taken to vary twice as much as this side's.
    """
    q = _SHARES.reshape(-1, *[1] * np.ndim(side.mean))
    spread = np.where(np.isnan(ungrouped.mean), 2 * side.spread, ungrouped.spread)
    apart = np.nan_to_num(direction * (ungrouped.mean - side.mean)) + spread * np.sqrt((1 - q) / q)
    shifts = apart * divide(q * ungrouped.weight, side.weight + q * ungrouped.weight)
    return np.asarray(np.fmax(np.fmax.reduce(shifts, axis=0), 0))


def shift_by_blanks(group: Side, rival: Side, sign: int) -> np.ndarray:
    """How far the gap would move if missing outcomes were one standard deviation worse.

    "Worse" means to the group's disadvantage. If one side has significantly more missing outcomes,
    the excess is not missing at random. It is taken as zero if that disadvantages the group, and
    otherwise as three standard deviations from the mean.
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
