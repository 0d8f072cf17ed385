"""What a premise's test is given, and what it gives back."""

from dataclasses import dataclass

import numpy as np

from reaudit.base.premises import Premise
from reaudit.base.tables import Row
from reaudit.disparity.rule import Comparison
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import Proportion, ratio_interval
from reaudit.stats.ratio_tests import breach_p, cleared_p, judged_ratio

FALSE_FAILURE = 0.01
"""Where all rates are equal, each premise fails by chance in at most this share of windows."""


@dataclass(frozen=True)
class Failure:
    premise: Premise
    groups: list[int]
    """Whose pass it touches. Several are taken together."""
    rival: int
    estimate: tuple[float, float, float]
    """The ratio that casts the doubt, with its limits where it has any."""
    n: float
    out_of: float
    note: str
    status: str = "inconclusive"
    """What becomes of a pass. Empty where the reader should know, but no pass is at stake."""
    stratum: str = ""
    blank: str = ""
    """What the people who are left out lack."""

    def as_row(self, comparison: Comparison) -> Row:
        """Of premises.csv."""
        cells, share, is_one = comparison.cells, comparison.share, len(self.groups) == 1
        is_large = is_one and comparison.large[self.groups[0]]
        pair = share[self.groups[0]] if is_large else None
        return {
            "subject": comparison.subject,
            "premise": self.premise.name,
            "withholds": self.premise.withholds if self.status else "",
            "attribute": cells.attribute,
            "group": cells.groups[self.groups[0]] if is_one else "",
            "metric": comparison.metric.name,
            "stratum": self.stratum or cells.stratum,
            "against": cells.groups[self.rival],
            **dict(zip(("value", "low", "high"), self.estimate, strict=True)),
            "overall": pair and float(judged_ratio(pair, share[self.rival], comparison.limit)),
            "n": self.n,
            "out_of": self.out_of,
            "blank": self.blank,
            "note": self.note,
        }


@dataclass(frozen=True)
class Case:
    """A comparison whose groups have their statuses."""

    comparison: Comparison
    rows: dict[int, Row]
    """Of findings.csv, by the group's position. The reference seldom has one."""
    columns: Columns
    policy: Policy
    level: float
    """FALSE_FAILURE, shared out over every pair of groups in the window."""

    @property
    def reference(self) -> int:
        assert self.comparison.reference is not None
        return self.comparison.reference

    def status(self, index: int) -> str:
        return str(self.rows[index]["status"]) if index in self.rows else "cleared"

    @property
    def passing(self) -> list[int]:
        """The large groups that have no breach or warning."""
        large = map(int, np.flatnonzero(self.comparison.large))
        return [index for index in large if self.status(index) in ("cleared", "inconclusive")]

    def is_behind(self, group: Proportion, rival: Proportion) -> np.ndarray:
        """Worse off beyond doubt, and not shown to be within the limit."""
        limit = self.comparison.limit
        is_worse = breach_p(group, rival, limit.parity) < self.level
        return is_worse & (cleared_p(group, rival, limit) >= 1 - self.policy.level)

    def worst_of(self, group: Proportion, rivals: Proportion, among: np.ndarray) -> int:
        limit = self.comparison.limit
        return int(np.argmin(np.where(among, limit.sign * judged_ratio(group, rivals, limit), 1e9)))

    def estimate(self, group: Proportion, rival: Proportion) -> tuple[float, float, float]:
        _, low, high = ratio_interval(group, rival, self.policy.level)
        return float(judged_ratio(group, rival, self.comparison.limit)), float(low), float(high)
