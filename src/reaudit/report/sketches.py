"""Drawings the size of a word. They need no numeric library, since the index has them too."""

from collections.abc import Sequence

from markupsafe import Markup

from reaudit.report.page import render


def sparkline(values: Sequence[float | None], limit: float | None) -> Markup:
    """One value for each snapshot, or None where it has none. Empty with fewer than two."""
    known = [(at, value) for at, value in enumerate(values) if value is not None]
    if len(known) < 2:
        return Markup()
    heights = [value for _, value in known] + ([] if limit is None else [limit])
    low, span = min(heights), (max(heights) - min(heights)) or 1

    def y(value: float) -> float:
        return round(21 - 18 * (value - low) / span, 1)

    points = [(round(3 + 66 * at / (len(values) - 1), 1), y(value)) for at, value in known]
    return render("sparkline", points=points, limit=None if limit is None else y(limit))
