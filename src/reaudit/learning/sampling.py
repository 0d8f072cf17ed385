"""A bounded, seeded sample of a stream of rows, which keeps small groups.

Poisson sampling: each row is kept on its own, with a chance that is raised where any of its
groups is small. Dividing its weight by that chance keeps weighted totals unbiased (Horvitz and
Thompson, 1952).
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base import rows as schema

SHARE_FOR_SMALL_GROUPS = 0.2
"""The share of the sample that is divided evenly among all groups, as a minimum for each."""


@dataclass
class Census:
    rows: int = 0
    groups: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    @classmethod
    def of(cls, tables: Iterable[pa.Table]) -> Self:
        census = cls()
        for table in tables:
            census.rows += len(table)
            for column in table.column_names:
                if column.startswith(schema.GROUP):
                    counts = pc.value_counts(table[column].drop_null()).to_pylist()
                    census.groups[column].update({c["values"]: c["counts"] for c in counts})
        return census


def sample(
    tables: Iterable[pa.Table], census: Census, size: int, *, seed: int
) -> Iterator[pa.Table]:
    """About `size` of the rows that `census` counted, or all of them if they are no more."""
    if census.rows <= size:
        yield from tables
        return
    sizes = [rows for counts in census.groups.values() for rows in counts.values()]
    floor = SHARE_FOR_SMALL_GROUPS * size / max(len(sizes), 1)
    extra = sum(max(0, min(floor, rows) - rows * size / census.rows) for rows in sizes)
    random = np.random.default_rng(seed)
    for table in tables:
        chance = np.full(len(table), (size - extra) / census.rows)
        for column, counts in census.groups.items():
            groups = table[column].combine_chunks()
            raised = [floor / max(counts[name], floor) for name in groups.dictionary.to_pylist()]
            by_row = np.array([*raised, 0.0])[groups.indices.fill_null(-1).to_numpy()]
            chance = np.maximum(chance, by_row)
        kept = random.random(len(table)) < chance
        chosen, weight = table.filter(kept), 1 / chance[kept]
        if schema.WEIGHT in chosen.column_names:
            weight *= chosen[schema.WEIGHT].to_numpy()
            chosen = chosen.drop_columns(schema.WEIGHT)
        yield chosen.append_column(schema.WEIGHT, pa.array(weight))
