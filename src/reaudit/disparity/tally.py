"""Counts ingested rows by cell, one part at a time."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.base.matching import JOINT
from reaudit.disparity.counts import AXES, SUMS
from reaudit.disparity.people import IdTally
from reaudit.stats.held_scores import Scores
from reaudit.stats.sums import sums_by_index
from reaudit.stats.unmixing import moments_by_index

_MAX_DENSE_CELLS = 1 << 20


class Mixture(NamedTuple):
    groups: list[str]
    moments: np.ndarray
    """Each cell's `moments_by_index`. An extra last group holds people with no probabilities."""


@dataclass(frozen=True)
class Tally:
    cells: pd.DataFrame
    """SUMS for each combination of groups, strata, label and decision. Empty text is unknown."""
    scores: list[Scores]
    """The scores of each part. Their `cell` indexes the rows of `cells`."""
    ids: IdTally | None = None
    mixtures: dict[str, Mixture] = field(default_factory=dict)
    """The moments of each attribute whose group membership is given as probabilities."""


def is_counted(column: str) -> bool:
    outcomes = (*AXES, schema.SCORE, schema.WEIGHT, schema.ID, schema.PERSON, schema.ROW)
    return column in outcomes or column.startswith(
        (
            schema.GROUP,
            schema.PROBABILITY,
            schema.STRATUM,
            schema.STAGE,
            schema.AMOUNT,
            schema.CONTROL,
        )
    )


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
    person, position = (
        schema.person_column(part.column_names),
        (np.cumsum(occurs) - 1).astype(np.int32),
    )
    ids = IdTally.of(part[person], position[cell]) if person else None
    mixtures = {
        schema.source_name(name): _mixture(part[name].combine_chunks(), position[cell], weight)
        for name in part.column_names
        if name.startswith(schema.PROBABILITY)
    }
    if schema.SCORE not in part.column_names:
        return Tally(cells, [], ids, mixtures)
    scores = Scores.of(part[schema.SCORE].combine_chunks(), cell, weight)
    return Tally(cells, [replace(scores, cell=position[scores.cell])], ids, mixtures)


def _mixture(column: pa.StructArray, cell: np.ndarray, weight: np.ndarray | None) -> Mixture:
    size, is_blank = cell.max(initial=-1) + 1, column.is_null().to_numpy(zero_copy_only=False)
    shares = [share.fill_null(0).to_numpy() for share in column.flatten()]
    moments = np.pad(moments_by_index(cell, shares, weight, size), [(0, 0), (0, 0), (0, 1), (0, 1)])
    moments[:, :, -1, -1] = sums_by_index(
        cell[is_blank], weight if weight is None else weight[is_blank], size
    )
    return Mixture(column.type.names, moments)


def merge(parts: Iterable[Tally]) -> Tally:
    tallies = list(parts)
    cells = pd.concat([tally.cells for tally in tallies], ignore_index=True)
    grouped = cells.groupby([name for name in cells if name not in SUMS] or np.zeros(len(cells)))
    position = grouped.ngroup().to_numpy(np.int32)
    start, ids = 0, []
    for tally in tallies:
        for scores in tally.scores:
            # In place, so that a large snapshot's scores are never held twice.
            scores.cell[:] = position[start:][scores.cell]
        if tally.ids:
            ids.append(replace(tally.ids, cells=position[start:][tally.ids.cells]))
        start += len(tally.cells)
    mixtures = {}
    for name, (groups, first) in tallies[0].mixtures.items():
        mixtures[name] = Mixture(groups, summed := np.zeros((grouped.ngroups, *first.shape[1:])))
        np.add.at(summed, position, np.concatenate([t.mixtures[name].moments for t in tallies]))
    return Tally(
        grouped.sum().reset_index(),
        [scores for tally in tallies for scores in tally.scores],
        IdTally.merged(ids) if ids else None,
        mixtures,
    )


def group_of_cells(cells: pd.DataFrame, parts: list[str]) -> pd.Series:
    """Each cell's group name. An intersection's is empty (unknown) if any of its parts is."""
    names = [cells[schema.GROUP + part] for part in parts]
    joint = names[0].str.cat(names[1:], sep=JOINT) if len(names) > 1 else names[0]
    return joint.where(np.all([name != "" for name in names], axis=0), "")


def coded(column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code, and the names that the codes index. The last name, "", means unknown."""
    if pa.types.is_dictionary(column.type):
        codes, names = column.indices, column.dictionary.to_pylist()
    else:
        codes, names = column, ["0", "1"]
    if codes.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(names))
    return codes.to_numpy(), np.array([*names, ""], dtype=object)
