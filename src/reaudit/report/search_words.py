"""What the search for a fairer model found, in sentences."""

from math import isnan

from reaudit.alternatives.comparison import Alternatives
from reaudit.alternatives.goal import GAP_NAMES, Goal
from reaudit.base.metrics import IMPACT_RATIO
from reaudit.base.tables import Row
from reaudit.report.page import percent
from reaudit.report.words import listed, with_article
from reaudit.settings.policy import Policy

BAD_RATE = "the share of bad outcomes among the favoured"
_SAME_SHARE = 0.005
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


def ratio_meaning(goal: Goal) -> str:
    if not goal.reference:
        return "the lowest group's rate over the highest's"
    return f"the lowest between {goal.reference} and another group, whichever is behind"


def widened_words(widens: str, limit: int = 4) -> str:
    """From the column `widens`."""
    return f"clearly widens the gap for {listed(widens.split('; '), limit)}"


def _conclusion(found: Alternatives, *, is_settled: bool) -> str:
    goal, baseline, chosen = found.goal, found.baseline, found.chosen
    assert baseline is not None
    name = baseline_name(baseline["model"])
    standing, aim = found.deployed or baseline, f"{goal_words(goal)} by {found.attribute}"
    test_rows = f"{baseline['n']:,} test rows"
    rows = f"{standing['n']:,.0f} rows" if found.deployed else test_rows
    match found.conclusion:
        case "baseline_meets_goal":
            opening = "No fairer model is called for" if is_settled else "The search's goal is met"
            return f"{opening}: on {rows}, {name} already has {aim} ({_shown(standing, goal)})."
        case "too_few_rows":
            return (
                f"Too little data to look for a fairer model: {found.obstacle}. "
                "With normalize.window, models learn from several snapshots."
            )
        case "cost_unknown":
            return _without_outcomes(found, baseline)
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
            harmless = ", without widening a group's gap" if found.passed_over else ""
            return (
                f"No fairer model was found: of {len(found.models) - 1} tried, no usable one of an "
                f"allowed kind comes clearly nearer than {name} to {aim} for at most "
                f"{price_words(goal, baseline)}{harmless}.{_what_stood_in_the_way(found)}"
            )
    assert chosen is not None
    if found.conclusion == "choice_unconfirmed":
        missed = f" On them it did not meet the goal of {goal_words(goal)}."
        return (
            f"Too little data to tell whether a fairer model exists: {test_rows} do not confirm "
            f"that the one chosen is fairer by {found.attribute} than {name}."
            + ("" if goal.is_met_by(chosen) else missed)
        )
    moves = _moves(found, baseline, chosen)
    if isnan(baseline["auc"]):
        moves.append(_move(BAD_RATE, baseline, chosen, "bad_rate", ".1%"))
    else:
        moves.append(_move("AUC", baseline, chosen, "auc", ".3f"))
    moves.append(_move("accuracy", baseline, chosen, "accuracy", ".1%"))
    return (
        f"{_of_choice(found, baseline, chosen)} Against {name}, on {test_rows}, it takes "
        f"{listed(moves)}. {_shares(found, baseline, chosen)}{_what_stood_in_the_way(found)}"
    )


def baseline_name(model: str) -> str:
    return (
        "the deployed decision" if model == "deployed" else "the best model with no fairness term"
    )


def price_words(goal: Goal, baseline: Row) -> str:
    accuracy = _amount("accuracy", goal.accuracy_to_spare)
    if goal.auc_to_spare is None or isnan(baseline["auc"]):
        return accuracy
    return f"{_amount('AUC', goal.auc_to_spare)} and {accuracy}"


def _of_choice(found: Alternatives, baseline: Row, chosen: Row) -> str:
    model = "A fairer model" + _ACCESS[chosen["access"]].format(found.attribute)
    aim = goal_words(found.goal)
    price = f"the goal of losing at most {price_words(found.goal, baseline)}"
    withheld = "No fairer model is recommended: the one chosen"
    return {
        "choice_harms": f"{withheld} {widened_words(chosen['widens'])}.",
        "choice_too_costly": f"{withheld} clearly did not meet {price}.",
        "choice_misses_goal": f"{model} was found, but it did not meet the goal of {aim}.",
        "choice_misses_price": f"{model} has {aim}, but it did not meet {price}.",
        "choice_meets_goal": f"{model} meets the goal of {aim}.",
    }[found.conclusion]


def _without_outcomes(found: Alternatives, baseline: Row) -> str:
    sentence = (
        "No fairer model can be recommended: without everyone's outcome, what another model would "
        "cost cannot be measured."
    )
    if (chosen := found.chosen) is None or not found.goal.is_nearer(chosen) or chosen["widens"]:
        return f"{sentence} The models' ratios in this report are over all applicants."
    return (
        f"{sentence} Whom it would favour can be: on {baseline['n']:,} test rows, one"
        f"{_ACCESS[chosen['access']].format(found.attribute)} takes "
        f"{listed(_moves(found, baseline, chosen))}. {_shares(found, baseline, chosen)} Of those "
        f"it would favour, {percent(chosen['unlabelled_share'])} have no known outcome."
    )


def _moves(found: Alternatives, baseline: Row, chosen: Row) -> list[str]:
    return [
        f"the {words} by {found.attribute} from {rounded(baseline, column, found.goal)} to "
        f"{rounded(chosen, column, found.goal)}"
        for column, words in _named_in(found.goal).items()
    ]


def _move(words: str, baseline: Row, chosen: Row, column: str, form: str) -> str:
    return f"{words} from {baseline[column]:{form}} to {chosen[column]:{form}}"


def _shares(found: Alternatives, baseline: Row, chosen: Row) -> str:
    before, after = (percent(row["approval_rate"], 1) for row in (baseline, chosen))
    sentence = f"It favours {after} of people, against {before}"
    is_lower = chosen["approval_rate"] < baseline["approval_rate"] - _SAME_SHARE
    if is_lower and found.effects and found.effects.only_by_approving_fewer:
        sentence += f", and no group of {found.attribute} clearly gains"
    return f"{sentence}."


def _what_stood_in_the_way(found: Alternatives) -> str:
    sentences = ""
    if found.cost_of_goal:
        sentences += f" On validation rows, the goal would cost {_amount(*found.cost_of_goal)}."
    if found.passed_over:
        sentences += (
            f" A model that is fairer by {found.attribute} was passed over, since it clearly "
            f"widens a gap by {listed(found.passed_over)}."
        )
    return sentences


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
    ratio = {} if goal.min_impact_ratio is None else {"goal_ratio": "impact ratio"}
    return ratio | ({} if goal.max_gap is None else {goal.gap: GAP_NAMES[goal.gap]})


def _shown(figures: Row, goal: Goal) -> str:
    parts = []
    for column, words in _named_in(goal).items():
        value, low, high = (rounded(figures, column + s, goal) for s in ("", "_low", "_high"))
        interval = "" if isnan(figures[column]) else f", interval {low} to {high}"
        parts.append(f"{words} {value}{interval}")
    return "; ".join(parts)


def rounded(figures: Row, column: str, goal: Goal) -> str:
    """With more digits where the usual ones would print the goal's own limit."""
    value, is_ratio = figures[column], column.startswith("goal_ratio")
    digits, limit = (2, goal.min_impact_ratio) if is_ratio else (3, goal.max_gap)
    if isnan(value):
        return "undefined"
    shown = digits + 2 if round(value, digits) == limit else digits
    return f"{value:.{shown}f}"


def _amount(figure: str, amount: float) -> str:
    return f"{amount:.3f} of AUC" if figure == "AUC" else f"{100 * amount:.1f} points of accuracy"
