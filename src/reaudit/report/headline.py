"""The first screen, in sentences: is action needed, for whom, how many, how sure, what changed."""

from dataclasses import dataclass

import pandas as pd

from reaudit.disparity.tally import JOINT
from reaudit.disparity.verdict import FINDING_KEY, Row, gravest_first
from reaudit.monitoring.memory import Finding
from reaudit.monitoring.review import Review
from reaudit.monitoring.timeline import span_name
from reaudit.report.context import Context
from reaudit.report.page import count, percent
from reaudit.report.words import chance, listed, named, plural, rate_words, who

CAUTIONS = "Keep in mind"


@dataclass(frozen=True)
class Headline:
    verdict: str
    answers: dict[str, str]
    """By the question they answer."""

    @property
    def sentences(self) -> list[str]:
        return [self.verdict, *self.answers.values()]


def headline(review: Review, tables: dict[str, pd.DataFrame], context: Context) -> Headline:
    rows = gravest_first(tables["findings"], context.params.policy.floor)
    answers = {}
    lead = next((row for row in rows if _can_lead(row, context)), None)
    if lead is not None:
        answers["For example" if review.verdict == "cleared" else "For whom"] = _for_whom(
            lead, rows, review, context
        )
        if (
            lead["value"] < 1
            and lead["status"] != "cleared"
            and lead["metric"] != "precision_ratio"
        ):
            answers["How many people"] = _how_many(lead, context)
        answers["How sure"] = _how_sure(lead, review, tables["reliability"], context)
    if "changes" in tables:
        answers["What changed"] = what_changed(review, tables["changes"], lead, context)
    if unknown := _cautions(rows, review):
        answers[CAUTIONS] = unknown
    return Headline(_verdict(review, rows, context), answers)


def _can_lead(row: Row, context: Context) -> bool:
    return row["status"] != "not_assessable" and context.shows(min(row["n"], row["reference_n"]))


def _verdict(review: Review, rows: list[Row], context: Context) -> str:
    floor = f"the floor of {context.ratio(context.params.policy.floor)}"
    warned = sum(row["status"] == "warning" and not row["open_since"] for row in rows)
    if review.verdict == "action":
        opened = plural(len(review.open_findings), "finding is", "findings are")
        about = listed(entry.finding.attribute for entry in review.open_findings)
        more = f" {plural(warned, 'more group has', 'more groups have')} a warning."
        return f"Action needed: {opened} open, on {about}.{more if warned else ''}"
    if review.verdict == "warning":
        return (
            f"Look closer: {plural(warned, 'group is', 'groups are')} under {floor} and behind "
            "the reference by more than chance. No breach is confirmed."
        )
    if review.verdict == "inconclusive":
        return (
            "Inconclusive: no breach is confirmed, but not every group is shown to be above "
            f"{floor}. This is not a pass."
        )
    if review.verdict == "cleared":
        return f"Cleared under your policy: every group large enough to assess is above {floor}."
    return "Not assessable: no group could be compared with a reference. This is not a pass."


def _for_whom(lead: Row, rows: list[Row], review: Review, context: Context) -> str:
    text = (
        f"{who(lead)}: {percent(lead['rate'])} {rate_words(lead['metric'], context)}, against "
        f"{percent(lead['reference_rate'])} for {named(lead, 'reference')}, a ratio of "
        f"{context.ratio(lead['value'])} in {span_name(review.periods[lead['window']])}."
    )
    for name, others in (
        ("Also open" if lead["open_since"] else "Open", [r for r in rows if r["open_since"]]),
        ("Warnings", [r for r in rows if r["status"] == "warning" and not r["open_since"]]),
    ):
        if names := [who(row) for row in others if row is not lead]:
            text += f" {name}: {listed(names)}."
    return text


def _how_many(lead: Row, context: Context) -> str:
    if context.params.columns.weight:
        people = f"Weighted, about {count(lead['people_short'])} more people in that group"
    else:
        people = f"About {count(lead['people_short'])} more of those {count(lead['n'])} people"
    return f"{people} would have been {context.audited} at the rate for {named(lead, 'reference')}."


def _how_sure(lead: Row, review: Review, reliability: pd.DataFrame, context: Context) -> str:
    floor = context.ratio(context.params.policy.floor)
    meaning = {
        "breach": f"wholly under the floor of {floor}: a confirmed breach",
        "warning": f"so a ratio under {floor} is likely but not confirmed",
        "inconclusive": f"so it may lie on either side of {floor}",
        "cleared": f"wholly above the floor of {floor}",
    }[lead["status"]]
    low, high = context.ratio(lead["low"]), context.ratio(lead["high"])
    text = f"The ratio's limits are {low} to {high}, {meaning}."
    key = Finding(**{name: lead[name] for name in FINDING_KEY}).key
    entry = next((e for e in review.open_findings if e.finding.key == key), None)
    if entry and entry.since != context.snapshot:
        text += f" The finding has been open since {entry.since}"
        text += (
            "."
            if lead["status"] == "breach"
            else f", and was last confirmed in {entry.last_breach}."
        )
    simulated = reliability[reliability["window"] == lead["window"]]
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


def what_changed(review: Review, changes: pd.DataFrame, lead: Row | None, context: Context) -> str:
    sentences = []
    if review.closed:
        sentences.append(
            f"Cleared and closed: {listed(who(f.model_dump()) for f in review.closed)}."
        )
    if review.new_breaches and len(review.compared) > 1:
        sentences.append(f"Newly open: {listed(who(f.model_dump()) for f in review.new_breaches)}.")
    leading = lead and (lead["attribute"], lead["group"])
    shown = [
        row
        for row in changes.to_dict("records")
        if context.shows(row["n"]) and row["now"].endswith(context.snapshot)
    ]
    shown.sort(
        key=lambda row: (
            (row["attribute"], row["group"]) != leading,
            JOINT in row["attribute"],
            row["against"] == "trend",
            row["p_value"],
        )
    )
    called: dict[str, Row] = {}
    for row in shown:
        if row["changed"]:
            called.setdefault(who(row), row)
    sentences += [_move(row, context) for row in list(called.values())[:1]]
    if len(called) > 1:
        sentences.append(f"Also moved: {listed(list(called)[1:], 3)}.")
    recent = [row for row in shown if row["against"] == "previous"]
    if not recent:
        sentences.append(
            "There is too little to compare with the snapshot before."
            if len(review.compared) > 1
            else "There is no earlier snapshot to compare with."
        )
    elif not any(row["changed"] for row in recent):
        row, minimum = recent[0], recent[0]["smallest_detectable"]
        unseen = f"a move of under {minimum:.2f}" if minimum < 1 else "even a large move"
        sentences.append(
            f"Since {row['then']}, no ratio has changed detectably, though for "
            f"{named(row, 'group')} {unseen} could go unseen."
        )
    return " ".join([*sentences, *review.notes])


def _move(row: Row, context: Context) -> str:
    if row["against"] == "trend":
        # The line's ends are fitted, and would be mistaken for ratios that were seen.
        how = "risen" if row["factor"] > 1 else "fallen"
        return (
            f"On the whole, the ratio for {who(row)} has {how} since {row['then']}, "
            "by more than noise."
        )
    return (
        f"The ratio for {who(row)} moved from {context.ratio(row['before'])} ({row['then']}) to "
        f"{context.ratio(row['after'])} ({row['now']}), by more than noise."
    )


def _cautions(rows: list[Row], review: Review) -> str:
    sentences = []
    if missed := sum(row["status"] == "not_assessable" for row in rows):
        sentences.append(f"{plural(missed, 'group', 'groups')} could not be assessed.")
    if review.lapsed:
        lapsed = plural(len(review.lapsed), "earlier finding was", "earlier findings were")
        sentences.append(f"{lapsed} never cleared, and these params no longer test for that.")
    if review.label_problem:
        sentences.append(f"Error rates and fairer models await outcomes ({review.label_problem}).")
    return " ".join(filter(None, [*sentences, review.label_caution]))
