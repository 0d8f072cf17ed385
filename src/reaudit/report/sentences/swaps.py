"""What a model would cost, where only the people who were approved have a known outcome."""

from math import ceil, isnan, log10

from reaudit.base.tables import Row
from reaudit.report.context import Context
from reaudit.report.sentences.text import hundredths, number, percent
from reaudit.stats.swap_sets import MULTIPLES


def bad_rate_words(context: Context) -> str:
    return f"the share of those {context.favoured} who were {context.undeserving}"


def has_range(model: Row) -> bool:
    return isnan(model["bad_rate"]) and not isnan(model["bad_rate_high"])


def bad_rate_range(model: Row, today: float, context: Context) -> str:
    """The range of a model's bad rate, and the trial that would settle it."""
    low, high = (percent(model[f"bad_rate_{side}"], 1) for side in ("low", "high"))
    text = (
        f"It is not known how those newly {context.favoured} would fare, so the share with a bad "
        f"outcome, now {percent(today, 1)}, could be from {low} to {high}."
    )
    if model["bad_rate_change_high"] <= 0:
        least, most = (hundredths(model[f"bad_rate_change_{side}"]) for side in ("high", "low"))
        return (
            f"{text} On the same applicants it would fall by {least} to {most} percentage points, "
            f"which allows for up to {MULTIPLES[1]:g} times their predicted risk, so no trial is "
            "needed."
        )
    if model["bad_rate_change_low"] > 0:
        text += " That is a significant rise, even if they fare as well as their records predict."
        return f"{text} {_trial(model, context)}".strip() if model.get("chosen") else text
    return " ".join(filter(None, [text, _break_even(model), _trial(model, context)]))


def _break_even(model: Row) -> str:
    if isnan(multiple := model["break_even"]):
        return ""
    if round(multiple, 1) <= 1:
        return "It is not expected to fall, even if they fare as well as their records predict."
    return (
        f"It would rise if their risk were more than about {number(multiple, 1)} times what their "
        "records predict."
    )


def _trial(model: Row, context: Context) -> str:
    if isnan(size := model["trial_size"]):
        return ""
    applicants = size * model["n"] / model["swapped_in"]
    return (
        f"A trial would need {_rounded_up(size):,} of them to be {context.favoured}, which takes "
        f"about {_rounded_up(applicants):,} applicants."
    )


def _rounded_up(count: float) -> int:
    """To two significant digits."""
    step: int = 10 ** max(int(log10(max(count, 1))) - 1, 0)
    return step * ceil(count / step)
