"""Withholds one more cell where subtracting the rounded figures would, by chance, come close."""

import math
from collections import defaultdict
from dataclasses import replace

from reaudit.base.matching import JOINT
from reaudit.disclosure.cells import Cells, Key
from reaudit.disclosure.sums import stored_mean
from reaudit.stats.rounding import rounded

_CLOSE = 0.1
"""A group's total less its published parts must miss the rest by at least this share of it."""


def with_complements(cells: Cells) -> Cells:
    """Withhold one more cell wherever subtraction would come close to revealing a small one.

    Whole groups are never withheld for this, since the findings are about them.
    """
    withheld: set[Key] = set()
    for (whole, _), parts in _breakdowns(cells).items():
        shown = [k for k in parts if k not in withheld and _has_mean(k, cells)]
        rest = cells.rows(whole) - sum(map(cells.rows, shown))
        repeats = sum(cells.rows(k) - cells.means[k].people for k in parts if cells.is_small(k))
        is_exposed = 0 < rest - repeats < cells.min_people and _has_mean(whole, cells)
        if shown and is_exposed and _comes_close(whole, shown, cells):
            withheld.add(min(shown, key=cells.rows))
    return replace(cells, complements=frozenset(withheld))


def _breakdowns(cells: Cells) -> dict[tuple[Key, str], list[Key]]:
    """Each cell's parts, by the column of strata or the intersection that divides it."""
    found = defaultdict(list)
    for key in (key for key in cells.means if key[0] in cells.rounded):
        subject, attribute, stratum, group = key
        if stratum:
            found[(subject, attribute, "", group), stratum.partition("=")[0]].append(key)
        if JOINT in attribute and group:
            for column, part in zip(attribute.split(JOINT), group.split(JOINT), strict=False):
                found[(subject, column, stratum, part), attribute].append(key)
    return found


def _has_mean(key: Key, cells: Cells) -> bool:
    return key in cells.means and not cells.is_small(key) and math.isfinite(cells.means[key].mean)


def _comes_close(whole: Key, parts: list[Key], cells: Cells) -> bool:
    """Whether subtracting published means or sums gives nearly the withheld remainder."""
    keys = [whole, *parts]
    exact = [cells.means[key].mean for key in keys]
    given = [rounded(mean, cells.level_step(key)) for key, mean in zip(keys, exact, strict=True)]

    def rest(means: list[float]) -> float:
        first, *others = (cells.rows(key) * mean for key, mean in zip(keys, means, strict=True))
        return first - sum(others)

    published = given, [stored_mean(key, cells) for key in keys]
    return any(abs(rest(means) - rest(exact)) < _CLOSE * abs(rest(exact)) for means in published)
