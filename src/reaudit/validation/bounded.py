"""A bounded share of a large table's rows, for Great Expectations, which needs them in memory."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_CELLS = 10_000_000


class BoundedRows:
    """Every row of a small table. Of a large one, a seeded sample and each column's first value,
    so that a column is blank here only if it is blank throughout.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self.share = min(1.0, math.ceil(MAX_CELLS / max(columns, 1)) / max(rows, 1))
        self.parts: list[pa.RecordBatch] = []
        self._witnessed: set[str] = set()
        self._random = np.random.default_rng(0)

    def choose(self, rows: int) -> np.ndarray:
        return self._random.random(rows) < self.share

    def add(self, batch: pa.RecordBatch) -> None:
        chosen = self.choose(len(batch))
        for name in set(batch.column_names) - self._witnessed:
            if batch[name].null_count < len(batch):
                chosen[pc.index(batch[name].is_valid(), True).as_py()] = True
                self._witnessed.add(name)
        self.parts.append(batch.filter(chosen))
