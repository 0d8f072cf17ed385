"""What a failed premise means for the reader, and what to do about it."""

from collections import defaultdict
from collections.abc import Callable

from reaudit.base.metrics import METRICS
from reaudit.base.premises import (
    LABELS,
    LEFT_OUT,
    NEW_PEOPLE,
    ONE_ROW_EACH,
    PREMISES,
    REFERENCE,
    SMALL_GROUPS,
    STRATA,
    TOLD_APART,
)
from reaudit.base.tables import Row
from reaudit.disparity.attributes import JOINT
from reaudit.disparity.premises.other_groups import UNSHOWN
from reaudit.monitoring.month import MonthAudit
from reaudit.report.context import Context
from reaudit.report.page import count, is_defined, percent
from reaudit.report.words import limit_words, listed, named, who, with_article
from reaudit.stats.ratio_tests import Limit


def why_no_pass(
    month: MonthAudit, statuses: list[Row], context: Context, *, with_remedies: bool = True
) -> str:
    """Each premise's gravest failure. `statuses` has one row a group."""
    settled = {_key(row) for row in statuses if row["status"] in ("cleared", "breach")}
    withheld = {(row["attribute"], row["withheld_by"]) for row in statuses}
    failures = [
        row
        for row in month.premises.to_dict("records")
        if row["withholds"] == "pass"
        and row["metric"] in METRICS
        and (_key(row) not in settled or row["premise"] == STRATA.name)
        and (row["attribute"], row["premise"]) in withheld
        and (month.review.verdict != "action" or _is_past(row, context))
    ]
    protected = context.params.columns.protected
    # An intersection mostly repeats what its parts would say.
    failures.sort(key=lambda row: (row["attribute"] not in protected, *_gravity(row)))
    found: dict[str, list[Row]] = defaultdict(list)
    for row in failures:
        if not found[row["premise"]] or found[row["premise"]][0]["attribute"] == row["attribute"]:
            found[row["premise"]].append(row)
    if not with_remedies:
        return " ".join(_sentence(rows, context) for rows in found.values())
    sentences = [
        _sentence(rows, context) + _remedy(rows[0], month, context) for rows in found.values()
    ]
    has_more = len(failures) > sum(map(len, found.values()))
    return " ".join([*sentences, *(["premises.csv has the other groups."] if has_more else [])])


def premise_cautions(month: MonthAudit, said: str, context: Context) -> list[str]:
    """Failures that withhold no pass. `said` is `why_no_pass`, which is not repeated."""
    sentences: dict[tuple[str, str], str] = {}
    for row in month.premises.to_dict("records"):
        premise, is_single = row["premise"], row["attribute"] in context.params.columns.protected
        if premise == LEFT_OUT.name and not row["withholds"] and is_single and not row["window"]:
            if f"have no known {row['blank']}," not in said:
                sentences.setdefault((premise, row["blank"]), f"{_blanks(row)}, and are left out.")
        elif premise == STRATA.name and not row["withholds"]:
            sentences.setdefault((premise, ""), _vanishing(row, context))
        elif premise == ONE_ROW_EACH.name:
            sentences[premise, ""] = (
                f"Ids repeat: {count(row['out_of'])} rows stand for about {count(row['n'])} "
                "people. Counts here are of rows; limits are widened to count each person once."
            )
    assumed = [PREMISES[name].claim.rstrip(".") for name in context.params.policy.assumed]
    trusted = "; ".join(claim[0].lower() + claim[1:] for claim in assumed)
    return [
        *sentences.values(),
        *([f"Your policy assumes, untested: {trusted}."] if assumed else []),
    ]


def premise_results(month: MonthAudit, context: Context) -> dict[str, str]:
    """Each premise's claim, and what became of it in this audit."""
    columns, failures = context.params.columns, month.premises
    failed = set(failures.loc[failures["withholds"] != "", "premise"])
    unchecked = {
        STRATA: "" if columns.strata else "params name no strata",
        TOLD_APART: "" if len(month.estimates) else "no group is estimated",
        LABELS: "" if columns.label and columns.deployed else "it needs a label and a decision",
        ONE_ROW_EACH: "" if month.review.memory.people else "it needs columns.id",
        NEW_PEOPLE: "it needs ids in every snapshot" if month.review.left_out.lacks_ids else "",
    }
    if month.review.verdict == "not_assessable":
        of_a_pass = (premise for premise in PREMISES.values() if premise.withholds == "pass")
        unchecked |= dict.fromkeys(of_a_pass, "no group was assessed")
    results = {}
    for name, premise in PREMISES.items():
        if not context.params.policy.tests(premise):
            results[premise.claim] = "assumed by your policy"
        elif name in failed:
            results[premise.claim] = "fails; see premises.csv"
        else:
            reason = unchecked.get(premise)
            results[premise.claim] = f"not tested: {reason}" if reason else "no fault found"
    return results


def _is_past(row: Row, context: Context) -> bool:
    metric = METRICS[row["metric"]]
    return bool(Limit(context.params.policy.limit(metric), metric.sign).is_crossed_by(row["value"]))


def _gravity(row: Row) -> tuple[bool, float]:
    return row["note"] == UNSHOWN, METRICS[row["metric"]].sign * row["value"]


def _key(row: Row) -> tuple[str, ...]:
    return row["subject"], row["attribute"], row["group"], row["metric"], row["stratum"]


def _sentence(rows: list[Row], context: Context) -> str:
    first = rows[0]
    if first["premise"] not in (LEFT_OUT.name, TOLD_APART.name) and not context.shows(first["n"]):
        return f"By {first['attribute']}, this does not hold: {PREMISES[first['premise']].claim}"
    same = [
        r for r in rows if all(r[name] == first[name] for name in ("window", "subject", "metric"))
    ]
    return _SENTENCES[first["premise"]](same, context)


def _blanks(row: Row) -> str:
    people = f"{count(row['n'])} of {count(row['out_of'])} people"
    share = percent(row["n"] / row["out_of"])
    return f"In {row['period']}, {people} ({share}) have no known {row['blank']}"


def _ratio(row: Row, context: Context) -> str:
    return f"{with_article(context.ratio_name(row['metric']))} of {context.ratio(row['value'])}"


def _left_out(rows: list[Row], context: Context) -> str:
    row, limit = rows[0], limit_words(rows[0]["metric"], context)
    near = "" if _is_past(row, context) else f", too near {limit} to clear"
    known = f" Without them it is {context.ratio(row['overall'])}." * is_defined(row["overall"])
    return (
        f"{_blanks(row)}, and they could overturn a pass: at worst, {who(row)} would have "
        f"{_ratio(row, context)} to {named(row, 'against')}{near}.{known}"
    )


def _remedy(row: Row, month: MonthAudit, context: Context) -> str:
    if row["premise"] == REFERENCE.name and row["note"] == UNSHOWN:
        return " More people will tell."
    if row["premise"] == STRATA.name and context.params.policy.within_strata:
        return ""
    if row["premise"] != LEFT_OUT.name:
        return f" {_REMEDIES[row['premise']]}"
    if month.non_answers["attribute"].isin(row["attribute"].split(JOINT)).any():
        return " They include non-answers, so a pass needs more answers, or policy.assumed."
    return " Fill in the blanks, and deliver the snapshot again."


def _small_groups(rows: list[Row], context: Context) -> str:
    row = rows[0]
    return (
        f"In {row['period']}, {count(row['n'])} people are in groups of {row['attribute']} too "
        f"small to assess. Together they have {_ratio(row, context)} to {named(row, 'against')}, "
        "by more than chance."
    )


def _reference(rows: list[Row], context: Context) -> str:
    row = rows[0]
    if row["note"] == UNSHOWN:
        limit = limit_words(row["metric"], context)
        return (
            f"The reference, {who(row)}, is not itself shown to be {limit.within} {limit}: in "
            f"{row['period']} it has {_ratio(row, context)} to {named(row, 'against')} "
            f"({context.ratio(row['low'])} to {context.ratio(row['high'])})."
        )
    behind = [
        f"{who(other)} has {_ratio(other, context)} to {named(other, 'against')}"
        for other in rows
        if other["note"] != UNSHOWN and context.shows(min(other["n"], other["out_of"]))
    ]
    return (
        f"The reference for {row['attribute']} is not the group that does best. In "
        f"{row['period']}, {listed(behind, 3)}, by more than chance."
    )


def _told_apart(rows: list[Row], context: Context) -> str:
    groups = listed(named(row, "group") for row in rows)
    return (
        f"In {rows[0]['period']}, the estimate of {rows[0]['attribute']} is too weak to assess "
        f"{groups}, though {'each' if len(rows) > 1 else 'that group'} probably has "
        f"{context.params.policy.min_group_size} people or more."
    )


def _strata(rows: list[Row], context: Context) -> str:
    row = rows[0]
    own = [r for r in rows if (r["group"], r["against"]) == (row["group"], row["against"])]
    column = row["stratum"].partition("=")[0]
    own = [r for r in own if r["stratum"].partition("=")[0] == column and context.shows(r["n"])]
    single = [
        f"{context.ratio(r['value'])} within {r['stratum']}" for r in own if "=" in r["stratum"]
    ]
    combined = [
        f"{context.ratio(r['value'])} on the whole{_matched(r)}"
        for r in own
        if "=" not in r["stratum"]
    ]
    total = row | {"stratum": "", "value": row["overall"]}
    return (
        f"In {row['period']}, {who(total)} has {_ratio(total, context)} to {named(row, 'against')} "
        f"overall. Among people with the same {column} it is {listed([*combined, *single])}."
    )


def _vanishing(row: Row, context: Context) -> str:
    is_ahead = METRICS[row["metric"]].sign * (row["value"] - 1) > 0
    how = "vanishes" if row["low"] <= 1 <= row["high"] else "reverses" if is_ahead else "shrinks"
    limits = f"{context.ratio(row['low'])} to {context.ratio(row['high'])}"
    return (
        f"The gap for {who(row | {'stratum': ''})} in {row['period']} {how} among "
        f"people with the same {row['stratum']}{_matched(row)}: the "
        f"{context.ratio_name(row['metric'])} there is {context.ratio(row['value'])} ({limits}), "
        f"against {context.ratio(row['overall'])} overall. That may explain the gap, and does not "
        "change its status."
    )


def _matched(row: Row) -> str:
    if row["n"] >= row["out_of"]:
        return ""
    return f" (for the {count(row['n'])} of {count(row['out_of'])} who have a match)"


_REMEDIES = {
    SMALL_GROUPS.name: "Join those groups under merge, in params, or lower policy.min_group_size.",
    REFERENCE.name: "The four-fifths rule compares with the best-off group: name that as the "
    "reference, or name none.",
    STRATA.name: "Set policy.within_strata to judge each on its own.",
    TOLD_APART.name: "More months or better clues will tell; or give up on them with "
    f"policy.assumed: [{TOLD_APART.name}].",
}
_SENTENCES: dict[str, Callable[[list[Row], Context], str]] = {
    LEFT_OUT.name: _left_out,
    SMALL_GROUPS.name: _small_groups,
    REFERENCE.name: _reference,
    STRATA.name: _strata,
    TOLD_APART.name: _told_apart,
}
