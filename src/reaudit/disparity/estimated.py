"""The people of a snapshot whose group is known only as a probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.base.matching import JOINT
from reaudit.base.tables import Row
from reaudit.disparity.non_answers import is_group
from reaudit.disparity.tally import groups_of
from reaudit.settings.columns import Columns
from reaudit.stats.unmixing import Membership, Unmixing

_GROUP = "\ue000"
"""Stands for the estimated group in a pattern. It is a private character, which no name holds."""


class GroupSums(NamedTuple):
    groups: list[str]
    """The names, ending with "" for the people in no group."""
    errors: np.ndarray
    """Each one's calibration error."""
    sums: np.ndarray
    """As `Unmixing.sums` gives them."""


@dataclass(frozen=True)
class Estimated:
    """One estimated attribute, in every row of a snapshot."""

    attribute: str
    groups: list[str]
    people: Membership
    weight: np.ndarray
    errors: np.ndarray
    """Each group's calibration error: the standard error of its gap, as a share of that gap."""
    residents: np.ndarray
    """Each group's share of the adults where these people live. NaN unless race is inferred."""
    recorded: np.ndarray
    """Each row's true group where it was recorded, or −1. Empty if params name no such column."""
    unmatched: np.ndarray
    """As in the row schema. Empty unless race is inferred."""
    checks: Sequence[Row] = ()
    """The rows of groups.csv that give the results of `estimate_checks`."""
    shows_place: bool = True
    """False where those checks found that an effect of place would be an artefact."""

    @classmethod
    def of(cls, rows: pa.Table, attribute: str) -> Self:
        """Without a column of places, everyone is taken to live in one area."""
        names, kind = rows.column_names, rows[schema.PROBABILITY + attribute].type
        weight = rows[schema.WEIGHT].to_numpy() if schema.WEIGHT in names else np.ones(len(rows))
        chance, recorded = _shares(rows[schema.PROBABILITY + attribute]), np.zeros(0, int)
        if schema.PLACE + attribute in names:
            place = _shares(rows[schema.PLACE + attribute])
        else:
            totals = chance @ weight
            place = (totals / (totals.sum() or 1)).astype(chance.dtype)[:, None] * chance.any(
                axis=0
            )
        if schema.RECORDED + attribute in names:
            given = rows[schema.RECORDED + attribute].to_pandas()
            recorded = given.cat.set_categories(kind.names).cat.codes.to_numpy()
        errors, residents = (
            np.array([float((field.metadata or {}).get(key, absent)) for field in kind])
            for key, absent in ((schema.CALIBRATION_ERROR, 0), (schema.RESIDENTS, np.nan))
        )
        people, unmatched = Membership(chance, place), np.zeros(0, np.uint8)
        if schema.UNMATCHED + attribute in names:
            unmatched = rows[schema.UNMATCHED + attribute].to_numpy()
        return cls(attribute, kind.names, people, weight, errors, residents, recorded, unmatched)

    def unmixing(self, rows: np.ndarray) -> Unmixing:
        """The regression on the rows at these positions, which must be in rising order."""
        if len(rows) == len(self.weight):
            return self.everyone
        return Unmixing.of(self.people[rows], self.weight[rows])

    @cached_property
    def everyone(self) -> Unmixing:
        """The probabilities already fit the whole file, unless its rows have weights."""
        return (Unmixing.of if np.ptp(self.weight) else Unmixing)(self.people, self.weight)

    def patterns(self, rows: pd.DataFrame, parts: list[str], columns: Columns) -> pd.Categorical:
        """Each row's group name in an attribute, with a mark in place of the estimated part.

        The name is empty where a recorded part is unknown.
        """
        marks = pd.Categorical.from_codes(np.zeros(len(rows), np.int8), pd.Index([_GROUP]))
        if len(parts) == 1:
            return marks
        given = groups_of(rows.assign(**{schema.GROUP + self.attribute: marks}), parts).array
        answers = [p if is_group(JOINT.join(parts), p, columns) else "" for p in given.categories]
        patterns, position = np.unique(answers, return_inverse=True)
        return pd.Categorical.from_codes(position[given.codes], pd.Index(patterns))

    def names(self, patterns: Sequence[str]) -> list[str]:
        """The groups that these patterns stand for, in order."""
        return [p.replace(_GROUP, group) for p in filter(None, patterns) for group in self.groups]

    def sums(self, rows: np.ndarray, patterns: pd.Categorical, values: np.ndarray) -> GroupSums:
        """Sum `values`, [value, row], by group, over the rows at these positions."""
        known, size = list(filter(None, patterns.categories)), len(self.groups)
        sums = np.zeros((len(known) * size + 1, len(values), 3))
        for code, at in positions_by_code(patterns.codes).items():
            own = values if len(at) == len(rows) else values[:, at]
            if pattern := patterns.categories[code]:
                found, start = self.unmixing(rows[at]).sums(own), known.index(pattern) * size
                sums[start : start + size] = found[:-1]
                sums[-1] += found[-1]
            else:
                sums[-1] += own @ np.vander(self.weight[rows[at]], 3, increasing=True)
        errors = np.append(np.tile(self.errors, len(known)), 0)
        return GroupSums([*self.names(known), ""], errors, sums)


Estimates = dict[str, Estimated]
"""By attribute."""


def estimate_columns(part: pa.Table) -> pa.Table:
    """The columns that `estimates_of` needs."""
    kept = (*schema.ESTIMATES, schema.WEIGHT)
    return part.select([name for name in part.column_names if name.startswith(kept)])


def estimates_of(parts: Sequence[pa.Table]) -> Estimates:
    """Every estimated attribute of a snapshot's rows, which may be in parts of any size."""
    rows = pa.concat_tables(map(estimate_columns, parts)) if parts else pa.table({})
    names = (name for name in rows.column_names if name.startswith(schema.PROBABILITY))
    return {name: Estimated.of(rows, name) for name in map(schema.source_name, names)}


def estimated_part(estimates: Estimates, parts: list[str]) -> Estimated | None:
    """The one part of an attribute that is estimated, if any."""
    return next((estimates[part] for part in parts if part in estimates), None)


def positions_by_code(codes: np.ndarray) -> dict[int, np.ndarray]:
    """The positions of each code that occurs, apart from −1."""
    if len(codes) and codes.min() == codes.max() >= 0:
        return {int(codes[0]): np.arange(len(codes))}
    found = pd.Series(codes).groupby(codes).indices
    return {int(code): at for code, at in found.items() if code >= 0}


def _shares(column: pa.ChunkedArray) -> np.ndarray:
    """A struct of probabilities as [group, row], with 0 where it is null."""
    shares = np.empty((column.type.num_fields, len(column)), np.float32)
    for into, own in zip(shares, column.flatten(), strict=True):
        into[:] = own.fill_null(0).to_numpy()
    return shares
