"""Draws the search's conclusion from the chosen model's results on the test rows."""

from math import isnan
from typing import Literal

from reaudit.alternatives.goal import Goal
from reaudit.alternatives.search import Choice
from reaudit.base.tables import Row

Conclusion = Literal[
    "not_searched",
    "too_few_rows",
    "label_leak",
    "baseline_meets_goal",
    "cost_unknown",
    "baseline_unclear",
    "choice_unconfirmed",
    "goal_unmeasurable",
    "no_candidate",
    "choice_too_costly",
    "choice_harms",
    "choice_needs_trial",
    "choice_misses_goal",
    "choice_misses_price",
    "choice_meets_goal",
]
VERDICTS: dict[Conclusion, str] = {
    "not_searched": "not_searched",
    "too_few_rows": "too_little_data",
    "label_leak": "not_searched",
    "baseline_meets_goal": "already_met",
    "cost_unknown": "too_little_data",
    "baseline_unclear": "too_little_data",
    "choice_unconfirmed": "too_little_data",
    "goal_unmeasurable": "too_little_data",
    "no_candidate": "none_found",
    "choice_too_costly": "none_found",
    "choice_harms": "none_found",
    "choice_needs_trial": "needs_trial",
    "choice_misses_goal": "missed",
    "choice_misses_price": "missed",
    "choice_meets_goal": "found",
}
"""The value of `fairer_model` in summary.json for each conclusion."""
RECOMMENDED = ("found", "missed")


def conclude(
    choice: Choice, baseline: Row, chosen: Row | None, goal: Goal, deployed: Row | None
) -> Conclusion:
    """Conclude the search. Test rows can withhold a recommendation, but never change the choice.

    `baseline` and `chosen` are rows of models.csv. `deployed` holds the deployed decision's figures
    on all rows, since it needs no held-out set.
    """
    standing = deployed or baseline
    if goal.is_confirmed(standing):
        return "baseline_meets_goal"
    is_unpriced = isnan(baseline["accuracy"])
    if is_unpriced and not any(trial.swaps for trial in choice.trials):
        return "cost_unknown"
    if chosen is not None and goal.is_nearer(chosen):
        if chosen["widens"]:
            return "choice_harms"
        if is_unpriced and not chosen["bad_rate_change_high"] <= 0:
            return "cost_unknown" if isnan(chosen["bad_rate_high"]) else "choice_needs_trial"
        if goal.overspent(chosen["accuracy_change_high"], chosen["auc_change_high"]):
            return "choice_too_costly"
        if not goal.is_met_by(chosen):
            return "choice_misses_goal"
        if goal.overspent(chosen["accuracy_change"], chosen["auc_change"]):
            return "choice_misses_price"
        return "choice_meets_goal"
    if goal.is_met_by(standing):
        return "baseline_unclear"
    if chosen is not None:
        return "choice_unconfirmed"
    return "no_candidate" if choice.goal_is_measurable else "goal_unmeasurable"
