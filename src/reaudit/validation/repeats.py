"""Detects repeated ids. It reads every row, because a sample would miss most duplicates."""

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base.matching import counted
from reaudit.settings.ingest import Action
from reaudit.validation.results import CheckResult, check_result


class SeenIds:
    """Stores an 8-byte hash per id. With 50 million ids, one file in 15,000 has a collision."""

    def __init__(self, rows: int) -> None:
        self._hashes, self._filled = np.empty(rows, np.uint64), 0

    def add(self, ids: pa.Array) -> None:
        texts = ids.drop_null().to_numpy(zero_copy_only=False)
        start, self._filled = self._filled, self._filled + len(texts)
        self._hashes[start : self._filled] = pd.util.hash_array(texts, categorize=False)

    def check(self, column: str, action: Action) -> CheckResult:
        hashes = self._hashes[: self._filled]
        hashes.sort()
        is_as_next = hashes[1:] == hashes[:-1]
        rows = int((np.r_[is_as_next, False] | np.r_[False, is_as_next]).sum())
        fault = (
            f"Ids repeat in {column!r}, so some people count more than once. "
            f"This concerns {counted(rows, 'row')}."
        )
        return check_result("repeated_id", column, fault if rows else "", action)
