"""What the test rows say of the search's choice."""

from math import isnan
from typing import Literal

from reaudit.alternatives.goal import Goal
from reaudit.alternatives.search import Choice
from reaudit.base.tables import Row

Conclusion = Literal[
    "not_searched",
    "baseline_meets_goal",
    "cost_unknown",
    "baseline_unclear",
    "choice_unconfirmed",
    "goal_unmeasurable",
    "no_candidate",
    "choice_too_costly",
    "choice_misses_goal",
    "choice_misses_accuracy",
    "choice_meets_goal",
]
VERDICTS: dict[Conclusion, str] = {
    "not_searched": "not_searched",
    "baseline_meets_goal": "already_met",
    "cost_unknown": "too_little_data",
    "baseline_unclear": "too_little_data",
    "choice_unconfirmed": "too_little_data",
    "goal_unmeasurable": "too_little_data",
    "no_candidate": "none_found",
    "choice_too_costly": "none_found",
    "choice_misses_goal": "missed",
    "choice_misses_accuracy": "missed",
    "choice_meets_goal": "found",
}
"""As `fairer_model` in summary.json gives each conclusion."""
RECOMMENDED = ("found", "missed")


def conclude(
    choice: Choice, baseline: Row, chosen: Row | None, goal: Goal, deployed: Row | None
) -> Conclusion:
    """The test rows can withhold a recommendation, but never move it to another model.

    `baseline` and `chosen` are rows of models.csv. `deployed` is the deployed decision on all
    rows, since it needs none held out.
    """
    standing = deployed or baseline
    if goal.is_confirmed(standing):
        return "baseline_meets_goal"
    if isnan(baseline["accuracy"]):
        return "cost_unknown"
    if chosen is not None and _is_fairer(chosen, baseline, goal):
        if not goal.can_spare(chosen["accuracy_change_high"]):
            return "choice_too_costly"
        if not goal.is_met_by(chosen):
            return "choice_misses_goal"
        if not goal.can_spare(chosen["accuracy_change"]):
            return "choice_misses_accuracy"
        return "choice_meets_goal"
    if goal.is_met_by(standing):
        return "baseline_unclear"
    if chosen is not None:
        return "choice_unconfirmed"
    return "no_candidate" if choice.goal_is_measurable else "goal_unmeasurable"


def _is_fairer(chosen: Row, baseline: Row, goal: Goal) -> bool:
    """Beyond noise. Favouring fewer can narrow a gap while the ratio falls, which is no gain."""
    floor = goal.min_impact_ratio or 0
    ratio_fell = chosen["impact_ratio"] < min(baseline["impact_ratio"], floor)
    return chosen["gap_change_high"] < 0 and not ratio_fell
