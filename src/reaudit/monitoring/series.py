"""One measure's evidence month by month, for the sequential test and the tests of change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reaudit.disparity.evidence.base import Evidence
from reaudit.disparity.evidence.period import Period, aligned
from reaudit.disparity.measures import Measure
from reaudit.settings.columns import Columns


@dataclass(frozen=True)
class Series:
    months: list[Evidence]
    """Each month's evidence, on the same groups. It is empty for a month that cannot be pooled."""
    is_measured: list[bool]
    """False for a month that did not measure it, or did so by a method since corrected."""
    informative: int
    """The number of months with usable evidence."""

    def over(self, start: int = 0, end: int | None = None) -> Evidence:
        """Pool the evidence of months `start` to `end` (exclusive)."""
        first, *later = self.months[start:end]
        return first.pooled(later)


def series_of(
    periods: Sequence[Period], measure: Measure, columns: Columns, *, with_strata: bool
) -> Iterator[Series]:
    """Yield a series for each of the latest month's attributes, and optionally each stratum."""
    months = [period.evidence(measure, columns) for period in periods]
    attributes = [attribute for attribute, stratum in months[-1] if not stratum]
    cells = {cell for month in months for cell in month if cell[0] in attributes}
    cells = {(attribute, stratum) for attribute, stratum in cells if with_strata or not stratum}
    for cell in sorted(cells, key=lambda cell: (attributes.index(cell[0]), cell[1])):
        given = [month.get(cell) for month in months]
        can_tell = [evidence is not None and evidence.can_be_pooled for evidence in given]
        yield Series(
            [
                e if tells else e.emptied()
                for e, tells in zip(aligned(given), can_tell, strict=True)
            ],
            [evidence is not None for evidence in given],
            sum(can_tell),
        )
