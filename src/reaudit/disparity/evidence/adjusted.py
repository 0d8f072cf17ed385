"""Evidence on a like-for-like gap, adjusted for controls: the rows of like_for_like.csv.

Each month's outcome model is fitted on one group, the base. A row holds another group's gap to the
base, and the base's gap to that group. The two differ because they are averaged over different
people. Any other two groups are compared by the difference of their gaps to the base.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from reaudit.disparity.evidence.gaps import ESTIMATED, UNGROUPED, Gaps, Pieces, estimated_fields
from reaudit.disparity.measures import Measure
from reaudit.disparity.non_answers import is_group
from reaudit.settings.columns import Columns
from reaudit.stats.means import Mean, averaged
from reaudit.stats.proportions import divide
from reaudit.stats.sensitivity import Side

CLEARLY_AHEAD = 2
"""An unnamed reference is the base, unless a group is ahead by this many standard errors."""
UNMATCHED = "nobody in the reference group is like these people"
_ESTIMATE = ["value", "error", "freedom", "rate", "people", "n"]
_WELL_FITTED_ROWS, _STRICTNESS, _STRICTNESS_OF_FEW = 2_000, 2, 5
"""Tests are made stricter to allow for model error, the more so with few reference rows."""
_BIAS = 0.3
"""The model error, in standard errors. It recurs monthly, so the sequential test allows for it."""


@dataclass(frozen=True)
class Adjusted(Gaps):
    FIELDS = [
        *_ESTIMATE,
        *(f"reverse_{name}" for name in _ESTIMATE),
        *("unmatched", "blank", "spread", "is_base", "effective_n"),
        *ESTIMATED,
    ]

    notes: dict[str, str]
    """Why a group has no estimate, in the latest month."""

    @classmethod
    def of(cls, table: pd.DataFrame, measure: Measure, columns: Columns) -> list[Self]:
        """Build the evidence from one month's rows, ignoring groups that have since been merged."""
        table, found = table[table["subject"] == measure.subject].assign(is_base=0), []
        table[ESTIMATED] = estimated_fields(table)
        of_base = table.assign(
            **{name: table[f"reference_{name}"] for name in ("n", "people", "blank", "spread")},
            **dict.fromkeys(("value", "error", "unmatched", "calibration_error"), 0),
            effective_n=table["reference_n"],
            freedom=np.inf,
            is_base=1,
        )
        own, bases = (t[cls.FIELDS].to_numpy(float, na_value=np.nan) for t in (table, of_base))
        given, references, notes = (
            table[c].to_numpy(object) for c in ("group", "reference", "note")
        )
        cells = table.groupby(["attribute", "stratum"], sort=False).indices
        for (attribute, stratum), rows in sorted(cells.items(), key=lambda cell: cell[1][0]):
            names, base = list(given[rows]), references[rows[0]]
            groups = sorted(filter(None, [*names, base]))
            if len(set(groups)) == len(groups) and all(
                is_group(attribute, g, columns) for g in groups
            ):
                sums = np.zeros((len(groups) + 1, len(cls.FIELDS)))
                sums[pd.Index(groups, object).get_indexer(names)] = own[rows]
                if base:
                    sums[groups.index(base)] = bases[rows[0]]
                why = dict(zip(names, notes[rows], strict=True))
                found.append(cls(measure, attribute, stratum, groups, sums[None], why))
        return found

    def pooled(self, later: Sequence[Self]) -> Self:
        return replace(super().pooled(later), notes=(self, *later)[-1].notes)

    def why_untestable(self, group: int, rival: int) -> str:
        if self.contrast(group, rival).is_testable:
            return "too few of them could be compared"
        return self.notes.get(self.groups[group]) or self.notes.get(self.groups[rival]) or UNMATCHED

    def unmatched_share(self, group: int, rivals: list[int]) -> np.ndarray:
        return divide(self.contrast(group, rivals).unmatched, self.sizes.rows[group])

    def _estimates(self, at: np.ndarray, prefix: str = "") -> list[np.ndarray]:
        """These groups' estimates by month, with a value of NaN where a month lacks the group."""
        value, *others = (self._field(prefix + name)[:, at] for name in _ESTIMATE)
        return [np.where(others[-1] > 0, value, np.nan), *others]

    def _pieces(self, group: np.ndarray, rival: np.ndarray) -> Pieces:
        (value, error, freedom, *rest), theirs = self._estimates(group), self._estimates(rival)
        forward = [
            value - theirs[0],
            np.hypot(error, theirs[1]),
            np.fmin(freedom, theirs[2]),
            *rest,
        ]
        is_reverse = (self._field("is_base")[:, group] > 0) & (group != rival)
        value, error, freedom, level, weight, rows = np.where(
            is_reverse, self._estimates(rival, "reverse_"), forward
        )
        rows, everyone = np.nan_to_num(rows), self._sides.rows
        return Pieces(
            Mean(value, error, freedom + 1),
            np.exp(level) if self.measure.in_logs else level,
            np.nan_to_num(weight),
            rows,
            everyone[:, rival],
            everyone[:, group] - rows,
            _BIAS * error,
        )

    @cached_property
    def _sides(self) -> Side:
        rows = self._field("n") + self._field("unmatched")
        level = np.ones(rows.shape) if self.measure.in_logs else np.abs(self._field("rate"))
        blank, weight, mean, spread = map(self._field, ("blank", "people", "value", "spread"))
        return Side(rows, blank, np.nan_to_num(weight), mean, spread, level)

    @property
    def _effective(self) -> np.ndarray:
        return self._field("effective_n")

    def _merged(self, members: np.ndarray) -> np.ndarray:
        """Combine groups' gaps, allowing for their shared error in the base group's mean."""
        value, error, freedom, rate, people, rows = (e.T for e in self._estimates(members))
        weight = np.where(np.isfinite(value + error), people, 0)
        gap, sides = averaged(Mean(value, error, freedom + 1), weight), self._sides
        shared = np.where(self._field("is_base") > 0, divide(sides.spread**2, sides.rows), 0)
        variance = shared.sum(axis=1) * (1 - (divide(weight, weight.sum(axis=0)) ** 2).sum(axis=0))
        merged = np.zeros((len(self.sums), len(self.FIELDS)))
        merged[:, : len(_ESTIMATE)] = np.column_stack(
            [
                gap.value,
                np.sqrt(gap.error**2 + variance),
                gap.size - 1,
                averaged(Mean(rate, error, freedom), weight).value,
                weight.sum(axis=0),
                (rows * (weight > 0)).sum(axis=0),
            ]
        )
        squares = np.nansum(divide(weight**2, self._effective[:, members].T), axis=0)
        merged[:, self.FIELDS.index("effective_n")] = divide(weight.sum(axis=0) ** 2, squares)
        return merged

    def _standing(self, rows: np.ndarray) -> np.ndarray:
        is_base = self._field("is_base")[-1:, :UNGROUPED].sum(axis=0) > 0
        gaps = self.contrast(np.arange(len(rows)), is_base.argmax())
        return np.where(is_base, 0, gaps.value - gaps.sign * CLEARLY_AHEAD * gaps.standard_error)

    def _strictness(self, rival_rows: np.ndarray) -> np.ndarray:
        return np.where(rival_rows >= _WELL_FITTED_ROWS, _STRICTNESS, _STRICTNESS_OF_FEW)
