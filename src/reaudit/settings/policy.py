"""The rule for findings, fixed before the data is seen, and how they are shown."""

from typing import Literal

from pydantic import Field, PositiveInt, ValidationInfo, field_validator

from reaudit.base.matching import suggestion
from reaudit.base.metrics import IMPACT_RATIO, METRICS, Metric
from reaudit.base.premises import PREMISES, Premise
from reaudit.settings.dated import Changes, Dated
from reaudit.settings.section import Section


class Policy(Dated):
    metrics: list[str] = Field(
        [IMPACT_RATIO.name], min_length=1, description=f"Ratios to judge: {', '.join(METRICS)}."
    )
    floor: float = Field(0.8, gt=0, le=1)
    """The lowest acceptable ratio of a group's rate to the reference's, where lower is worse."""
    ceiling: float = Field(1.25, ge=1, le=100)
    """The highest acceptable ratio where higher is worse, as it is for adverse_ratio."""
    unexplained_tolerance: float = Field(0.05, gt=0, lt=1)
    """With controls, a rate is cleared like for like once its gap is surely under this."""
    breach: Literal["past_limit", "significant"] = "past_limit"
    """A breach is a ratio surely past_limit, or any gap that is significant."""
    level: float = Field(0.95, ge=0.8, lt=1)
    """Confidence of the tests and of the groups' intervals."""
    min_group_size: PositiveInt = 30
    """Smaller groups are shown but not assessed."""
    windows: list[PositiveInt] = [3]
    """Besides each snapshot alone, pool this many trailing ones. Use [] if people recur."""
    within_strata: bool = False
    """Also judge every ratio and gap within each stratum, so that one can open a finding."""
    always_valid: Literal["beside", "only", "never"] = "beside"
    """The test over all snapshots: beside the windows, the only one to open a finding, or never."""
    assumed: list[str] = Field(
        [], description=f"Premises to take on trust, which the page says: {', '.join(PREMISES)}."
    )
    changes: Changes = {}
    """The policy from a snapshot on, as in {2026-03: {floor: 0.9}}."""

    @field_validator("metrics", "assumed")
    @classmethod
    def _are_registered(cls, names: list[str], info: ValidationInfo) -> list[str]:
        known = list(METRICS if info.field_name == "metrics" else PREMISES)
        for name in names:
            if name not in known:
                options = ", ".join(known)
                raise ValueError(f"{name!r} is not one of {options}.{suggestion(name, known)}")
        return names

    def tests(self, premise: Premise) -> bool:
        return premise.name not in self.assumed

    @property
    def judged(self) -> list[Metric]:
        return [METRICS[name] for name in dict.fromkeys(self.metrics)]

    def limit(self, metric: Metric) -> float:
        return self.floor if metric.worse == "lower" else self.ceiling


class LocalLaw144(Section):
    in_report: bool = False
    """Show its tables in the report too. They always get a page of their own."""
    exclude_under_2_percent: str | None = Field(None, min_length=1)
    """Your reason for giving no ratio to categories under 2% of people. Default: all get one."""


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
    """No amount, score or category of fewer people is published, and the page hides their rates."""
