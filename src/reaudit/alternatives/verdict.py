"""What the test rows say of the choice, in one word and one sentence."""

from collections.abc import Mapping
from math import isnan
from typing import Any, Literal

from reaudit.alternatives.goal import GAP_NAMES, Goal
from reaudit.alternatives.search import Choice

SearchResult = Literal[
    "found", "missed", "already_met", "none_found", "too_little_data", "not_searched"
]
Figures = Mapping[str, Any]
"""A row of models.csv."""

RECOMMENDED: tuple[SearchResult, ...] = ("found", "missed")
_ACCESS = {
    "blind": "",
    "inferred": ", which infers {} from other columns,",
    "aware": ", which reads {} when deciding,",
}


def judge(
    choice: Choice,
    baseline: Figures,
    chosen: Figures | None,
    goal: Goal,
    attribute: str,
    deployed: Figures | None,
) -> tuple[SearchResult, str]:
    """The test rows can withhold a recommendation, but never move it to another model.

    `deployed` is the deployed decision on all rows, since it needs none held out.
    """
    name = "the deployed decision" if deployed else "the most accurate model"
    standing, aim = deployed or baseline, f"{goal.words} by {attribute}"
    rows = f"{standing['n']:,} {'rows' if deployed else 'test rows'}"
    if goal.is_confirmed(standing):
        return "already_met", (
            f"No fairer model is called for: on {rows}, {name} already has {aim} "
            f"({_shown(standing, goal)})."
        )
    if chosen is not None and _is_fairer(chosen, baseline, goal):
        return _of_fairer(baseline, chosen, goal, attribute, name)
    if goal.is_met(standing[goal.gap], standing["impact_ratio"]):
        return "too_little_data", (
            f"Too little data to tell whether a fairer model is needed: {rows} neither confirm "
            f"nor rule out that {name} has {aim}."
        )
    rows = f"{baseline['n']:,} test rows"
    if chosen is not None:
        meets = goal.is_met(chosen[goal.gap], chosen["impact_ratio"])
        return "too_little_data", (
            f"Too little data to tell whether a fairer model exists: {rows} do not confirm that "
            f"the one chosen is fairer by {attribute} than {name}."
            + ("" if meets else f" On them it did not meet the goal of {goal.words}.")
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


def _is_fairer(chosen: Figures, baseline: Figures, goal: Goal) -> bool:
    """Beyond noise. Favouring fewer can narrow a gap while the ratio falls, which is no gain."""
    floor = goal.min_impact_ratio or 0
    ratio_fell = chosen["impact_ratio"] < min(baseline["impact_ratio"], floor)
    return chosen["gap_change_high"] < 0 and not ratio_fell


def _of_fairer(
    baseline: Figures, chosen: Figures, goal: Goal, attribute: str, name: str
) -> tuple[SearchResult, str]:
    rows = f"{chosen['n']:,} test rows"
    moves = [
        f"the {words} by {attribute} from {_rounded(baseline, column, goal)} to "
        f"{_rounded(chosen, column, goal)}"
        for column, words in _named_in(goal).items()
    ]
    result = (
        f"Against {name}, on {rows}, it takes {', '.join(moves)} and accuracy from "
        f"{baseline['accuracy']:.1%} to {chosen['accuracy']:.1%}."
    )
    if not goal.can_spare(chosen["accuracy_change_high"]):
        return "none_found", (
            f"No fairer model is recommended: the one chosen clearly did not meet the goal of "
            f"losing at most {_points(goal.accuracy_to_spare)} of accuracy. {result}"
        )
    model = "A fairer model" + _ACCESS[chosen["access"]].format(attribute)
    if not goal.is_met(chosen[goal.gap], chosen["impact_ratio"]):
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
    ratio = {} if goal.min_impact_ratio is None else {"impact_ratio": "impact ratio"}
    return ratio | ({} if goal.max_gap is None else {goal.gap: GAP_NAMES[goal.gap]})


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
    digits, limit = (2, goal.min_impact_ratio) if is_ratio else (3, goal.max_gap)
    if isnan(value):
        return "undefined"
    return f"{value:.{digits + 2 * (round(value, digits) == limit)}f}"


def _points(share: float) -> str:
    return f"{100 * share:.1f} points"
