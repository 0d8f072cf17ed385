"""What the user asks of a fairer model."""

from typing import Self

import numpy as np
from pydantic import BaseModel

from reaudit.base.tables import Row
from reaudit.settings.classify import Criterion, Measure
from reaudit.settings.policy import Policy
from reaudit.settings.section import Access
from reaudit.stats.criteria import COLUMNS

GAP_NAMES = {"ddp": "DDP", "opportunity_gap": "opportunity gap", "deo": "DEO"}
ROUNDING = 1e-12


class Goal(BaseModel):
    criterion: Criterion
    max_gap: float | None
    min_impact_ratio: float | None
    accuracy_to_spare: float
    access: list[Access]
    approval_rate: float | None
    level: float
    min_group_size: int

    @classmethod
    def of(cls, measure: Measure, policy: Policy) -> Self:
        values = measure.model_dump(exclude={"champion"})
        if measure.max_gap is None and measure.min_impact_ratio is None:
            values["min_impact_ratio"] = policy.floor
        return cls(**values, level=policy.level, min_group_size=policy.min_group_size)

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
        return bool(self.is_met(figures[self.gap], figures["impact_ratio"]))

    def is_confirmed(self, figures: Row) -> bool:
        """Whether a row of models.csv meets the goal across its whole interval."""
        return bool(self.is_met(figures[f"{self.gap}_high"], figures["impact_ratio_low"]))

    def can_spare(self, accuracy_change: float) -> bool:
        return bool(accuracy_change >= -self.accuracy_to_spare - ROUNDING)
