"""What a reader must know where groups are estimated, and the effect of where people live."""

from collections.abc import Iterator

from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, MEAN_GAP
from reaudit.base.tables import Row
from reaudit.disparity.estimate_checks import MISFIT, UNMATCHED_GAPS
from reaudit.disparity.estimate_figures import (
    ESTIMATED_SHARE,
    PLACE_GAP,
    RESIDENT_SHARE,
    WITHIN_PLACE_GAP,
)
from reaudit.disparity.estimated_gaps import ALIKE_PLACE_GAP
from reaudit.disparity.recorded_check import GAP_RECOVERED, MISMATCH, RECORDED_SHARE
from reaudit.reading.inferring import CLUE_WORDS
from reaudit.report.context import Context
from reaudit.report.facts import Facts, Note, Rank
from reaudit.report.problems import Problem
from reaudit.report.sentences import names
from reaudit.report.sentences.text import capital, count, is_defined, listed, percent, prose
from reaudit.stats.proportions import USELESS_ERROR

_FAR_MORE, _LARGE_SHARE = 5, 0.1
"""A group's share is implausible if it is large, and this many times its share of residents."""
_LEAST_IN_A_RATE, _LEAST_OF_TOLERANCE = 0.01, 0.5
_BEYOND_DOUBT = 1.5
"""An effect of place gets its own note if it is this many half-widths of its interval from zero.

That is about three standard errors, because every group and outcome is looked at.
"""
_MAX_PLACES = 2


def source(facts: Facts) -> Iterator[Note]:
    """What each estimate comes from, and what it assumes."""
    for attribute in facts.estimated:
        given, name = facts.context.params.columns.protected[attribute], prose(attribute)
        clues = [CLUE_WORDS[clue] for clue in given.infer.clues] if given.infer else []
        origin = listed(clues) or "your probabilities"
        yield Note(f"{capital(name)} is estimated from {origin}.", Rank.TERMINAL)
        if not given.infer:
            yield Note(
                f"The figures by {name} assume that the probabilities are right for these people, "
                "and that whatever they were made from has no effect of its own on the outcome.",
                remedy="If they were made from ZIP codes, an effect of place can look like one of "
                "race. To separate the two, give the names and ZIP codes under infer instead.",
            )
        elif not given.is_area_only:
            area = " and area" * given.has_places
            yield Note(
                f"The figures by {name} assume that, among people of one {name}{area}, a name says "
                "nothing more about the outcome.",
                remedy="Add a ZIP code under infer, which calibrates the names and shows the "
                "effect of place." * (not given.has_places),
            )
    rates = facts.results.validated.summary.match_rates.values() if facts.results else ()
    found = [f"the {CLUE_WORDS[c]} in {percent(rate)}" for own in rates for c, rate in own.items()]
    if found:
        yield Note(f"The US Census tables list {listed(found)} of rows.", Rank.EVIDENCE)


def failed_checks(facts: Facts) -> Iterator[Note]:
    context = facts.context
    for attribute in facts.estimated:
        name, own = prose(attribute), {"attribute": attribute}
        if gaps := [row for metric in UNMATCHED_GAPS for row in _figures(facts, metric, own)]:
            row = max(gaps, key=lambda row: abs(row["value"]))
            clue, gap = CLUE_WORDS[UNMATCHED_GAPS[row["metric"]]], abs(row["value"])
            effect = "is not estimated" if gap >= USELESS_ERROR else "is estimated less precisely"
            yield Note(
                f"{capital(name)} {effect} in {context.snapshot}, because the share of people with "
                f"no usable {clue} is {100 * gap:.0f} percentage points "
                f"{'lower' if row['value'] > 0 else 'higher'} among those who were "
                f"{context.about(row['subject']).audited} than among the others. That can hide "
                "a gap.",
                Rank.TERMINAL,
                f"Export the {clue} for everyone, whatever their outcome.",
            )
        if misfits := _figures(facts, MISFIT, own):
            yield Note(
                f"The figures for {listed(names.people(row, context) for row in misfits)} are less "
                "certain than usual, because the outcomes do not follow your probabilities in the "
                "way that the estimate assumes. Their intervals are widened, or they are withheld.",
                Rank.TERMINAL,
                "An effect of place can cause this. To allow for one, give the names and ZIP codes "
                "under infer instead.",
            )


def unusual_mix(facts: Facts) -> Iterator[Note]:
    context = facts.context
    for row in _figures(facts, RESIDENT_SHARE):
        (own,) = _figures(facts, ESTIMATED_SHARE, row)
        if own["value"] > max(_LARGE_SHARE, _FAR_MORE * row["value"]):
            has_places = context.params.columns.protected[row["attribute"]].has_places
            yield Note(
                f"The estimate may be wrong: it makes {percent(own['value'])} of the file "
                f"{names.people(row, context)}, against {percent(row['value'])} of adults "
                f"{'in the same ZIP codes' if has_places else 'in the US'}.",
                Rank.TERMINAL,
                "Check that the columns under infer hold the people's own names and ZIP codes.",
            )


def against_the_record(facts: Facts) -> Iterator[Note]:
    context = facts.context
    for attribute in facts.estimated:
        of_attribute = {"attribute": attribute}
        if not (rows := sum(row["n"] for row in _figures(facts, RECORDED_SHARE, of_attribute))):
            continue
        opening = f"In the {count(rows)} rows where {prose(attribute)} is recorded"
        checks = [r for r in _figures(facts, GAP_RECOVERED, of_attribute) if context.shows(r["n"])]
        if failed := [row for row in checks if row["note"] == MISMATCH]:
            shares = (f"{percent(r['value'])} for {names.people(r, context)}" for r in failed)
            yield Note(
                f"{opening}, the estimate does not match: the share of a true gap that it would "
                f"find is {listed(shares)}. Their figures are less certain, or withheld.",
                Rank.TERMINAL,
            )
        elif checks:
            groups = listed(names.people(row, context) for row in checks)
            yield Note(f"{opening}, the estimate matches it for {groups}.")
        else:
            yield Note(f"{opening}, no group is large enough to check the estimate against.")


def place_in_problem(problem: Problem, facts: Facts) -> Iterator[str]:
    """The effect of where the group lives, beside its own."""
    lead, context = problem.lead, facts.context
    if lead["stratum"] or names.outcome_of(lead).among or not context.shows_finding(lead):
        return
    when = f" in {context.snapshot}" * (len(facts.month.review.compared) > 1)
    alike, place, within = (
        next(iter(_figures(facts, metric, lead)), None)
        for metric in (ALIKE_PLACE_GAP, PLACE_GAP, WITHIN_PLACE_GAP)
    )
    if alike and alike["low"] <= 0 <= alike["high"]:
        yield f"Apart from those factors, where people live had no clear effect{when}."
    elif alike:
        yield f"Place had an effect of its own{when}: {_by_area(alike, context)}."
    elif place and within:
        name, in_areas = names.measure_name(lead, context), _gap(within, context)
        rest = f"where people live made it {_gap(place, context)}"
        rest = (
            "where people live had no clear effect" if place["low"] <= 0 <= place["high"] else rest
        )
        yield f"Among people in similar areas, {name} was {in_areas} for them{when}, and {rest}."


def places(facts: Facts) -> Iterator[Note]:
    """Clear effects of place that no problem states, and the gaps that ZIP codes alone show."""
    context = facts.context
    alike = _figures(facts, ALIKE_PLACE_GAP)
    told = {_key(row) for row in (*alike, *(problem.lead for problem in facts.problems))}
    stated = {_key(problem.lead) for problem in facts.problems if not problem.lead["stratum"]}
    rows = [row for row in alike if _key(row) not in stated]
    rows += [row for row in _figures(facts, PLACE_GAP) if _key(row) not in told]
    adverse = [row for row in rows if _how_adverse(row, facts) > _BEYOND_DOUBT]
    adverse.sort(key=lambda row: -_how_adverse(row, facts))
    for at, row in enumerate(adverse[:_MAX_PLACES]):
        text = capital(_by_area(row, context))
        if context.params.columns.protected[row["attribute"]].is_area_only:
            name = prose(row["attribute"])
            yield Note(
                f"{text}. That is a gap between areas, and not a verdict on {name}.",
                Rank.TERMINAL,
                "Add a surname under infer to tell race from place." * (not at),
            )
        else:
            rank = Rank.SUMMARY if facts.problems else Rank.TERMINAL
            yield Note(f"{text}. A gap between areas can be a sign of redlining.", rank)


def _by_area(row: Row, context: Context) -> str:
    protected = context.params.columns.protected[row["attribute"]]
    apart = f", apart from any effect of {prose(row['attribute'])} itself"
    opening = f"{names.same_controls(row, context)}, " * (row["metric"] == ALIKE_PLACE_GAP)
    return (
        f"{opening}{names.measure_name(row, context)} was {_gap(row, context)} where "
        f"{names.people(row, context)} tend to live than where "
        f"{names.rivals(row, context, 'people')} do{apart * (not protected.is_area_only)}"
    )


def as_gap(row: Row) -> Row:
    """Give a row on place the metric whose units it shares, so that `Context` can write it."""
    return row | {"metric": LIKE_FOR_LIKE_GAP if row["metric"] == ALIKE_PLACE_GAP else MEAN_GAP}


def _gap(row: Row, context: Context) -> str:
    return context.gap(as_gap(row), row["value"])


def _how_adverse(row: Row, facts: Facts) -> float:
    """The harm in half-widths of its interval, or 0 if it is too small to matter."""
    amount = facts.context.params.columns.measured_amounts.get(row["subject"])
    harm, least = -row["value"] * (amount.sign if amount else 1), _LEAST_IN_A_RATE
    if amount:
        findings = facts.month.findings
        limits = findings.loc[findings["subject"] == row["subject"], "limit"].abs().dropna()
        least = _LEAST_OF_TOLERANCE * min(limits, default=0)
    return float((harm > least) * 2 * harm / max(row["high"] - row["low"], 1e-12))


def _key(row: Row) -> tuple[str, ...]:
    return row["subject"], row["attribute"], row["group"]


def _figures(facts: Facts, metric: str, like: Row | None = None) -> list[Row]:
    """The rows of groups.csv with this metric and a value, about the same people as `like`."""
    like, shared = like or {}, ["attribute", "group"]
    shared += ["subject", "reference"] if like.get("subject") else []
    key = {name: like[name] for name in shared if name in like}
    rows = (row for row in facts.estimates if row["metric"] == metric and is_defined(row["value"]))
    return [row for row in rows if key.items() <= row.items()]
