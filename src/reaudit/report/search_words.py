"""What the search for a fairer model found, in sentences."""

from math import isnan

from reaudit.alternatives.comparison import Alternatives
from reaudit.alternatives.goal import GAP_NAMES, Goal
from reaudit.base.metrics import IMPACT_RATIO
from reaudit.base.tables import Row
from reaudit.report.words import listed, with_article
from reaudit.settings.policy import Policy

_ACCESS = {
    "blind": "",
    "inferred": ", which infers {} from other columns,",
    "aware": ", which reads {} when deciding,",
}


def search_sentence(found: Alternatives, policy: Policy, *, is_cleared: bool = False) -> str:
    """`is_cleared` is the audit's verdict, which covers more than the search's one goal."""
    if found.conclusion == "not_searched":
        return f"No fairer model was looked for: {found.obstacle}."
    others = [metric.name.replace("_", " ") for metric in policy.judged if metric != IMPACT_RATIO]
    sentence = _conclusion(found, is_settled=is_cleared and not others)
    if found.conclusion == "baseline_meets_goal" and not is_cleared:
        sentence += " That is of these rows and this column only, and is no pass."
    return (
        f"{sentence} That goal sets no limit on your policy's {listed(others)}."
        if others
        else sentence
    )


def goal_words(goal: Goal) -> str:
    parts = []
    if goal.min_impact_ratio is not None:
        parts.append(f"an impact ratio of at least {goal.min_impact_ratio:g}")
    if goal.max_gap is not None:
        parts.append(f"{with_article(GAP_NAMES[goal.gap])} of at most {goal.max_gap:g}")
    return " and ".join(parts)


def _conclusion(found: Alternatives, *, is_settled: bool) -> str:
    goal, baseline, chosen = found.goal, found.baseline, found.chosen
    assert baseline is not None
    name = "the deployed decision" if found.deployed else "the most accurate model"
    standing, aim = found.deployed or baseline, f"{goal_words(goal)} by {found.attribute}"
    test_rows = f"{baseline['n']:,} test rows"
    rows = f"{standing['n']:,.0f} rows" if found.deployed else test_rows
    match found.conclusion:
        case "baseline_meets_goal":
            opening = "No fairer model is called for" if is_settled else "The search's goal is met"
            return f"{opening}: on {rows}, {name} already has {aim} ({_shown(standing, goal)})."
        case "cost_unknown":
            return (
                "No fairer model can be recommended: without everyone's outcome, what another "
                "model would cost cannot be measured. The models' ratios in this report are over "
                "all applicants."
            )
        case "baseline_unclear":
            return (
                f"Too little data to tell whether a fairer model is needed: {rows} neither confirm "
                f"nor rule out that {name} has {aim}."
            )
        case "goal_unmeasurable":
            return (
                f"Too little data to tell whether a fairer model exists: with {test_rows}, even "
                f"one with no disparity would seldom show {aim}."
            )
        case "no_candidate":
            sentence = (
                f"No fairer model was found: of {len(found.models) - 1} tried, no usable one of an "
                f"allowed kind has {aim} within {_points(goal.accuracy_to_spare)} of the accuracy "
                f"of {name}."
            )
            if found.cost_of_goal is not None:
                sentence += (
                    f" On validation rows, the goal would cost {_points(found.cost_of_goal)}."
                )
            return sentence
    assert chosen is not None
    if found.conclusion == "choice_unconfirmed":
        missed = f" On them it did not meet the goal of {goal_words(goal)}."
        return (
            f"Too little data to tell whether a fairer model exists: {test_rows} do not confirm "
            f"that the one chosen is fairer by {found.attribute} than {name}."
            + ("" if goal.is_met_by(chosen) else missed)
        )
    moves = [
        f"the {words} by {found.attribute} from {_rounded(baseline, column, goal)} to "
        f"{_rounded(chosen, column, goal)}"
        for column, words in _named_in(goal).items()
    ]
    return (
        f"{_of_choice(found, chosen)} Against {name}, on {test_rows}, it takes {', '.join(moves)} "
        f"and accuracy from {baseline['accuracy']:.1%} to {chosen['accuracy']:.1%}."
    )


def _of_choice(found: Alternatives, chosen: Row) -> str:
    model = "A fairer model" + _ACCESS[chosen["access"]].format(found.attribute)
    aim = goal_words(found.goal)
    price = f"the goal of losing at most {_points(found.goal.accuracy_to_spare)} of accuracy"
    return {
        "choice_too_costly": "No fairer model is recommended: the one chosen clearly did not "
        f"meet {price}.",
        "choice_misses_goal": f"{model} was found, but it did not meet the goal of {aim}.",
        "choice_misses_accuracy": f"{model} has {aim}, but it did not meet {price}.",
        "choice_meets_goal": f"{model} meets the goal of {aim}.",
    }[found.conclusion]


def search_notes(found: Alternatives) -> list[str]:
    """What the reader should know of the rows on which models were compared."""
    rows, attribute, notes = found.held_out, found.attribute, []
    if rows.undecided:
        missing = f"{rows.undecided:,} of {rows.total:,} held-out rows have no deployed decision"
        left_out = "and are left out of every comparison"
        notes.append(f"{missing}, {left_out if found.deployed else 'so it is not the baseline'}.")
    if rows.unlabelled:
        notes.append(
            f"{rows.unlabelled:,} test rows have no usable label. They count toward rates, ratios "
            "and DDP, which are therefore over all applicants, and toward no other figure."
        )
    if rows.weighted:
        notes.append("Rates are weighted; counts of people are counts of rows.")
    if rows.ungrouped:
        notes.append(
            f"Test rows whose {attribute} is unknown, or in a group too small to train on "
            f"({rows.ungrouped:,}), count toward accuracy but toward no gap."
        )
    if rows.small_groups:
        notes.append(
            f"Groups of {attribute} with under {found.goal.min_group_size} test rows "
            f"({rows.small_groups}) are left out of the impact ratio."
        )
    return notes


def _named_in(goal: Goal) -> dict[str, str]:
    """The columns that the goal sets a limit on, with their names in words."""
    ratio = {} if goal.min_impact_ratio is None else {"impact_ratio": "impact ratio"}
    return ratio | ({} if goal.max_gap is None else {goal.gap: GAP_NAMES[goal.gap]})


def _shown(figures: Row, goal: Goal) -> str:
    parts = []
    for column, words in _named_in(goal).items():
        value, low, high = (_rounded(figures, column + s, goal) for s in ("", "_low", "_high"))
        interval = "" if isnan(figures[column]) else f", interval {low} to {high}"
        parts.append(f"{words} {value}{interval}")
    return "; ".join(parts)


def _rounded(figures: Row, column: str, goal: Goal) -> str:
    """With more digits where the usual ones would print the goal's own limit."""
    value, is_ratio = figures[column], column.startswith("impact_ratio")
    digits, limit = (2, goal.min_impact_ratio) if is_ratio else (3, goal.max_gap)
    if isnan(value):
        return "undefined"
    shown = digits + 2 if round(value, digits) == limit else digits
    return f"{value:.{shown}f}"


def _points(share: float) -> str:
    return f"{100 * share:.1f} points"
