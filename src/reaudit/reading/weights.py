"""Sample weights, and whether they are really counts of people."""

import numpy as np

from reaudit.base.matching import name_key
from reaudit.reading.account import Account
from reaudit.reading.cells import Cells

_COUNT_NAMES = (
    "n",
    "count",
    "cnt",
    "freq",
    "frequency",
    "people",
    "persons",
    "headcount",
    "applicants",
)


def is_named_like_a_count(name: str) -> bool:
    return name_key(name).strip("_") in _COUNT_NAMES


class Weights:
    def __init__(self) -> None:
        self._are_whole, self._largest = True, 0.0

    def read(self, cells: Cells) -> np.ndarray:
        weights = cells.numbers("columns.weight needs one in every row")
        if (unusable := ~(weights >= 0)).any():
            cells.refuse(
                int(unusable.argmax()),
                "a weight must be a number from 0 up. Mend it, or leave the row out with "
                "ingest.keep",
            )
        self._are_whole = self._are_whole and bool((weights == np.floor(weights)).all())
        self._largest = max(self._largest, weights.max())
        return weights

    def finish(self, name: str, account: Account) -> None:
        if self._are_whole and self._largest > 1:
            tell = account.warn if is_named_like_a_count(name) else account.note
            tell(
                f"The weights in {name!r} are all whole numbers. If they count people, give the "
                "column as columns.count: as weights, they leave the audit far less sure."
            )
