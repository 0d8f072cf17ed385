"""Codes for "no answer", such as an age of 8888, among numbers that are to be cut or averaged."""

import numpy as np

from reaudit.base.errors import InputError
from reaudit.base.matching import counted
from reaudit.reading.cells import Cells

_REPEATED = [int(digit * length) for digit in "789" for length in range(2, 10)]
_HIGH = {
    9,
    97,
    98,
    99.9,
    99.99,
    997,
    998,
    999.9,
    999.99,
    1111,
    9997,
    9998,
    99997,
    99998,
    *_REPEATED,
}
CODES = frozenset({*_HIGH, *(-code for code in _HIGH), -1, -7, -8})
_GLANCE = 1000
_MIN_SPIKE = 3


class CodeWatch:
    """Watches a column, batch by batch, for missing-value codes far from its other numbers."""

    def __init__(self) -> None:
        self._name, self._rows, self._distinct = "", dict[float, int](), set[float]()
        self._low, self._high = np.inf, -np.inf

    def see(self, cells: Cells, numbers: np.ndarray) -> None:
        self._name, people = cells.name, cells.people
        codes = {*cells.as_stored(CODES)} - {*cells.as_stored(cells.conventions.genuine)}
        for extreme in (np.fmax.reduce, np.fmin.reduce):
            while len(numbers) and (code := round(float(extreme(numbers)), 4)) in codes:
                is_code = numbers == extreme(numbers)
                rows = is_code if people is None else people[is_code]
                self._rows[code] = self._rows.get(code, 0) + int(rows.sum())
                numbers, people = numbers[~is_code], people if people is None else people[~is_code]
        if len(numbers):
            self._low = np.fmin(self._low, np.fmin.reduce(numbers))
            self._high = np.fmax(self._high, np.fmax.reduce(numbers))
        if len(self._distinct) < _GLANCE:
            glance = numbers[:: len(numbers) // _GLANCE + 1]
            self._distinct.update(glance[~np.isnan(glance)].tolist())

    @property
    def doubted(self) -> list[float]:
        """The suspected codes. One that is in line with the other numbers extends their range."""
        low, high, doubted = self._low, self._high, []
        for code in sorted(self._rows, key=abs) if low < high else []:
            if self._stands_apart(code, low, high):
                doubted.append(code)
            else:
                low, high = min(low, code), max(high, code)
        return doubted

    def _stands_apart(self, code: float, low: float, high: float) -> bool:
        gap, span = max(code - high, low - code), high - low
        if gap > 3 * max(span, abs(high), abs(low)):
            return True
        if gap <= 0 or len(self._distinct) < 4:
            return False
        if code < 0:
            return low >= 0 and (gap > 1 or len(self._distinct) > 10)
        return gap >= span or (gap >= max(span / 4, 5) and self._rows[code] >= _MIN_SPIKE)

    def finish(self, where: str) -> None:
        """Raise InputError if a code is suspected. `where` is the params key for listing it."""
        if doubted := self.doubted:
            codes = ", ".join(f"{code:.15g}" for code in doubted)
            rows = counted(sum(self._rows[code] for code in doubted), "row")
            raise InputError(
                f"{self._name!r} holds {codes} in {rows}, apart from its other numbers, and would "
                f"count as if that were real. If it is a code for no answer, list it in {where} "
                f"or ingest.missing. If it is real, set ingest.genuine: "
                f"{{{self._name}: [{codes}]}}."
            )
