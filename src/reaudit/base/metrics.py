"""The ratios that a policy can judge. Figures, findings, change and wording all follow METRICS."""

from dataclasses import dataclass
from typing import Literal

from reaudit.base import rows as schema
from reaudit.base.outcomes import AUDITED, FALSE_POSITIVE, PRECISION, TRUE_POSITIVE, Outcome


@dataclass(frozen=True)
class Metric:
    """A group's rate of an outcome, over the reference group's."""

    name: str
    """In params and in the tables. With spaces, it is also what the report calls it."""
    outcome: Outcome
    worse: Literal["lower", "higher"]
    """For the group. Lower is judged against policy.floor, and higher against policy.ceiling."""

    @property
    def sign(self) -> int:
        """Multiplied by this, a larger rate or ratio is always the better one."""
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
"""Judged beside the policy's ratios, wherever params name amounts or controls."""
