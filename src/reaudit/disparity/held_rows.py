"""The rows that amounts and controls need at once, gathered as the parts go by."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.settings.columns import Columns

MAX_CONTROLLED_ROWS = 200_000
DRAW = "draw"
"""A column of the sample: a fixed pseudo-random number for each position in the snapshot."""

_OF_AMOUNTS = (schema.GROUP, schema.STRATUM, schema.AMOUNT, schema.WEIGHT)
_UNNEEDED = (schema.FEATURE, schema.PROTECTED, schema.PROBABILITY, schema.STRATUM)


@dataclass
class HeldRows:
    columns: Columns
    rows: int = 0
    _amounts: list[pa.Table] = field(default_factory=list)
    _sample: list[pa.Table] = field(default_factory=list)

    def passing(self, parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for part in parts:
            if self.columns.amounts:
                self._amounts.append(
                    part.select([n for n in part.column_names if n.startswith(_OF_AMOUNTS)])
                )
            if self.columns.controls:
                self._draw(
                    part.select([n for n in part.column_names if not n.startswith(_UNNEEDED)])
                )
            self.rows += len(part)
            yield part

    def _draw(self, part: pa.Table) -> None:
        """The rows with the smallest draws are kept, so the parts' sizes do not matter."""
        draws = pd.util.hash_array(np.arange(self.rows, self.rows + len(part)))
        held = pa.concat_tables([*self._sample, part.append_column(DRAW, pa.array(draws))])
        if len(held) > MAX_CONTROLLED_ROWS:
            draws = held[DRAW].to_numpy()
            held = held.filter(
                draws < np.partition(draws, MAX_CONTROLLED_ROWS)[MAX_CONTROLLED_ROWS]
            )
        self._sample = [held]

    def amounts(self) -> pd.DataFrame:
        """Of every row."""
        return _frame(self._amounts)

    def sample(self) -> pd.DataFrame:
        """In the file's order."""
        return _frame(self._sample)


def _frame(parts: list[pa.Table]) -> pd.DataFrame:
    frame = pa.concat_tables(parts).to_pandas() if parts else pd.DataFrame()
    return frame if schema.WEIGHT in frame else frame.assign(**{schema.WEIGHT: 1.0})
