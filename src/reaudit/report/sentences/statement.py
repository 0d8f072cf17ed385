"""The two sentences that state a problem."""

from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, MEAN_GAP
from reaudit.base.premises import PREMISES, STRATA
from reaudit.base.tables import Row
from reaudit.disparity.attributes import named_reference
from reaudit.monitoring.review import ONLY_SEQUENTIAL
from reaudit.report.context import Context
from reaudit.report.facts import TRACK, Facts, matching
from reaudit.report.problems import Problem
from reaudit.report.sentences import names
from reaudit.report.sentences.checks import explaining_strata
from reaudit.report.sentences.responses import next_step
from reaudit.report.sentences.text import (
    capital,
    count,
    during,
    is_defined,
    listed,
    prose,
    two_rates,
)


def what(problem: Problem, facts: Facts) -> tuple[str, str]:
    """The first sentence in two parts: who is affected in what, and then by how much."""
    lead, context = problem.lead, facts.context
    if lead["status"] == "not_assessable":
        size = f"it could not be tested {during(lead['period'])} ({lead['note']})"
    elif not context.shows_finding(lead):
        size = "the figures are withheld, because they would reveal a few people's data"
    else:
        size = _size(problem, facts)
    return capital(_title(lead, context)), size


def also_like_for_like(problem: Problem, facts: Facts) -> Row | None:
    """The like-for-like gap in an amount, if it is as serious as the raw gap that leads."""
    lead = problem.lead
    other = facts.beside(lead, metric=LIKE_FOR_LIKE_GAP)
    is_told = facts.context.measure(lead).amount and lead["metric"] != LIKE_FOR_LIKE_GAP
    return other if is_told and other and other["status"] == lead["status"] else None


def figures(row: Row, context: Context) -> str:
    """Both groups' rates where they are known, and otherwise the ratio or the gap."""
    if not context.measure(row).is_ratio:
        return context.gap(row, row["value"])
    if is_defined(row["rate"]):
        return two_rates(row["rate"], row["reference_rate"])
    return f"a ratio of {context.ratio(row['value'])}"


def standing(problem: Problem, facts: Facts) -> str:
    """The second sentence: how certain the problem is, since when, and what is to be done."""
    lead, context = problem.lead, facts.context
    if not problem.is_open:
        doubt, also = _doubt(lead, context), qualifier(problem, facts).replace("though", "and")
        return (
            f"The gap is statistically significant, but {doubt}{also}; it should be investigated."
        )
    entry, step = problem.entries[0], next_step(problem)
    if lead["status"] != "breach":
        return (
            f"It was last confirmed in {entry.last_breach} and has not been cleared since; {step}."
        )
    gap = "each gap" if also_like_for_like(problem, facts) else "the gap"
    certainty = f"Even allowing for chance, {gap} is beyond your policy's limit"
    if context.measure(lead).any_gap_breaches:
        certainty = "The gap is statistically significant, which breaches your policy"
    certainty += qualifier(problem, facts)
    if problem.since == context.snapshot:
        return f"{certainty}; {'it is new, and ' * (len(facts.month.review.compared) > 1)}{step}."
    what = "it" if lead["open_since"] == problem.since else "a related gap"
    return f"{certainty}; {what} was first confirmed in {problem.since}, and {step}."


def qualifier(problem: Problem, facts: Facts) -> str:
    """What could change the committee's decision, and so stays with the problem in every view."""
    lead, snapshot = problem.lead, facts.context.snapshot
    now, alike = facts.beside(lead, window=""), facts.beside(lead, metric=LIKE_FOR_LIKE_GAP)
    if now and now["status"] == "cleared" and lead["period"] != snapshot:
        return f", though {snapshot} on its own is within the limit"
    latest = matching(facts.month.findings, lead | {"window": ""}, f"{TRACK} stratum window")
    is_absent = matching(facts.measured.groups, lead, "attribute group").empty
    if lead["period"] != snapshot and (is_absent or "not_assessable" in set(latest["status"])):
        return f", though {snapshot} on its own has too few of them to compare"
    if alike and lead["metric"] != LIKE_FOR_LIKE_GAP and not alike["real_gap"]:
        return ", though legitimate factors may explain it"
    strata = listed(prose(row["stratum"]) for row in explaining_strata(problem, facts))
    return f", though differences in {strata} may explain it" * bool(strata)


def _title(row: Row, context: Context) -> str:
    measure, group = context.measure(row), names.people(row, context)
    if not row["real_gap"] and row["status"] not in ("breach", "warning"):
        where = f"{names.full_name(row, context)}{names.within(row)}"
        return f"an earlier gap for {group} is still open, in {where}"
    others = names.rivals(row, context)
    opening = f"{names.alike(row, context)}, " * measure.is_like_for_like
    if measure.amount:
        name = names.measure_name(row, context)
        return (
            f"{opening}{name} was {measure.worse} for {group} than for {others}{names.within(row)}"
        )
    how = "less" if measure.worse == "lower" else "more"
    return opening + names.likely(row, context, f"were {how} likely than {others}")


def how_much(problem: Problem, facts: Facts) -> str:
    """The main figure with its period, and this snapshot's own if it pools several."""
    row, context = problem.lead, facts.context
    roughly = (
        "an estimated " if facts.is_estimated(row) else "about " * (row["subject"] in facts.rounded)
    )
    text = f"{roughly}{figures(row, context)} {during(row['period'])}"
    if row["period"] != context.snapshot and (now := facts.beside(row, window="")):
        text += f" ({figures(now, context)} in {context.snapshot} alone)"
    return text


def _size(problem: Problem, facts: Facts) -> str:
    row, context = problem.lead, facts.context
    measure, is_estimated = context.measure(row), facts.is_estimated(row)
    text = how_much(problem, facts) + means(row, facts)
    if other := also_like_for_like(problem, facts):
        text += f", and {figures(other, context)} {names.alike(row, context)}"
    is_sampled = measure.is_like_for_like and facts.measured.like_for_like["sampled_from"].any()
    people = "an estimated " if is_estimated else "a sample of " if is_sampled else "the "
    people += names.headcount(row, context, is_repeat=True)
    outcome = names.outcome_of(row).on(subject := context.params.columns.subject)
    costs_people = outcome.column == subject and outcome.favourable == (measure.worse == "lower")
    if not (costs_people and row["people_short"] >= 0.5):
        return f"{text}, across {people}{' who could be compared' * measure.is_like_for_like}"
    short, favoured = count(row["people_short"]), context.about(row["subject"]).audited
    if context.params.columns.weight:
        more = f"about {short} more would have been {favoured} with no gap"
        return f"{text}, across {people}; in the population that their weights represent, {more}"
    return f"{text}; with no gap, about {short} more of {people} would have been {favoured}"


def means(row: Row, facts: Facts) -> str:
    """The two means, in brackets. A pooled gap averages each month's own, and so has none."""
    if row["metric"] != MEAN_GAP or row["window"] or not is_defined(row["rate"]):
        return ""
    own, theirs = (facts.context.level(row, row[side]) for side in ("rate", "reference_rate"))
    return f" ({'roughly ' * (row['subject'] in facts.rounded)}{own} against {theirs})" * (
        own != theirs
    )


def _doubt(row: Row, context: Context) -> str:
    """Why a significant gap is not a confirmed problem."""
    if row["withheld_by"] == ONLY_SEQUENTIAL:
        return "your policy waits for the sequential test to confirm a breach"
    if row["status"] != "warning":
        return "it may be within your policy's limit"
    if row["withheld_by"] not in PREMISES:
        return "there are too few people to confirm that it is beyond your policy's limit"
    if row["withheld_by"] == STRATA.name and row["stratum"]:
        return "your policy judges only the overall gap"
    name = named_reference(row["attribute"], context.params.columns)
    reference = names.people(row | {"group": name}, context) if name else "the reference group"
    return f"your policy judges only gaps to {reference}"
