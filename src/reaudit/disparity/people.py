"""Detects people who appear in several rows or months, without storing their ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import BaseModel
from scipy.special import stdtr

TOLERATED = 0.1
"""This share of people may come twice, as some applicants do, before anything is withheld."""
_NEGLIGIBLE = 1 + 2 * TOLERATED
_MIN_SAMPLED = 5
"""Cells with fewer sampled rows than this use the whole snapshot's design effect."""
_MIN_COUNTERS, _MAX_COUNTERS = 8, 1024
_PEOPLE_PER_COUNTER = 2
"""The minimum average, so that no counter reveals one person."""
_FALSE_OVERLAP = 1e-4
_MAX_KEPT_IDS, _SAMPLED = 2**17, 16


@dataclass(frozen=True)
class IdTally:
    """A summary of the ids in one part of a snapshot, or in several merged parts."""

    rows: int
    counters: np.ndarray
    """A count sketch (Charikar et al., 2002): each id adds 1 to one counter, or takes 1 from it."""
    hashes: np.ndarray
    """The hashes of a sample of one in every `one_in` ids. They are never stored."""
    cells: np.ndarray
    """The cell of the tally in which each of those rows is counted."""
    one_in: int

    @classmethod
    def of(cls, ids: pa.ChunkedArray, cells: np.ndarray | None = None) -> Self:
        # Stored sketches depend on this hash, so a test pins it.
        hashes = pd.util.hash_array(ids.drop_null().to_numpy(), categorize=False)
        counter, sign = (hashes % _MAX_COUNTERS).astype(int), np.where(hashes >> 63, 1, -1)
        one_in = 1 if len(hashes) <= _MAX_KEPT_IDS else _SAMPLED
        counters = np.bincount(counter, sign, _MAX_COUNTERS).astype(int)
        cells = np.zeros(len(hashes), int) if cells is None else cells[ids.is_valid().to_numpy()]
        kept = _is_sampled(hashes, one_in)
        return cls(len(hashes), counters, hashes[kept], cells[kept], one_in)

    @classmethod
    def merged(cls, parts: Sequence["IdTally"]) -> Self:
        one_in = max(part.one_in for part in parts)
        hashes, cells = map(np.concatenate, zip(*((p.hashes, p.cells) for p in parts), strict=True))
        counters, kept = (
            np.sum([part.counters for part in parts], axis=0),
            _is_sampled(hashes, one_in),
        )
        return cls(sum(part.rows for part in parts), counters, hashes[kept], cells[kept], one_in)

    def design_effects(self, sets: np.ndarray) -> np.ndarray:
        """For each cell, the `design_effect` of the set of cells that `sets` puts it in.

        Repeats count within each set: someone who applies for two jobs is in each of them once.
        """
        of_rows = sets[self.cells]
        repeats = pd.DataFrame({"set": of_rows, "id": self.hashes}).groupby(["set", "id"]).size()
        rows = np.bincount(of_rows, minlength=sets.max() + 1)
        squares = np.bincount(repeats.index.get_level_values(0), repeats**2, len(rows))
        effects = np.round(squares / np.maximum(rows, 1), 6)
        if self.one_in > 1:
            effects[rows < _MIN_SAMPLED] = design_effect(self.hashes)
        return np.where(effects > _NEGLIGIBLE, effects, 1)[sets]


def _is_sampled(hashes: np.ndarray, step: int) -> np.ndarray:
    return np.asarray((hashes >> 32) % step == 0)


def design_effect(persons: np.ndarray | None) -> float:
    """The variance inflation Σk² / Σk if each person's k rows are identical; 1 if negligible."""
    if persons is None or not len(persons):
        return 1
    repeats = np.unique(persons, return_counts=True)[1]
    effect = float(repeats @ repeats / len(persons))
    return effect if effect > _NEGLIGIBLE else 1


class People(BaseModel):
    """What memory.json holds of a snapshot's ids."""

    rows: int
    """The number of rows with an id."""
    distinct: int
    """The number of distinct ids, which is an estimate in a large snapshot."""
    design_effect: float
    """The design effect of the whole snapshot."""
    sketch: str
    """The count sketch's counters, separated by spaces."""

    @classmethod
    def of(cls, ids: IdTally) -> Self | None:
        if len(ids.hashes) < _MIN_COUNTERS * _PEOPLE_PER_COUNTER:
            return None
        repeats = np.unique(ids.hashes, return_counts=True)[1]
        distinct = round(ids.rows * len(repeats) / repeats.sum())
        wanted = max(distinct // _PEOPLE_PER_COUNTER, _MIN_COUNTERS)
        size = min(2 ** (wanted.bit_length() - 1), _MAX_COUNTERS)
        return cls(
            rows=ids.rows,
            distinct=distinct,
            design_effect=round(float(repeats @ repeats / repeats.sum()), 6),
            sketch=" ".join(map(str, _folded(ids.counters, size))),
        )

    @property
    def has_repeats(self) -> bool:
        return self.design_effect > _NEGLIGIBLE


def overlapping(months: Sequence[People | None]) -> set[tuple[int, int]]:
    """The (earlier, later) pairs of months that share over TOLERATED of their people.

    The cosine of two sketches estimates the number of shared people divided by the geometric mean
    of the months' sizes. The overlap must also be statistically significant.
    """
    sketches = {i: np.array(p.sketch.split(), float) for i, p in enumerate(months) if p}
    pairs = set()
    for later, one in sketches.items():
        for earlier in (position for position in sketches if position < later):
            size = min(len(one), len(sketches[earlier]))
            first, second = _folded(one, size), _folded(sketches[earlier], size)
            cosine = first @ second / np.sqrt(max((first @ first) * (second @ second), 1))
            t = cosine * np.sqrt((size - 1) / max(1 - cosine**2, 1e-12))
            if cosine > TOLERATED and stdtr(size - 1, -t) * later < _FALSE_OVERLAP:
                pairs.add((earlier, later))
    return pairs


def _folded(counters: np.ndarray, size: int) -> np.ndarray:
    """The sketch that the same ids would make with fewer counters."""
    return np.asarray(counters.reshape(-1, size).sum(axis=0))
