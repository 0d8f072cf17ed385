"""Protected attributes, their intersections, and each one's reference group."""

from typing import Protocol

import numpy as np

from reaudit.base.matching import JOINT, group_key
from reaudit.settings.columns import Columns


def attributes_of(columns: Columns) -> dict[str, list[str]]:
    """Each measured attribute, with the protected columns it is made of."""
    singles = [[name] for name in columns.protected]
    return {JOINT.join(parts): parts for parts in singles + columns.intersections}


def named_reference(attribute: str, columns: Columns) -> str | None:
    """The reference group named in params, or None. An intersection needs one for every part."""
    names = [columns.protected[part].reference for part in attributes_of(columns)[attribute]]
    return None if None in names else JOINT.join(map(str, names))


def is_area_only(attribute: str, columns: Columns) -> bool:
    """Whether a part of the attribute is inferred from a ZIP code with no name."""
    return any(columns.protected[part].is_area_only for part in attributes_of(columns)[attribute])


class Sizes(Protocol):
    """Each group's size and rate, as in `Proportion`. Only the order of the rates matters."""

    @property
    def rate(self) -> np.ndarray: ...
    @property
    def total(self) -> np.ndarray: ...
    @property
    def rows(self) -> np.ndarray: ...
    @property
    def support(self) -> np.ndarray: ...


class Grouping(Protocol):
    @property
    def attribute(self) -> str: ...
    @property
    def groups(self) -> list[str]: ...
    @property
    def is_estimated(self) -> bool: ...


def reference_of(
    cells: Grouping, share: Sizes, columns: Columns, min_size: int, sign: int = 1
) -> int | None:
    """The index of the reference: the named group, or else the best-off group of sufficient size.

    Best off means the highest rate or mean, or the lowest if `sign` is −1. If no group is large
    enough to assess, all are considered. Returns None if the named group, or every group, has no
    rows here.
    """
    named = named_reference(cells.attribute, columns)
    if named is not None:
        keys = [group_key(group) for group in cells.groups]
        return keys.index(group_key(named)) if group_key(named) in keys else None
    if not np.any(share.total > 0):
        return None
    large = (share.support >= min_size) & (share.total > 0)
    if cells.is_estimated and not large.any():
        return int(np.argmax(share.support))
    standing = np.where(large if large.any() else share.total > 0, sign * share.rate, -np.inf)
    return int(np.lexsort((share.rows, standing))[-1])
