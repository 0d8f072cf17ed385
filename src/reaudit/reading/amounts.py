"""Reads a price, a limit, a wage or a challenger's score."""

import pyarrow as pa

from reaudit.reading.categories import as_floats
from reaudit.reading.cells import Cells
from reaudit.reading.codes import CodeWatch
from reaudit.settings.columns import Amount


class AmountReader:
    def __init__(self, settings: Amount) -> None:
        self._is_log, self._codes = settings.scale == "log", CodeWatch()

    def read(self, cells: Cells) -> pa.Array:
        amounts = cells.numbers("If it means no amount, list it in ingest.missing_in")
        if self._is_log and (unusable := amounts <= 0).any():
            cells.refuse(
                int(unusable.argmax()),
                "under scale: log an amount must be above 0. If it means no amount, list it in "
                "ingest.missing_in",
            )
        self._codes.see(cells, amounts)
        return as_floats(amounts)

    def finish(self) -> None:
        self._codes.finish("ingest.missing_in")
