"""Checks that the numbers at which params cut a column fit the numbers that it holds."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from reaudit.base.errors import InputError
from reaudit.base.matching import counted
from reaudit.reading.cells import Cells

SCALE_ADVICE = "A percent is read as 40 from the text 40%, but as 0.4 from a workbook's cell"
MIN_ROWS_FOR_A_SCALE = 20
"""Fewer numbers than this say too little about a column's scale."""
_NEARLY_ALL, _STRAY, _FAR = 0.95, 0.02, 3
_BY_CHANCE = 1e-4
"""More than this share of rows within rounding error of a cut is unlikely to be chance."""


class CutWatch:
    """Sees a column's numbers a batch at a time, and refuses cuts that cannot be meant for them.

    `key` is where params give the cuts. A `split` is meant to have people on both sides. A `rare`
    one, such as a label's, may have nobody near it. A `bound`, a filter's, may only keep out
    impossible numbers.
    """

    def __init__(
        self, key: str, cuts: Iterable[float | None], purpose: Literal["split", "rare", "bound"]
    ) -> None:
        self._key, self._purpose = key, purpose
        self._cuts = [cut for cut in cuts if cut is not None]
        self._name, self._genuine = "", frozenset[float]()
        self._rows = self._above_one = self._fractions = 0
        self._low, self._high = np.inf, -np.inf
        self._has_fractions = self._has_percent_signs = False
        self._rounded_off: dict[float, int] = {}

    def see(self, cells: Cells, numbers: np.ndarray, *, upper: float | None = None) -> None:
        """Record one batch. A number equal to a cut counts as above it, unless that is `upper`."""
        self._name, self._genuine = cells.name, cells.conventions.genuine
        self._rows += cells.count(~np.isnan(numbers))
        self._above_one += cells.count(numbers > 1)
        self._fractions += cells.count((numbers > 0) & (numbers < 1))
        self._low = np.fmin(self._low, np.fmin.reduce(numbers))
        self._high = np.fmax(self._high, np.fmax.reduce(numbers))
        if self._low >= -1 and self._high <= 1 and not self._has_fractions:
            self._has_fractions = bool((numbers % 1 > 0).any())
        if not cells.holds_numbers and cells.as_numbers.is_adorned:
            self._has_percent_signs |= bool(cells.as_numbers.match("%").any())
        for cut in (cut for cut in self._cuts if abs(cut) < 2**24):
            error = float(np.float32(cut)) - cut
            if error > 0 if cut == upper else error < 0:
                low, high = sorted((cut, cut + 2 * error))
                rows = cells.count((numbers > low) & (numbers < high))
                self._rounded_off[cut] = self._rounded_off.get(cut, 0) + rows

    def finish(self) -> None:
        for cut, rows in self._rounded_off.items():
            if rows > _BY_CHANCE * self._rows and cut not in self._genuine:
                raise InputError(
                    f"{self._name!r} holds about {float(np.float32(cut)):.9g} in "
                    f"{counted(rows, 'row')}. That is how a 4-byte float stores {cut:.15g}, but "
                    f"it falls on the other side of the {cut:.15g} in {self._key}. Round the "
                    f"column when you export it. {self._if_it_is_meant(cut)}"
                )
        misfits = list(filter(self._is_off_scale, self._cuts))
        if misfits and (self._purpose == "bound" or misfits == self._cuts):
            raise InputError(
                f"{self._key} cuts {self._name!r} at {misfits[0]:.15g}, but its numbers run from "
                f"{self._low:.6g} to {self._high:.6g}, so the two seem to be on different scales. "
                f"{SCALE_ADVICE}. Give the cut on the file's scale. "
                + self._if_it_is_meant(misfits[0])
            )

    def _is_off_scale(self, cut: float) -> bool:
        if cut in self._genuine or self._rows < MIN_ROWS_FOR_A_SCALE:
            return False
        largest = max(-self._low, self._high)
        if self._has_fractions and largest <= 1 and abs(cut) > max(1, _FAR * largest):
            return self._purpose != "bound" or abs(cut) < 100 * largest
        # A few rows may have been typed on the cut's scale.
        are_fractions = self._fractions > self._rows / 2 and self._above_one < _STRAY * self._rows
        if are_fractions and cut > _FAR and self._purpose == "split":
            return True
        may_be_percents = self._purpose != "bound" and self._high <= 100
        is_fraction = 0 < cut < 1 and self._above_one > _NEARLY_ALL * self._rows
        if is_fraction and (may_be_percents or self._has_percent_signs):
            return True
        is_far = cut > _FAR * self._high > 0 or 0 < _FAR * cut < self._low
        return is_far and self._purpose == "split"

    def _if_it_is_meant(self, cut: float) -> str:
        return f"If both are right, set ingest.genuine: {{{self._name}: [{cut:.15g}]}}."
