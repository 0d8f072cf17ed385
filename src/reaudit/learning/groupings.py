"""Every protected attribute's groups, intersections included, for rows that models decide on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.base.matching import group_key
from reaudit.disparity.attributes import attributes_of, named_reference
from reaudit.disparity.tally import group_of_cells
from reaudit.settings.columns import Columns
from reaudit.stats.proportions import Proportion, rate_interval
from reaudit.stats.sums import cell_sums


@dataclass(frozen=True)
class Grouping:
    group: np.ndarray
    """Each row's position in `names`, or −1."""
    names: list[str]
    named: int | None = None
    """The position of the reference that params name."""

    def large(self, weight: np.ndarray, min_size: int) -> np.ndarray:
        """The positions of the groups that have enough rows to compare."""
        counted = self.group[(self.group >= 0) & (weight > 0)]
        return np.flatnonzero(np.bincount(counted, minlength=len(self.names)) >= min_size)

    def reference(self, among: np.ndarray, decision: np.ndarray, weight: np.ndarray) -> int:
        """The named reference, or else the group with the highest lower confidence bound."""
        if self.named is not None and self.named in among:
            return self.named
        sums = cell_sums((self.group, decision), (len(self.names) + 1, 2), weight)[among]
        lowest = rate_interval(Proportion.of_sums(sums[:, 1], sums[:, 0]), 0.95).low
        return int(among[np.argmax(np.nan_to_num(lowest))])


Groupings = dict[str, Grouping]
"""Groupings, keyed by attribute."""


def groupings_of(frame: pd.DataFrame, columns: Columns) -> Groupings:
    known = {name for name in columns.protected if schema.GROUP + name in frame}
    names = frame[[schema.GROUP + name for name in known]].astype("str").fillna("")
    groupings = {}
    for attribute, parts in attributes_of(columns).items():
        if not known.issuperset(parts):
            continue
        group, groups = pd.factorize(group_of_cells(names, parts).replace("", None), sort=True)
        if len(groups):
            positions = {group_key(name): position for position, name in enumerate(groups)}
            named = positions.get(group_key(named_reference(attribute, columns) or ""))
            groupings[attribute] = Grouping(group, list(groups), named)
    return groupings
