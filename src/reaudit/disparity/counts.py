"""One attribute's counts as an array, and the rates that can be read from it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from reaudit.base.matching import match_key
from reaudit.disparity.tally import JOINT, KEY, SUMS, attributes_of
from reaudit.settings.columns import Columns
from reaudit.stats.proportions import Proportion

Subject = Literal["label", "decision"]
OUTCOMES = ["0", "1", ""]
_SHAPE = (3, 3, 3)
_ANY = slice(None)

# For each rate: the [label, decision] cells that count for it, and those that count against.
_RATES: dict[str, tuple[Any, Any]] = {
    "label": ((1, _ANY), (0, _ANY)),
    "decision": ((_ANY, 1), (_ANY, 0)),
    "true_positive_rate": ((1, 1), (1, 0)),
    "false_positive_rate": ((0, 1), (0, 0)),
    "precision": ((1, 1), (0, 1)),
    "negative_predictive_value": ((0, 0), (1, 0)),
}


@dataclass(frozen=True)
class GroupCounts:
    attribute: str
    stratum: str
    groups: list[str]
    sums: np.ndarray
    """[group, label, decision, sum]. Outcomes run 0, 1, unknown; sums are rows, Σw, Σw²."""
    unknown: int
    """Rows whose group is not known."""

    def share(self, rate: str) -> Proportion:
        """Each group's rate: of favourable labels or decisions, or an error rate."""
        return Proportion.of_sums(*self._sides(rate))

    def share_of_others(self, rate: str) -> Proportion:
        """For each group, the same rate among everyone else."""
        return Proportion.of_sums(*(side.sum(0) - side for side in self._sides(rate)))

    def overall(self, rate: str) -> Proportion:
        return Proportion.of_sums(*(side.sum(0) for side in self._sides(rate)))

    def only(self, kept: np.ndarray) -> Self:
        groups = [group for group, keep in zip(self.groups, kept, strict=True) if keep]
        return type(self)(self.attribute, self.stratum, groups, self.sums[kept], self.unknown)

    def sums_for(self, groups: list[str]) -> np.ndarray:
        """The sums laid out for a longer list of groups, with zeros for those absent here."""
        sums = np.zeros((len(groups), *_SHAPE))
        sums[[groups.index(group) for group in self.groups]] = self.sums
        return sums

    def _sides(self, rate: str) -> list[np.ndarray]:
        picked = [self.sums[:, label, decision] for label, decision in _RATES[rate]]
        return [side.sum(1) if side.ndim == 3 else side for side in picked]


def cells_in(counts: pd.DataFrame) -> Iterator[GroupCounts]:
    """Each attribute over all rows, then within each stratum."""
    found: dict[str, dict[str, dict[str, np.ndarray]]] = defaultdict(lambda: defaultdict(dict))
    keys = zip(*(counts[name].tolist() for name in KEY), strict=True)
    for (attribute, group, stratum, label, decision), sums in zip(
        keys, counts[SUMS].to_numpy(float), strict=True
    ):
        cube = found[attribute][stratum].setdefault(group, np.zeros(_SHAPE))
        cube[OUTCOMES.index(label), OUTCOMES.index(decision)] += sums
    for attribute, strata in found.items():
        for stratum, cubes in sorted(strata.items()):
            unknown = int(cubes.pop("", np.zeros(_SHAPE))[..., 0].sum())
            groups = sorted(cubes)
            stacked = np.reshape([cubes[group] for group in groups], (-1, *_SHAPE))
            yield GroupCounts(attribute, stratum, groups, stacked, unknown)


def audited_subject(columns: Columns) -> Subject:
    """Findings are about the deployed decision, or about the label where there is none."""
    return "decision" if columns.decision else "label"


def label_problem(counts: pd.DataFrame) -> str:
    """Why the labels cannot support error rates, or empty if they can."""
    found = set(counts["label"].unique()) - {""}
    if not found:
        return "awaiting labels"
    if len(found) == 1:
        return f"unusable labels: every one is {'' if '1' in found else 'un'}favourable"
    return ""


def named_reference(attribute: str, columns: Columns) -> str | None:
    """An intersection has a named reference when each of its parts has."""
    names = [columns.protected[part].reference for part in attributes_of(columns)[attribute]]
    return None if None in names else JOINT.join(map(str, names))


@cache
def group_key(group: str) -> str:
    """Equal for two spellings of one group."""
    return JOINT.join(match_key(part) for part in group.split(JOINT))


def reference_of(
    cells: GroupCounts, share: Proportion, columns: Columns, minimum: int
) -> int | None:
    """The named group, else the one with the highest rate among those large enough to assess.

    Where none is large enough, all compete. None: the named group has no rows here.
    """
    named = named_reference(cells.attribute, columns)
    if named is not None:
        keys = [group_key(group) for group in cells.groups]
        return keys.index(group_key(named)) if group_key(named) in keys else None
    if not np.any(share.total > 0):
        return None
    large = (share.rows >= minimum) & (share.total > 0)
    rate = np.where(large if large.any() else share.total > 0, share.rate, -1)
    return int(np.lexsort((share.rows, rate))[-1])
