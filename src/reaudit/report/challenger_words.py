"""How the user's own models compare with the baseline, in sentences."""

from math import isnan

from reaudit.alternatives.comparison import Alternatives
from reaudit.alternatives.goal import ratio_clearly_rose
from reaudit.base.tables import Row
from reaudit.report.context import Context
from reaudit.report.page import percent
from reaudit.report.search_words import BAD_RATE, baseline_name, widened_words

_MAX_SAID = 3
_SAME_SHARE = 0.005


def challenger_sentences(found: Alternatives, context: Context) -> str:
    """In the order of params, so that none is picked for its luck."""
    rows = found.challengers.to_dict("records")
    sentences = [_sentence(row, context) for row in rows[:_MAX_SAID]]
    if more := len(rows[_MAX_SAID:]):
        sentences.append(f"The section on fairer models has {more} more.")
    return " ".join(sentences)


def _sentence(row: Row, context: Context) -> str:
    name = row["challenger"]
    if not row["n"]:
        return f"{name} was {row['note']}."
    if not context.shows(row["n"]):
        return f"{name} has scores for too few people to show."
    before, after = row["baseline_approval_rate"], row["approval_rate"]
    share = "the same share favoured"
    if abs(after - before) > _SAME_SHARE:
        share = (
            f"{percent(after, 1)} favoured against {percent(before, 1)}, as near as its ties allow"
        )
    moves = [_move(f"the impact ratio by {row['attribute']}", row, "goal_ratio", "ratio", ".2f")]
    if not isnan(row["auc_change"]):
        moves.append(_move("AUC", row, "auc", "auc", ".3f"))
    elif not isnan(row["bad_rate_change"]):
        moves.append(_move(BAD_RATE, row, "bad_rate", "bad_rate", ".1%"))
    sentence = (
        f"Against {baseline_name(row['baseline'])}, on {row['n']:,} rows and with {share}, "
        f"{name} {' and '.join(moves)}."
    )
    if len(moves) == 1:
        sentence += " What it would cost cannot be measured without everyone's outcome."
    return sentence + (f" It {widened_words(row['widens'])}." if row["widens"] else "")


def _move(words: str, row: Row, column: str, change: str, form: str) -> str:
    before, after = row[f"baseline_{column}"], row[column]
    if isnan(before) or isnan(after):
        return f"leaves {words} undefined on one side"
    low, high = (row[f"{change}_change_{side}"] for side in ("low", "high"))
    verdict = "a clear rise" if low > 0 else "a clear fall" if high < 0 else "no clear change"
    if change == "ratio" and low <= 0 and ratio_clearly_rose(row):
        verdict = "a clear rise for the group that was most clearly behind"
    return f"takes {words} from {before:{form}} to {after:{form}} ({verdict})"
