"""From ingested rows to cell counts, one part at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.disparity.attributes import JOINT, attributes_of
from reaudit.disparity.counts import AXES, COUNTS_FORMAT, SUMS
from reaudit.disparity.people import IdTally
from reaudit.settings.columns import Columns
from reaudit.stats.held_scores import Scores
from reaudit.stats.sums import sums_by_index

_MAX_DENSE_CELLS = 1 << 20


@dataclass(frozen=True)
class Tally:
    cells: pd.DataFrame
    """SUMS for each combination of groups, strata, label and decision. Empty text is unknown."""
    scores: list[Scores]
    """One for each part. `cell` is a row of `cells`."""
    ids: IdTally | None = None


def is_counted(column: str) -> bool:
    outcomes = (*AXES, schema.SCORE, schema.WEIGHT, schema.ID)
    return column in outcomes or column.startswith((schema.GROUP, schema.STRATUM))


def tally_part(part: pa.Table) -> Tally:
    keys = [name for name in part.column_names if name.startswith((schema.GROUP, schema.STRATUM))]
    keys += [name for name in AXES if name in part.column_names]
    cell: np.ndarray = np.zeros(len(part), np.int32)
    levels: dict[str, np.ndarray] = {}
    size = 1
    for key in keys:
        codes, names = coded(part[key].combine_chunks())
        if size * len(names) > _MAX_DENSE_CELLS:
            used, cell = np.unique(cell * np.int64(len(names)) + codes, return_inverse=True)
        else:
            used = np.arange(size * len(names))
            cell *= len(names)
            cell += codes
        levels = {name: values[used // len(names)] for name, values in levels.items()}
        levels[key], size = names[used % len(names)], len(used)

    weight = part[schema.WEIGHT].to_numpy() if schema.WEIGHT in part.column_names else None
    sums = sums_by_index(cell, weight, size)
    occurs = sums[:, 0] > 0
    columns = {**levels, **dict(zip(SUMS, sums.T, strict=True))}
    cells = pd.DataFrame({name: values[occurs] for name, values in columns.items()}).astype(
        {"n": int}
    )
    ids = IdTally.of(part[schema.ID]) if schema.ID in part.column_names else None
    if schema.SCORE not in part.column_names:
        return Tally(cells, [], ids)
    scores = Scores.of(part[schema.SCORE].combine_chunks(), cell, weight)
    position = (np.cumsum(occurs) - 1).astype(np.int32)
    return Tally(cells, [replace(scores, cell=position[scores.cell])], ids)


def merge(parts: Iterable[Tally]) -> Tally:
    tallies = list(parts)
    cells = pd.concat([tally.cells for tally in tallies], ignore_index=True)
    grouped = cells.groupby([name for name in cells if name not in SUMS])
    position = grouped.ngroup().to_numpy(np.int32)
    start = 0
    for tally in tallies:
        for scores in tally.scores:
            # In place, so that a large snapshot's scores are never held twice.
            scores.cell[:] = position[start:][scores.cell]
        start += len(tally.cells)
    ids = [tally.ids for tally in tallies if tally.ids]
    return Tally(
        grouped.sum().reset_index(),
        [scores for tally in tallies for scores in tally.scores],
        IdTally.merged(ids) if ids else None,
    )


def group_of_cells(cells: pd.DataFrame, parts: list[str]) -> pd.Series:
    """An intersection's group is unknown where any of its parts is."""
    names = [cells[schema.GROUP + part] for part in parts]
    joint = names[0].str.cat(names[1:], sep=JOINT) if len(names) > 1 else names[0]
    return joint.where(np.all([name != "" for name in names], axis=0), "")


def counts_table(tally: Tally, columns: Columns) -> pd.DataFrame:
    """counts.csv. An empty group, label or decision is unknown; an empty stratum is all rows."""
    cells = tally.cells
    outcomes = cells.reindex(columns=[*AXES, *SUMS], fill_value="")
    strata = [f"{name}=" + cells[schema.STRATUM + name] for name in columns.strata]
    tables = [
        outcomes.assign(attribute=attribute, group=group_of_cells(cells, parts), stratum=stratum)
        for attribute, parts in attributes_of(columns).items()
        for stratum in ["", *strata]
    ]
    key = ["attribute", "group", "stratum", *AXES]
    summed = pd.concat(tables).groupby(key, sort=False)[SUMS].sum().reset_index()
    return published.COUNTS.of(summed.assign(format=COUNTS_FORMAT))


def coded(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position in a list of names, whose last is the empty one for unknown."""
    if pa.types.is_dictionary(column.type):
        codes, names = column.indices, column.dictionary.to_pylist()
    else:
        codes, names = column, ["0", "1"]
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(names))
    return codes.to_numpy(), np.array([*names, ""], dtype=object)
