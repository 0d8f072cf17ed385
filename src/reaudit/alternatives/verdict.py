"""What the test rows say of the choice, in one word and one sentence."""

from collections.abc import Mapping
from math import isnan
from typing import Any, Literal

from reaudit.alternatives.goal import GAP_NAMES, Goal
from reaudit.alternatives.search import Choice

Verdict = Literal["found", "missed", "already_met", "none_found", "too_little_data", "not_searched"]
Figures = Mapping[str, Any]
"""A row of models.csv."""

RECOMMENDED: tuple[Verdict, ...] = ("found", "missed")
_ACCESS = {
    "blind": "",
    "inferred": ", which infers {} from other columns,",
    "aware": ", which reads {} when deciding,",
}


def judge(
    choice: Choice, baseline: Figures, chosen: Figures | None, goal: Goal, attribute: str
) -> tuple[Verdict, str]:
    """The test rows can withhold a recommendation, but never move it to another model."""
    name = "the deployed decision" if baseline["model"] == "deployed" else "the most accurate model"
    rows = f"{baseline['n']:,} test rows"
    aim = f"{goal.words} by {attribute}"
    if goal.is_confirmed(baseline) and chosen is None:
        return "already_met", (
            f"No fairer model is called for: on {rows}, {name} already has {aim} "
            f"({_shown(baseline, goal)})."
        )
    if chosen is not None:
        return _of_chosen(baseline, chosen, goal, attribute, name)
    if choice.baseline_meets_goal:
        return "too_little_data", (
            f"Too little data to tell whether a fairer model is needed: {name} has {aim} on "
            f"validation rows, but {rows} do not confirm it ({_shown(baseline, goal)})."
        )
    if not choice.goal_is_measurable:
        return "too_little_data", (
            f"Too little data to tell whether a fairer model exists: with {rows}, even one with "
            f"no disparity would seldom show {aim}."
        )
    tried = sum(trial is not choice.baseline for trial in choice.trials)
    sentence = (
        f"No fairer model was found: of {tried} tried, no usable one of an allowed kind has {aim} "
        f"within {_points(goal.accuracy_to_spare)} of the accuracy of {name}."
    )
    if choice.too_costly is not None:
        cost = choice.baseline.accuracy - choice.too_costly.accuracy
        sentence += f" On validation rows, the goal would cost {_points(cost)}."
    return "none_found", sentence


def _of_chosen(
    baseline: Figures, chosen: Figures, goal: Goal, attribute: str, name: str
) -> tuple[Verdict, str]:
    rows = f"{chosen['n']:,} test rows"
    ratio_fell = goal.least_impact_ratio and chosen["impact_ratio"] < baseline["impact_ratio"]
    meets = goal.is_met(chosen[goal.gap], chosen["impact_ratio"])
    if not chosen["gap_change_high"] < 0 or (ratio_fell and not meets):
        return "too_little_data", (
            f"Too little data to tell whether a fairer model exists: one looked fairer by "
            f"{attribute} than {name} on validation rows, but {rows} do not confirm it. There it "
            f"{'meets' if meets else 'does not meet'} the goal of {goal.words}."
        )
    moves = [
        f"the {words} by {attribute} from {_rounded(baseline, column, goal)} to "
        f"{_rounded(chosen, column, goal)}"
        for column, words in _named_in(goal).items()
    ]
    result = (
        f"Against {name}, on {rows}, it takes {', '.join(moves)} and accuracy from "
        f"{baseline['accuracy']:.1%} to {chosen['accuracy']:.1%}."
    )
    model = "A fairer model" + _ACCESS[chosen["access"]].format(attribute)
    if not meets:
        return (
            "missed",
            f"{model} was found, but it did not meet the goal of {goal.words}. {result}",
        )
    if not goal.can_spare(chosen["accuracy_change"]):
        return "missed", (
            f"{model} has {goal.words}, but it did not meet the goal of losing at most "
            f"{_points(goal.accuracy_to_spare)} of accuracy. {result}"
        )
    return "found", f"{model} meets the goal of {goal.words}. {result}"


def _named_in(goal: Goal) -> dict[str, str]:
    """The columns that the goal sets a limit on, with their names in words."""
    ratio = {} if goal.least_impact_ratio is None else {"impact_ratio": "impact ratio"}
    return ratio | ({} if goal.most_gap is None else {goal.gap: GAP_NAMES[goal.gap]})


def _shown(figures: Figures, goal: Goal) -> str:
    parts = []
    for column, words in _named_in(goal).items():
        value, low, high = (_rounded(figures, column + s, goal) for s in ("", "_low", "_high"))
        interval = "" if isnan(figures[column]) else f", interval {low} to {high}"
        parts.append(f"{words} {value}{interval}")
    return "; ".join(parts)


def _rounded(figures: Figures, column: str, goal: Goal) -> str:
    """With more digits where the usual ones would print the goal's own limit."""
    value, is_ratio = figures[column], column.startswith("impact_ratio")
    digits, limit = (2, goal.least_impact_ratio) if is_ratio else (3, goal.most_gap)
    if isnan(value):
        return "undefined"
    return f"{value:.{digits + 2 * (round(value, digits) == limit)}f}"


def _points(share: float) -> str:
    return f"{100 * share:.1f} points"
