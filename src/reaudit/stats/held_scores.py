"""Scores are held until every part is read, since medians and ranks cannot be summed over parts."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.stats.sums import sums_by_index

_GLANCE = 4096
_MAX_PAIRS = 1 << 20


@dataclass(frozen=True)
class Scores:
    """One part's scores: an entry for each row or, where values repeat, for each cell and value."""

    cell: np.ndarray
    value: np.ndarray
    weight: np.ndarray | None = None
    """Each row's weight, if rows are weighted."""
    merged: np.ndarray | None = None
    """(rows, Σw, Σw²) of each entry, if entries stand for several rows."""

    @classmethod
    def of(cls, score: pa.Array, cell: np.ndarray, weight: np.ndarray | None) -> Self:
        if score.null_count:
            scored = score.is_valid().to_numpy(zero_copy_only=False)
            score, cell = score.drop_null(), cell[scored]
            weight = weight if weight is None else weight[scored]
        if len(pc.unique(score[:_GLANCE])) <= _GLANCE // 4 < len(score):
            coded = pc.dictionary_encode(score)
            values = coded.dictionary.to_numpy()
            if (size := (int(cell.max()) + 1) * len(values)) <= _MAX_PAIRS:
                sums = sums_by_index(cell * len(values) + coded.indices.to_numpy(), weight, size)
                cells, positions = np.divmod(used := np.flatnonzero(sums[:, 0]), len(values))
                return cls(cells.astype(np.int32), values[positions], merged=sums[used])
        return cls(cell, score.to_numpy(), weight)

    @property
    def is_plain(self) -> bool:
        return self.weight is None and self.merged is None

    def sums(self, entries: Any) -> np.ndarray:
        if self.merged is not None:
            return np.asarray(self.merged[entries])
        weight = np.ones(len(self.cell[entries])) if self.weight is None else self.weight[entries]
        return np.vander(weight, 3, increasing=True)
