"""Who is in which group: people who gave no answer, and groups that are only estimated."""

from collections.abc import Mapping

import pandas as pd

from reaudit.base.matching import JOINT
from reaudit.base.tables import Row
from reaudit.disparity.estimated import EFFECTIVE_PEOPLE, WEIGHTED_RATIO
from reaudit.monitoring.month import MonthAudit
from reaudit.reading.inferring import CLUE_WORDS
from reaudit.report.context import Context
from reaudit.report.page import count, is_defined, percent
from reaudit.report.words import listed, named

ESTIMATED = "Estimated groups"


def is_estimated(row: Row, month: MonthAudit) -> bool:
    return bool(month.estimates["attribute"].isin(row["attribute"].split(JOINT)).any())


def non_answers(month: MonthAudit, context: Context) -> list[str]:
    """The largest of each attribute."""
    shown = month.non_answers[month.non_answers["n"].map(context.shows).astype(bool)]
    largest = shown.sort_values("n", ascending=False, kind="stable").drop_duplicates("attribute")
    parts = [
        f"{percent(row['value'])} of the {count(row['n'])} whose {row['attribute']} is "
        f"“{row['group']}”"
        for row in largest.to_dict("records")
    ]
    sentence = (
        f"Non-answers are not judged as groups. In {context.snapshot}, {listed(parts, 4)} were "
        f"{context.audited}."
    )
    return [sentence] if parts else []


def estimated_groups(month: MonthAudit, lead: Row | None, context: Context) -> str:
    """For each attribute: that it is estimated, how well, and on what assumption."""
    sentences = []
    for attribute, figures in month.estimates.groupby("attribute", sort=False):
        infer = context.params.columns.protected[attribute].infer
        if infer:
            clues = [CLUE_WORDS[clue] for clue in infer.clues]
            place = (
                " Where people live often does say more, and a gap between places then shows as "
                "one between groups."
            )
            source = f"estimated from {listed(clues)}, by US Census tables"
            premise = (
                f"that {listed(clues)} {'say' if len(clues) > 1 else 'says'} nothing more about "
                f"the outcome once {attribute} is known.{place if infer.zip else ''}"
            )
        else:
            source = "given as probabilities"
            premise = (
                "that these are right for this file's people, and that what they were made from "
                f"says nothing more about the outcome once {attribute} is known."
            )
        group = lead["group"] if lead and lead["attribute"] == attribute else None
        sentences += [
            f"Nobody's {attribute} is known here: it is {source}.",
            f"Its figures assume {premise}",
            *_how_well(figures, group, context),
        ]
    return " ".join(sentences)


def _how_well(figures: pd.DataFrame, group: str | None, context: Context) -> list[str]:
    """Of the group that leads the page, or else the largest that is not the reference."""
    ratios = figures[figures["metric"] == WEIGHTED_RATIO]
    ratios = ratios[ratios["group"] != ratios["reference"]].sort_values("n", ascending=False)
    rows = ratios.to_dict("records")
    row = next((row for row in rows if row["group"] == group), rows[0] if rows else None)
    if row is None or not context.shows(row["n"]):
        return []
    own = figures[(figures["metric"] == EFFECTIVE_PEOPLE) & (figures["group"] == row["group"])]
    worth = (
        f"In {context.snapshot}, the group {named(row, 'group')} has about {count(row['n'])} "
        f"people, who weigh in the tests as {count(own['value'].iloc[0])} of known "
        f"{row['attribute']} would."
    )
    if not is_defined(row["value"]):
        return [worth]
    return [
        worth,
        "Weighting people by their probabilities, as is often done, gives that group an impact "
        f"ratio of {context.ratio(row['value'])} to {named(row, 'reference')}; that method "
        "understates gaps, and no status rests on it.",
    ]


def match_rates(rates: Mapping[str, Mapping[str, float]]) -> str:
    found = [
        f"the {CLUE_WORDS[clue]} in {percent(rate)}"
        for by_clue in rates.values()
        for clue, rate in by_clue.items()
    ]
    return f" The Census lists {listed(found)} of rows." if found else ""
