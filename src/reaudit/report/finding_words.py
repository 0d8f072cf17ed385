"""One group's finding in sentences. Each figure names its period."""

from reaudit.base.metrics import METRICS
from reaudit.base.premises import PREMISES
from reaudit.base.tables import Row
from reaudit.disparity.findings import ALL_MONTHS, FindingName
from reaudit.disparity.verdict import FINDING_KEY
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.review import ONLY_SEQUENTIAL
from reaudit.report.context import Context
from reaudit.report.group_words import is_estimated
from reaudit.report.page import count, number, percent, significant
from reaudit.report.words import (
    chance,
    limit_of,
    limit_words,
    listed,
    named,
    outcome_name,
    outcome_words,
    rate_words,
    who,
    with_article,
)


def can_lead(row: Row, context: Context) -> bool:
    """Its own figures must bear out its status, and be of enough people to show."""
    return (
        row["status"] != "not_assessable"
        and row["withheld_by"] not in PREMISES
        and (row["window"] != ALL_MONTHS or row["status"] == "breach")
        and context.shows_finding(row)
    )


def finding_sentence(row: Row, month: MonthAudit, context: Context) -> str:
    """Who, on what, against whom, and when."""
    measure, context = context.measure(row), context.about(row["subject"])
    figure, reference, period = (
        context.figure(row, row["value"]),
        named(row, "reference"),
        row["period"],
    )
    if measure.is_ratio:
        return (
            f"{who(row)}: {'an estimated ' * is_estimated(row, month)}"
            f"{percent(row['rate'])} {rate_words(row['metric'], context)}, against "
            f"{percent(row['reference_rate'])} for {reference}, "
            f"{with_article(context.ratio_name(row['metric']))} of {figure} in {period}."
        )
    group = who(row | {"subject": "", "metric": ""})
    if measure.is_like_for_like:
        return (
            f"{group}: among people alike on your controls, the unexplained gap in "
            f"{outcome_name(row['subject'], context)} is {figure} against {reference} in {period}."
        )
    weighted = " when its snapshots are weighted the same way"
    return (
        f"{group}: the mean {row['subject']} in {period} is {significant(row['rate'])}, against "
        f"{significant(row['reference_rate'])} for {reference}"
        f"{weighted * bool(row['window'])}, a gap of {figure}."
    )


def for_whom(lead: Row, month: MonthAudit, context: Context) -> str:
    text = finding_sentence(lead, month, context)
    key, findings = [*FINDING_KEY, "reference"], month.findings
    is_own = (findings[key] == [lead[name] for name in key]).all(axis=1)
    others = [
        f"{row['period']} {'it' if row['window'] else 'alone it'} is {context.ratio(row['value'])}"
        for row in findings[is_own & (findings["window"] != ALL_MONTHS)].to_dict("records")
        if row["period"] != lead["period"]
        and row["status"] != "not_assessable"
        and context.shows_finding(row)
    ]
    # A window or the month is the later news. A month that leads needs no older figure beside it.
    return f"{text} In {', and in '.join(others[:2])}." if others and lead["window"] else text


def how_many(lead: Row, month: MonthAudit, context: Context) -> str:
    """Empty unless being behind on this metric means that fewer people were favoured."""
    if lead["metric"] not in METRICS:
        return ""
    metric, subject = METRICS[lead["metric"]], context.params.columns.subject
    outcome = metric.outcome.on(subject)
    costs_people = outcome.column == subject and outcome.favourable == (metric.worse == "lower")
    if not (costs_people and lead["people_short"] > 0 and lead["status"] != "cleared"):
        return ""
    unit = context.unit
    if context.params.columns.weight:
        people = f"Weighted, about {count(lead['people_short'])} more {unit} in that group"
    elif is_estimated(lead, month):
        people = (
            f"About {count(lead['people_short'])} more of an estimated {count(lead['n'])} {unit}"
        )
    else:
        people = f"About {count(lead['people_short'])} more of those {count(lead['n'])} {unit}"
    return f"{people} would have been {context.audited} at the rate for {named(lead, 'reference')}."


def how_sure(lead: Row, month: MonthAudit, context: Context) -> str:
    is_sequential = lead["window"] == ALL_MONTHS
    sentences = [_sequential(lead, context) if is_sequential else _limits(lead, context)]
    key = FindingName.of(lead).key
    entry = next((e for e in month.review.open_findings if e.finding.key == key), None)
    if entry and entry.since != context.snapshot:
        confirmed = f", and was last confirmed in {entry.last_breach}"
        sentences.append(
            f"The finding has been open since {entry.since}"
            + ("." if lead["status"] == "breach" else f"{confirmed}.")
        )
    is_simulated = context.measure(lead).is_ratio and not is_sequential
    if is_simulated and context.params.policy.always_valid != "only":
        sentences += _error_rates(lead, month, context)
    return " ".join(sentences)


def _limits(lead: Row, context: Context) -> str:
    limit, breached, name = limit_of(lead, context), _breached(lead, context), _noun(lead)
    meaning = {
        "breach": f"wholly {breached}: a confirmed breach",
        "warning": f"so a {name} {limit.past} {limit.figure} is likely but not confirmed",
        "inconclusive": f"so it may lie on either side of {limit.figure}",
        "cleared": f"wholly {limit.within} {limit}",
    }[lead["status"]]
    if lead["withheld_by"] == ONLY_SEQUENTIAL:
        meaning = f"wholly {breached}, but your policy waits for the test over all months"
    elif lead["withheld_by"]:
        meaning = f"and there is {lead['note']}"
    elif lead["real_gap"] and lead["status"] != "breach" and name == "gap":
        meaning += ". The gap itself is statistically significant"
    low, high = context.figure(lead, lead["low"]), context.figure(lead, lead["high"])
    opening = f"Over {lead['period']}, the" if lead["window"] else "The"
    return f"{opening} {name}'s limits are {low} to {high}, {meaning}."


def _noun(row: Row) -> str:
    return "ratio" if row["metric"] in METRICS else "gap"


def _breached(lead: Row, context: Context) -> str:
    limit, measure = limit_of(lead, context), context.measure(lead)
    return f"{limit.past} {measure.parity if measure.any_gap_breaches else limit}"


def _sequential(lead: Row, context: Context) -> str:
    if lead["status"] == "cleared":
        return f"The test over all months clears it for {lead['period']}."
    return (
        f"The test over all months confirms a breach: a {_noun(lead)} {_breached(lead, context)} "
        f"during {lead['period']}. However long it runs, the chance that it ever does so falsely "
        f"is at most {percent(1 - context.params.policy.level, 1).replace('.0', '')}."
    )


def _error_rates(lead: Row, month: MonthAudit, context: Context) -> list[str]:
    simulated = month.reliability[month.reliability["window"] == lead["window"]]
    own = (simulated[FINDING_KEY] == [lead[name] for name in FINDING_KEY]).all(axis=1)
    policy, sentences = context.params.policy, []
    for row in simulated[simulated["figure"] == "false_breach"].to_dict("records"):
        text = (
            "At these group sizes, if all groups had equal rates, this test would show a breach in "
            f"{chance(row['value'], row['n'])} of audits"
        )
        if policy.breach == "past_limit":
            # Each window is tested at the policy's level, and any of them can open a finding.
            bound = percent(min(len(month.review.periods) * (1 - policy.level), 1))
            name = limit_words(lead["metric"], context).name
            text += f"; a group exactly on the {name} would draw one in up to about {bound}"
            text += ", over all windows" if len(month.review.periods) > 1 else ""
        sentences.append(f"{text}.")
    for power in simulated[own].head(1).to_dict("records"):
        sentences.append(
            f"It catches a true ratio of {power['true_ratio']:.2f} in "
            f"{chance(power['value'], power['n'])}."
        )
    return sentences


def real_gaps(month: MonthAudit, statuses: list[Row], context: Context) -> str:
    """Groups that are behind by more than chance, and have no confirmed breach."""
    rank = {
        FindingName.of(row).key: i for i, row in enumerate(statuses) if row["status"] != "breach"
    }
    gaps = month.findings[month.findings["real_gap"]].sort_values("n", ascending=False)
    rows = [
        r
        for r in gaps.to_dict("records")
        if FindingName.of(r).key in rank and context.shows_finding(r)
    ]
    found: dict[str, Row] = {}
    for row in sorted(rows, key=lambda row: rank[FindingName.of(row).key]):
        found.setdefault(who(row), row)
    if not found:
        return ""
    (name, row), *others = found.items()
    metric, context = METRICS[row["metric"]], context.about(row["subject"])
    harm = metric.outcome.opposite if metric.worse == "lower" else metric.outcome
    rate, theirs = _harm_rates(row)
    text = (
        f"{name}: {percent(rate)} {outcome_words(harm, context)} in {row['period']}, against "
        f"{percent(theirs)} for {named(row, 'reference')}"
        + (f", or {_times(row)} as often" if theirs else "")
        + ". That is more than chance"
    )
    limit = limit_words(row["metric"], context)
    is_cleared = statuses[rank[FindingName.of(row).key]]["status"] == "cleared"
    text += f", though the ratio is cleared as {limit.within} {limit}." if is_cleared else "."
    also = [
        who(other, f"{_times(other)} in {other['period']}") if _harm_rates(other)[1] else name
        for name, other in others
    ]
    return f"{text} So too for {listed(also, 3)}." if also else text


def _harm_rates(row: Row) -> tuple[float, float]:
    """The group's and the reference's rate of whichever outcome is the bad one."""
    if METRICS[row["metric"]].worse == "higher":
        return row["rate"], row["reference_rate"]
    return 1 - row["rate"], 1 - row["reference_rate"]


def _times(row: Row) -> str:
    rate, theirs = _harm_rates(row)
    return f"{number(rate / theirs, 1 if rate / theirs >= 1.15 else 2)} times"
