"""Months, quarters, ISO weeks and years, as the periods that a source is cut into."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from reaudit.base.periods import Date, date_in

_SPELLING = re.compile(r"((?:19|20)\d\d)(?:-([qw]?)(\d\d?))?")
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True, order=True)
class Period:
    start: date
    unit: Literal["month", "quarter", "week", "year"]

    @classmethod
    def named(cls, name: str) -> "Period":
        try:
            match _SPELLING.fullmatch(name.strip().lower()):
                case None:
                    raise ValueError
                case found if found[3] is None:
                    return cls(date(int(found[1]), 1, 1), "year")
                case found if found[2] == "w":
                    return cls(date.fromisocalendar(int(found[1]), int(found[3]), 1), "week")
                case found if found[2] == "q":
                    return cls(date(int(found[1]), 3 * int(found[3]) - 2, 1), "quarter")
                case found:
                    return cls(date(int(found[1]), int(found[3]), 1), "month")
        except ValueError:
            raise ValueError(
                f"{name!r} is no period. Write a month, quarter, week or year, as in 2026-01, "
                "2026-Q1, 2026-W05 or 2026"
            ) from None

    @property
    def end(self) -> date:
        """The first day after the period."""
        if self.unit == "week":
            return self.start + timedelta(weeks=1)
        years, month = divmod(self.start.month - 1 + _MONTHS_IN[self.unit], 12)
        return date(self.start.year + years, month + 1, 1)

    @property
    def next(self) -> "Period":
        return Period(self.end, self.unit)

    @property
    def name(self) -> str:
        spellings = {"month": "%Y-%m", "week": "%G-W%V", "year": "%Y"}
        quarter = f"%Y-Q{(self.start.month + 2) // 3}"
        return self.start.strftime(spellings.get(self.unit, quarter))

    def is_named_by(self, snapshot: str) -> bool:
        """Whether the snapshot's name refers to this period, as loans_Jan-2026 does to January."""
        if self.unit == "year":
            return re.findall(r"\d+", snapshot) == [self.name]
        return _without_day(snapshot) == _without_day(self.name)


def _without_day(name: str) -> Date | None:
    found = date_in(name)
    return found and found._replace(day=0, unit=found.unit[:1].strip("m"))
