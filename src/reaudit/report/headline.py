"""A month's findings in sentences: is action needed, for whom, how many, and how sure."""

from collections.abc import Iterable
from dataclasses import dataclass

from reaudit.base.matching import counted
from reaudit.base.metrics import METRICS
from reaudit.base.tables import Row
from reaudit.disparity.findings import Finding
from reaudit.disparity.verdict import FINDING_KEY, gravest_first
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.review import Review
from reaudit.monitoring.timeline import span_name
from reaudit.report.change_words import what_changed
from reaudit.report.context import Context
from reaudit.report.page import count, percent
from reaudit.report.words import (
    chance,
    limit_words,
    limits_on,
    listed,
    named,
    rate_words,
    who,
    whose_ratio,
    with_article,
)

CAUTIONS = "Keep in mind"


@dataclass(frozen=True)
class Headline:
    verdict: str
    answers: dict[str, str]
    """By the question they answer."""

    @property
    def sentences(self) -> list[str]:
        return [self.verdict, *self.answers.values()]


def headline(month: MonthAudit, context: Context, *, tells_change: bool = True) -> Headline:
    review, rows, answers = month.review, gravest_first(month.findings), {}
    lead = next((row for row in rows if _can_lead(row, context)), None)
    if lead is not None:
        question = "For example" if review.verdict == "cleared" else "For whom"
        answers[question] = _for_whom(lead, rows, review, context)
        if (
            lead["people_short"] > 0
            and lead["status"] != "cleared"
            and _costs_people(lead, context)
        ):
            answers["How many people"] = _how_many(lead, context)
        answers["How sure"] = _how_sure(lead, month, context)
    if tells_change:
        answers["What changed"] = what_changed(month, lead, context)
    if cautions := _cautions(rows, review):
        answers[CAUTIONS] = cautions
    return Headline(_verdict(review, rows, context), answers)


def _can_lead(row: Row, context: Context) -> bool:
    return row["status"] != "not_assessable" and context.shows(min(row["n"], row["reference_n"]))


def _costs_people(row: Row, context: Context) -> bool:
    """Whether being behind on this metric means that fewer people were favoured."""
    metric, subject = METRICS[row["metric"]], context.params.columns.subject
    outcome = metric.outcome.on(subject)
    return outcome.column == subject and outcome.favourable == (metric.worse == "lower")


def _groups(rows: Iterable[Row]) -> set[tuple[str, str, str]]:
    """A group has a row for each metric, and must be counted once."""
    return {(row["attribute"], row["group"], row["stratum"]) for row in rows}


def _verdict(review: Review, rows: list[Row], context: Context) -> str:
    warnings = [row for row in rows if row["status"] == "warning"]
    warned = len(_groups(warnings) - _groups(row for row in rows if row["open_since"]))
    within = limits_on(context.params.policy.metrics, context)
    if review.verdict == "action":
        opened = counted(len(review.open_findings), "finding is", "findings are")
        about = listed(entry.finding.attribute for entry in review.open_findings)
        more = f" {counted(warned, 'more group has', 'more groups have')} a warning."
        return f"Action needed: {opened} open, on {about}.{more if warned else ''}"
    if review.verdict == "warning":
        past = limits_on((row["metric"] for row in warnings), context, past=True)
        return (
            f"Look closer: {counted(warned, 'group is', 'groups are')} {past} and behind "
            "the reference by more than chance. No breach is confirmed."
        )
    if review.verdict == "inconclusive":
        return (
            f"Inconclusive: no breach is confirmed, but not every group is shown to be {within}. "
            "This is not a pass."
        )
    if review.verdict == "cleared":
        return f"Cleared under your policy: every group large enough to assess is {within}."
    return "Not assessable: no group could be compared with a reference. This is not a pass."


def _for_whom(lead: Row, rows: list[Row], review: Review, context: Context) -> str:
    text = (
        f"{who(lead)}: {percent(lead['rate'])} {rate_words(lead['metric'], context)}, against "
        f"{percent(lead['reference_rate'])} for {named(lead, 'reference')}, "
        f"{with_article(context.ratio_name(lead['metric']))} of {context.ratio(lead['value'])} "
        f"in {span_name(review.periods[lead['window']])}."
    )
    for name, others in (
        ("Also open" if lead["open_since"] else "Open", [r for r in rows if r["open_since"]]),
        ("Warnings", [r for r in rows if r["status"] == "warning" and not r["open_since"]]),
    ):
        if names := [whose_ratio(row, context) for row in others if row is not lead]:
            text += f" {name}: {listed(names)}."
    return text


def _how_many(lead: Row, context: Context) -> str:
    if context.params.columns.weight:
        people = f"Weighted, about {count(lead['people_short'])} more people in that group"
    else:
        people = f"About {count(lead['people_short'])} more of those {count(lead['n'])} people"
    return f"{people} would have been {context.audited} at the rate for {named(lead, 'reference')}."


def _how_sure(lead: Row, month: MonthAudit, context: Context) -> str:
    limit = limit_words(lead["metric"], context)
    meaning = {
        "breach": f"wholly {limit.past} {limit}: a confirmed breach",
        "warning": f"so a ratio {limit.past} {limit.figure} is likely but not confirmed",
        "inconclusive": f"so it may lie on either side of {limit.figure}",
        "cleared": f"wholly {limit.within} {limit}",
    }[lead["status"]]
    low, high = context.ratio(lead["low"]), context.ratio(lead["high"])
    text = f"The ratio's limits are {low} to {high}, {meaning}."
    key = Finding(**{name: lead[name] for name in FINDING_KEY}).key
    entry = next((e for e in month.review.open_findings if e.finding.key == key), None)
    if entry and entry.since != context.snapshot:
        confirmed = f", and was last confirmed in {entry.last_breach}"
        text += f" The finding has been open since {entry.since}"
        text += "." if lead["status"] == "breach" else f"{confirmed}."
    simulated = month.reliability[month.reliability["window"] == lead["window"]]
    for row in simulated[simulated["figure"] == "false_breach"].to_dict("records"):
        text += (
            " At these group sizes the rule raises a false breach in "
            f"{chance(row['value'], row['n'])} of audits"
        )
        own = simulated[
            (simulated[FINDING_KEY[1:]] == [lead[name] for name in FINDING_KEY[1:]]).all(axis=1)
        ]
        for power in own.head(1).to_dict("records"):
            text += (
                f", and catches a true ratio of {power['true_ratio']:.2f} in "
                f"{chance(power['value'], power['n'])}"
            )
        text += "."
    return text


def _cautions(rows: list[Row], review: Review) -> str:
    sentences = []
    missed = _groups(row for row in rows if row["status"] == "not_assessable")
    partly = missed & _groups(row for row in rows if row["status"] != "not_assessable")
    if missed - partly:
        sentences.append(f"{counted(len(missed - partly), 'group')} could not be assessed.")
    if partly:
        sentences.append(f"{counted(len(partly), 'group')} could be assessed on some ratios only.")
    if review.lapsed:
        lapsed = counted(len(review.lapsed), "earlier finding was", "earlier findings were")
        sentences.append(f"{lapsed} never cleared, and these params no longer test for that.")
    if review.label_problem:
        sentences.append(f"Error rates and fairer models await outcomes ({review.label_problem}).")
    return " ".join([*sentences, *label_cautions(review)])


def label_cautions(review: Review) -> list[str]:
    doubts, sentences = review.label_doubts, []
    if doubts and doubts.unlabelled:
        sentences.append(
            f"{doubts.unlabelled:,} of {doubts.rows:,} people have no label yet; "
            "the rest may be unlike them."
        )
    if doubts and doubts.jump:
        then, now = doubts.jump
        sentences.append(
            f"{now:.0%} of labels are favourable, against {then:.0%} before: these rows may have "
            "been selected on the outcome, which would distort error rates."
        )
    return sentences
