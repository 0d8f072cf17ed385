"""Checks that a query puts each row in one period, and in the right one."""

import re
from collections.abc import Callable
from datetime import date, timedelta

from reaudit.base.calendar import Period
from reaudit.base.errors import InputError

RowsBetween = Callable[[date, date, int | None], int]
"""Runs the query with this :start and :end, and counts its rows up to any limit."""

_DATE = r"(?:(?<![:\w]):(?:start|end)\b|cast\s*\(\s*:(?:start|end)\s+as\s+date\s*\))"
_ZONED_DATE = re.compile(
    rf"(?:{_DATE}|(?<!\w)\(\s*{_DATE}\s*\))\s+at\s+time\s+zone|\btimezone\s*\([^,()]*,\s*{_DATE}\s*\)",
    re.IGNORECASE,
)
_REMEDY = "Write decided >= :start AND decided < :end"
_DAY = timedelta(days=1)


def refuse_zoned_dates(query: str) -> None:
    """Reject AT TIME ZONE on :start or :end, which PostgreSQL would shift the wrong way."""
    if _ZONED_DATE.search(query):
        raise InputError(
            ":start and :end are dates, and PostgreSQL shifts a date the wrong way under AT TIME "
            "ZONE, so rows would fall in the wrong period. Write each as in CAST(:start AS "
            "timestamp) AT TIME ZONE 'America/New_York'."
        )


def check_boundaries(period: Period, rows_between: RowsBetween) -> None:
    """Probe the query with short periods at both ends, to check that no row is misplaced."""
    length = period.end - period.start
    for day in (period.start, period.end):
        # A list of everyone who was employed during a period is meant to overlap with the next.
        # Only such a query gives rows for a period that ends long before it starts.
        if rows_between(day, day, 1) and not rows_between(day, day - length, 1):
            raise InputError(
                f"the query gives rows when :start and :end are both {day}, so those rows would "
                f"count in two periods. :end is the first day of the next period. {_REMEDY}."
            )
    before, day, after = period.end - _DAY, period.end, period.end + _DAY
    # The whole comes first, so that a row which arrives meanwhile does not seem lost.
    if rows_between(before, after, None) > (
        rows_between(before, day, None) + rows_between(day, after, None)
    ):
        raise InputError(
            f"the query gives some rows around {day} to neither the period that ends there nor "
            f"the one that starts there, so they would never be audited. {_REMEDY}."
        )
