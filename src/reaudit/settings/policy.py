"""The rule for findings, fixed before the data is seen, and how they are shown."""

from typing import Literal

from pydantic import Field, PositiveInt

from reaudit.settings.section import Section

PolicyMetric = Literal["impact_ratio", "true_positive_rate_ratio", "precision_ratio"]


class Policy(Section):
    metrics: list[PolicyMetric] = Field(["impact_ratio"], min_length=1)
    """Ratios to judge: impact_ratio, true_positive_rate_ratio, precision_ratio."""
    floor: float = Field(0.8, gt=0, le=1)
    """The lowest acceptable ratio of a group's rate to the reference group's."""
    level: float = Field(0.95, ge=0.8, lt=1)
    """Confidence of the tests and of the groups' intervals."""
    min_group_size: PositiveInt = 30
    """Smaller groups are shown but not assessed."""
    windows: list[PositiveInt] = [3]
    """Besides each snapshot alone, pool this many trailing ones. Use [] if people recur."""
    within_strata: bool = False
    """Also judge the impact ratio within each stratum."""


class Monitor(Section):
    baseline: str | None = None
    """The snapshot that change is measured from. Default: the first."""
    trend_months: int = Field(24, ge=3)
    """How many trailing snapshots a trend covers."""
    min_drift: float = Field(0.05, ge=0, lt=1)
    """A feature has drifted only if at least this share of rows moved between its values."""
    simulations: int = Field(2000, ge=100)
    """Simulated audits behind the stated false-alarm rate and power."""


class Report(Section):
    title: str = "Fairness audit"
    """The report's heading."""
    suppress_below: PositiveInt = 10
    """The page hides figures on fewer people than this. The tables keep them."""
