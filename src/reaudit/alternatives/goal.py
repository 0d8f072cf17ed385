"""What the user asks of a fairer model."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from pydantic import BaseModel

from reaudit.base.tables import Row
from reaudit.learning.applicants import Applicants
from reaudit.settings.classify import Criterion, MeasureSettings
from reaudit.settings.policy import Policy
from reaudit.settings.section import Access
from reaudit.stats.criteria import COLUMNS

GAP_NAMES = {"ddp": "DDP", "opportunity_gap": "opportunity gap", "deo": "DEO"}
ROUNDING = 1e-12


def ratio_clearly_rose(changes: Row) -> bool:
    """The lowest ratio did, or it rose and the group most clearly behind clearly gained."""
    has_risen = changes["ratio_change"] > 0 and changes["worst_change_low"] > 0
    return bool(has_risen or changes["ratio_change_low"] > 0)


class Goal(BaseModel):
    criterion: Criterion
    max_gap: float | None
    min_impact_ratio: float | None
    accuracy_to_spare: float
    auc_to_spare: float | None = None
    monotone: dict[str, str] = {}
    allow_reversed_features: bool = False
    access: list[Access]
    approval_rate: float | None
    level: float
    min_group_size: int
    follows_reference: bool = False
    """Unless params set a floor of their own, ratios are to the named reference, as the audit's."""
    reference: str = ""
    """Empty where the ratio is the lowest group's rate over the highest's."""

    @classmethod
    def of(cls, measure: MeasureSettings, policy: Policy) -> Self:
        values = measure.model_dump(exclude={"champion"})
        if measure.max_gap is None and measure.min_impact_ratio is None:
            values["min_impact_ratio"] = policy.floor
        values["follows_reference"] = measure.min_impact_ratio is None
        return cls(**values, level=policy.level, min_group_size=policy.min_group_size)

    def among(self, first: Applicants, *others: Applicants) -> Self:
        """With what params leave to the rows: the share to favour, and the reference."""
        names = [part.reference(self.min_group_size) for part in (first, *others)]
        settled = {
            "approval_rate": self.approval_rate or first.deployed_share,
            "reference": names[0] if self.follows_reference and all(names) else "",
        }
        return self.model_copy(update=settled)

    def is_reference(self, groups: Iterable[str]) -> np.ndarray:
        return np.array([name == self.reference for name in groups], bool)

    @property
    def gap(self) -> str:
        """The criterion's column in models.csv."""
        return COLUMNS[self.criterion]

    def is_met(self, gap: np.ndarray | float, impact_ratio: np.ndarray | float) -> np.ndarray:
        """An undefined figure never meets a goal that names it."""
        narrow = self.max_gap is None or np.less_equal(gap, self.max_gap + ROUNDING)
        floor = self.min_impact_ratio
        return np.logical_and(narrow, floor is None or np.greater(impact_ratio, floor - ROUNDING))

    def is_met_by(self, figures: Row) -> bool:
        """Whether a row of models.csv meets the goal."""
        return bool(self.is_met(figures[self.gap], figures["goal_ratio"]))

    def is_confirmed(self, figures: Row) -> bool:
        """Whether a row of models.csv meets the goal across its whole interval."""
        return bool(self.is_met(figures[f"{self.gap}_high"], figures["goal_ratio_low"]))

    def shortfall(self, gap: float, impact_ratio: float) -> float:
        """How far the two figures are from the goal, together."""
        over = 0 if self.max_gap is None else np.maximum(gap - self.max_gap, 0)
        floor = self.min_impact_ratio
        return float(over + (0 if floor is None else np.maximum(floor - impact_ratio, 0)))

    def is_nearer(self, changes: Row) -> bool:
        """Beyond noise. Favouring fewer can narrow a gap while the ratio falls: that is no gain."""
        if self.min_impact_ratio is None:
            return bool(changes["gap_change_high"] < 0)
        if ratio_clearly_rose(changes) and (self.max_gap is None or changes["gap_change"] <= 0):
            return True
        ratio_fell = changes["ratio_change"] < 0 and changes["goal_ratio"] < self.min_impact_ratio
        return bool(changes["gap_change_high"] < 0 and not ratio_fell)

    def overspent(self, accuracy_change: float, auc_change: float) -> str:
        """What is lost beyond its allowance: accuracy, AUC, or nothing that is known."""
        if accuracy_change < -self.accuracy_to_spare - ROUNDING:
            return "accuracy"
        limit = self.auc_to_spare
        return "AUC" if limit is not None and auc_change < -limit - ROUNDING else ""
