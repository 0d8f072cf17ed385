"""A bounded share of a large table's rows, for Great Expectations, which needs them in memory."""

import math
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base import rows as schema

MAX_CELLS = 10_000_000


class BoundedRows:
    """Every row of a small table. Of a large one, a seeded sample and each column's first two
    values, so that a column is blank or constant here only if it is so throughout.
    """

    def __init__(self, rows: int, columns: int) -> None:
        self.share = min(1.0, math.ceil(MAX_CELLS / max(columns, 1)) / max(rows, 1))
        self.parts: list[pa.RecordBatch] = []
        self._witnessed: dict[str, list[object]] = defaultdict(list)
        self._random = np.random.default_rng(0)

    def add(self, batch: pa.RecordBatch) -> None:
        chosen = self._random.random(len(batch)) < self.share
        for name in batch.column_names:
            values, seen = batch[name], self._witnessed[name]
            wanted = 2 if name == schema.WEIGHT or name.startswith(schema.GROUP) else 1
            while len(seen) < wanted:
                is_new = pc.not_equal(values, seen[0]) if seen else values.is_valid()
                if (first := pc.index(is_new, True).as_py()) < 0:
                    break
                chosen[first] = True
                seen.append(values[first].as_py())
        self.parts.append(batch.filter(chosen))
