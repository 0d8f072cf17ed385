"""What snapshots' names say about time. Nothing here imports a numeric library."""

import math
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from reaudit.base.errors import InputError

_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_PARTS = {
    "Y": r"(?P<year>(?:19|20)\d\d)",
    "MM": r"(?P<part>0[1-9]|1[0-2])",
    "M": r"(?P<part>\d\d?)",
    "D": r"(?P<day>\d\d?)",
    "NAME": rf"(?<![^\W\d_])(?P<part>{'|'.join(_NUMBERS)})(?![^\W\d_])",
    "UNIT": r"(?P<unit>(?<![a-z])(?:q|h|w|wk|week|p|m))",
    "_": r"[-_., ]+",
}
_SPELLINGS = [
    re.compile(rf"(?<!\d){spelling.format(**_PARTS)}(?!\d)")
    for spelling in (
        r"{Y}(?:{_})?{NAME}(?:(?:{_})?{D})?",
        r"{D}(?:{_})?{NAME}(?:{_})?{Y}",
        r"{NAME}(?:{_})?(?:{D}{_})?{Y}",
        r"{Y}{_}(?P<part>\d\d)(?:{_}{D})?",
        r"{M}{_}{D}{_}{Y}",
        r"{UNIT}{M}(?:{_})?{Y}",
        r"(?<![a-z]){M}{_}{Y}",
        r"{Y}(?:{_}|(?:{_})?{UNIT}){M}(?:{_}{D})?",
        r"{Y}{MM}(?P<day>\d\d)?",
        r"{MM}{Y}",
    )
]
_NUMBERS_THEN_YEAR = _SPELLINGS[4]
_TWO_SHORT_NUMBERS = re.compile(r"(?<!\d)(0?[1-9]|1[0-2])[-_. ](\d\d)(?!\d)")
_ANOTHER_VERSION = re.compile(r"(?<![a-z])(v\d|rev(?!o)|correct|final|fixed|restated|copy)")
_RENAME = "Name each file with its year and then its month, as in 2026-03.csv"


class Date(NamedTuple):
    year: int
    part: int
    """The month, or the number of the `unit`."""
    day: int
    """The day of the month, or 0 if the name has none."""
    unit: str
    """The kind of period, such as q for a quarter or w for a week. Empty for a month."""


def date_in(name: str, *, day_first: bool = False) -> Date | None:
    """Parse the date in a name, if any. `day_first` resolves ambiguous ones such as 01-02-2026."""
    spelling, found = next(
        ((s, found) for s in _SPELLINGS if (found := s.search(name.casefold()))), (None, None)
    )
    if found is None:
        return None
    parts = found.groupdict()
    part, day = _NUMBERS.get(parts["part"]) or int(parts["part"]), int(parts.get("day") or 0)
    if spelling is _NUMBERS_THEN_YEAR and day <= 12 and (day_first or part > 12):
        part, day = day, part
    return Date(int(parts["year"]), part, day, parts.get("unit") or "")


def time_order(name: str, *, day_first: bool = False) -> tuple[list[str | int], str]:
    """A sort key: by the date in the name, and then with digits read as numbers."""
    date = date_in(name, day_first=day_first)
    parts = re.split(r"([0-9]+)", f"{date.year}-{date.part}-{date.day} {name}" if date else name)
    return [int(part) if i % 2 else part.casefold() for i, part in enumerate(parts)], name


def is_past(snapshot: str, last: str) -> bool:
    """Whether it comes after `last`, which may be only a date. Raises ValueError if unclear."""
    now, end = date_in(snapshot), date_in(last)
    if now and end and now.unit[:1] == end.unit[:1]:
        if end != date_in(last, day_first=True):
            raise ValueError("its day and its month could be read either way round")
        return now[:3] > end[:3] if end.day else now[:2] > end[:2]
    if now or end or len({re.sub(r"\d+", "", name.casefold()) for name in (snapshot, last)}) > 1:
        raise ValueError(f"it must be spelt like a snapshot's name, such as {snapshot}")
    return time_order(snapshot)[0] > time_order(last)[0]


def in_time_order(names: Iterable[str]) -> list[str]:
    """Sort snapshot names by time. Raises InputError if their order is ambiguous."""
    ordered = sorted(set(names), key=time_order)
    for earlier, later in pairwise(ordered):
        if cause := _doubt(earlier, later):
            raise InputError(
                f"It is not clear whether the snapshot {earlier} comes before {later}: {cause}. "
                f"{_RENAME}, and `reaudit withdraw` any audit published under the old name."
            )
    undated = [name for name in ordered if date_in(name) is None]
    short = [(found, name) for name in undated if (found := _TWO_SHORT_NUMBERS.search(name))]
    months = [12 * int(found[2]) + int(found[1]) for found, _ in short]
    if months != sorted(months) and max(months) - min(months) <= 3 * len(months):
        raise InputError(
            f"The order of the snapshots {short[0][1]} to {short[-1][1]} is not clear: they seem "
            f"to put the month before a year of two digits. {_RENAME}."
        )
    return ordered


def _doubt(earlier: str, later: str) -> str:
    if time_order(earlier, day_first=True) > time_order(later, day_first=True):
        return "the day and the month could be read either way round"
    if date_in(earlier) or date_in(later):
        return ""
    first, second = (set(re.findall(r"[^\W\d_]{3,}", n.casefold())) for n in (earlier, later))
    if (first - second) & _NUMBERS.keys() and (second - first) & _NUMBERS.keys():
        return "they name a month, but no year of four digits"
    has_years = all(re.search(rf"(?<!\d){_PARTS['Y']}(?!\d)", name) for name in (earlier, later))
    is_same_year = re.findall(r"\d+", earlier) == re.findall(r"\d+", later)
    leads_with_word = not earlier[0].isdigit()
    if has_years and first - second and second - first and (is_same_year or leads_with_word):
        return "they differ in a word that is not an English month"
    return ""


def is_same_period(one: str, other: str) -> bool:
    """Whether two names are versions of one period, such as 2026-01 and 2026-01_corrected.

    2026-01_north and 2026-01_south are not.
    """
    first, second = date_in(one), date_in(other)
    if first is None or second is None or first._replace(day=0) != second._replace(day=0):
        return False
    shorter, longer = sorted((one.casefold(), other.casefold()), key=len)
    is_extended = longer.startswith(shorter) and not longer[len(shorter) :][:1].isdigit()
    return is_extended or (first == second and bool(_ANOTHER_VERSION.search(shorter + longer)))


def skipped_months(names: list[str]) -> list[str]:
    """The months missing between the names, given their spacing: quarterly names skip none."""
    dates = [date for name in names if (date := date_in(name))]
    if len(dates) < len(names) or any(date.unit or date.part > 12 for date in dates):
        return []
    months = {12 * date.year + date.part - 1 for date in dates}
    step = math.gcd(*(month - min(months) for month in months))
    expected = range(min(months), max(months), step) if step else []
    return [f"{month // 12}-{month % 12 + 1:02}" for month in expected if month not in months]
