"""Reads a price, a limit, a wage or a challenger's score."""

import numpy as np
import pyarrow as pa

from reaudit.base.errors import InputError
from reaudit.base.matching import counted
from reaudit.reading.categories import as_floats
from reaudit.reading.cells import Cells
from reaudit.reading.codes import CodeWatch
from reaudit.settings.columns import Amount

_NOTABLE_ZEROS, _FAR = 0.01, 2.5
"""Zeros are doubted if they lie so many standard deviations from the mean of the rest. They must
also be this share of the rows, or have no other value near them."""


class AmountReader:
    def __init__(self, settings: Amount) -> None:
        self._settings, self._codes, self._name = settings, CodeWatch(), ""
        self._zeros, self._moments, self._least = 0, np.zeros(3), np.inf

    def read(self, cells: Cells, is_refused: np.ndarray | bool = False) -> pa.Array:
        """`is_refused` marks the people who were not favoured, whose 0 may mean no amount."""
        amounts = cells.numbers("If it means no amount, list it in ingest.missing_in")
        is_zero, self._name = amounts == 0, cells.name
        unusable = (amounts < 0) | (is_zero & ~np.asarray(is_refused))
        if self._settings.scale == "log" and unusable.any():
            cells.refuse(
                int(unusable.argmax()),
                "under scale: log an amount must be above 0. Use scale: linear, under which people "
                "who received nothing count in the mean",
            )
        self._codes.see(cells, amounts)
        if 0 not in cells.conventions.genuine:
            others = amounts[~is_zero & ~np.isnan(amounts)].astype(float)
            self._moments += len(others), others.sum(), others @ others
            self._least = others.min(initial=self._least)
            self._zeros += int((is_zero & ~np.asarray(is_refused)).sum())
        return as_floats(amounts)

    def finish(self) -> None:
        self._codes.finish("ingest.missing_in")

    def check_zeros(self) -> None:
        """A price of 0 would count as the best price, and so could hide an overcharge."""
        name, (rows, total, squares) = self._name, self._moments
        is_apart = total**2 > _FAR**2 * (rows * squares - total**2)
        is_alone = self._zeros > 0 and self._least * rows > total / 4
        is_doubted = is_apart and (is_alone or self._zeros > _NOTABLE_ZEROS * rows)
        if self._settings.better == "lower" and is_doubted:
            raise InputError(
                f"{name!r} holds 0 in {counted(self._zeros, 'row')}, apart from its other numbers, "
                "and that would count as the best outcome. If 0 stands for people who got no "
                "offer, name the decision or the stages in columns, or set ingest.missing_in: "
                f"{{{name}: [0]}}. If it is real, set ingest.genuine: {{{name}: [0]}}."
            )
