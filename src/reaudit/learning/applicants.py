"""All people in a split, labelled or not, with their deployed decisions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.learning.classifiers.ridge import fit_ridge
from reaudit.learning.dataset import UNKNOWN, Dataset, Rows
from reaudit.learning.encoding import Encoder, Rarity
from reaudit.learning.groupings import (
    EstimatedGrouping,
    Grouping,
    Groupings,
    RecordedGrouping,
    groupings_of,
)
from reaudit.settings.columns import Columns
from reaudit.settings.normalize import Normalize

MIN_DECIDED = 0.5
"""The deployed decision is the baseline if it is known for this share of the rows."""
_RANKING_ROWS = 20_000


@dataclass(frozen=True)
class Applicants:
    rows: Rows
    """The encoded rows. Selective labels are removed, as accuracy would favour approving all."""
    outcome: np.ndarray
    """The observed labels, even if only one side of the decision has them."""
    frame: pd.DataFrame
    attribute: str
    """The protected attribute whose gap is being reduced."""
    groups: list[str]
    """The mitigated groups, which `rows.group` indexes if they are recorded."""
    groupings: Groupings
    deployed: np.ndarray | None = None
    """The deployed decision, where it is the baseline. Rows that have none are then left out."""
    deployed_score: np.ndarray | None = None
    """The deployed score, if any, oriented so that higher is better."""
    score_sign: int = 1
    """−1 if a lower deployed score is better in the user's file."""
    min_size: int = 0
    """Estimated groups of a smaller effective size are left out of `mitigated`."""

    @classmethod
    def of(cls, dataset: Dataset, split: str, columns: Columns, min_size: int = 0) -> Self:
        rows, frame = dataset.applicants(split)
        has_shares = split == "train" and any(c.startswith(schema.PROBABILITY) for c in frame)
        groupings = groupings_of(
            frame, columns, inputs=rows.inputs("aware") if has_shares else None
        )
        believed = rows = rows.for_trees if split == "train" else rows
        if dataset.labelled != "all":
            believed = replace(rows, label=np.full(len(rows), UNKNOWN))
        attribute, groups = dataset.preparation.attribute, dataset.preparation.groups
        everyone = cls(believed, rows.label, frame, attribute, groups, groupings, min_size=min_size)
        is_decided = is_mostly_decided(dataset.frame, dataset.unlabelled)
        return everyone.decided(columns) if is_decided else everyone

    def decided(self, columns: Columns) -> Self:
        """Keep the applicants who have a deployed decision, and attach it with its score."""
        kept = self.take(self.frame[schema.DECISION].notna().to_numpy())
        score, sign = None, -1 if columns.decision and columns.decision.below is not None else 1
        if schema.SCORE in kept.frame and kept.frame[schema.SCORE].notna().all():
            score = kept.frame[schema.SCORE].to_numpy(float) * sign
        decision = kept.frame[schema.DECISION].to_numpy(bool)
        return replace(kept, deployed=decision, deployed_score=score, score_sign=sign)

    def take(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        return replace(
            self,
            rows=self.rows.take(kept),
            outcome=self.outcome[kept],
            frame=self.frame[kept],
            groupings={a: g.take(kept) for a, g in self.groupings.items()},
            deployed=None if self.deployed is None else self.deployed[kept],
            deployed_score=None if self.deployed_score is None else self.deployed_score[kept],
        )

    @cached_property
    def mitigated(self) -> Grouping:
        """The groups that the goal is about."""
        grouping = self.groupings.get(self.attribute)
        if not isinstance(grouping, EstimatedGrouping):
            return RecordedGrouping(self.groups, None, self.rows.group)
        large = {grouping.names[code] for code in grouping.large(self.rows.weight, self.min_size)}
        return grouping.only(large.intersection(self.groups))

    @cached_property
    def deployed_ranking(self) -> np.ndarray:
        """The deployed score, or else each person's modelled chance of a favourable decision."""
        assert self.deployed is not None
        if self.deployed_score is not None:
            return self.deployed_score
        features = self.frame[[name for name in self.frame if name.startswith(schema.FEATURE)]]
        few = slice(None, None, len(features) // _RANKING_ROWS + 1)
        if features.empty or not np.ptp(self.deployed[few] * 1):
            return np.zeros(len(self.deployed))
        encoder = Encoder.fit(features[few], Normalize(max_categories=20), Rarity())
        given = encoder.transform(features[few]), self.deployed[few] * 1.0, self.rows.weight[few]
        slopes = fit_ridge(*given, c=1.0)["coefficients"]
        batches = features.groupby(np.arange(len(features)) // _RANKING_ROWS)
        return np.concatenate([encoder.transform(batch) @ slopes for _, batch in batches])

    @property
    def estimated(self) -> list[str]:
        """The attributes whose groups are estimated."""
        return [name for name, grouping in self.groupings.items() if grouping.is_estimated]

    @property
    def deployed_share(self) -> float | None:
        """The deployed approval rate. None if it is unknown, or everyone got the same decision."""
        if self.deployed is None or not self.rows.weight.any():
            return None
        share = float(np.average(self.deployed, weights=self.rows.weight))
        return share if 0 < share < 1 else None

    def reference(self, min_size: int) -> str:
        """The mitigated attribute's named reference, if it has that many rows. Else empty."""
        grouping = self.groupings.get(self.attribute)
        if grouping is None or grouping.named not in grouping.large(self.rows.weight, min_size):
            return ""
        name = grouping.names[grouping.named or 0]
        return name if name in self.groups else ""


def is_mostly_decided(*frames: pd.DataFrame | None) -> bool:
    decisions = [f[schema.DECISION] for f in frames if f is not None and schema.DECISION in f]
    return bool(decisions and pd.concat(decisions).notna().mean() >= MIN_DECIDED)
