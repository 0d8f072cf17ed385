"""The ratios that a policy can judge. Figures, findings, change and wording all follow METRICS."""

from dataclasses import dataclass
from typing import Literal

from reaudit.base import rows as schema
from reaudit.base.outcomes import AUDITED, FALSE_POSITIVE, PRECISION, TRUE_POSITIVE, Outcome


@dataclass(frozen=True)
class Metric:
    """A group's rate of an outcome, over the reference group's."""

    name: str
    """Its name in params and tables. The report uses it with spaces for underscores."""
    outcome: Outcome
    worse: Literal["lower", "higher"]
    """The direction that harms the group. Lower is judged by the floor, higher by the ceiling."""

    @property
    def sign(self) -> int:
        """1 if a higher rate or ratio is better for the group, and −1 if a lower one is."""
        return 1 if self.worse == "lower" else -1

    @property
    def is_error_rate(self) -> bool:
        """Whether it sets the decision against the label, and so needs both."""
        return self.outcome.conditions.keys() >= {schema.LABEL, schema.DECISION}


IMPACT_RATIO = Metric("impact_ratio", Outcome(AUDITED), worse="lower")

METRICS = {
    metric.name: metric
    for metric in (
        IMPACT_RATIO,
        Metric("adverse_ratio", Outcome(AUDITED, favourable=False), worse="higher"),
        Metric("true_positive_rate_ratio", TRUE_POSITIVE, worse="lower"),
        Metric("false_positive_rate_ratio", FALSE_POSITIVE, worse="lower"),
        Metric("precision_ratio", PRECISION, worse="lower"),
    )
}

MEAN_GAP, LIKE_FOR_LIKE_GAP = GAPS = ("mean_gap", "like_for_like_gap")
"""The gap metrics, judged in addition to the ratios if params name amounts or controls."""
