"""What a failed premise means for the reader, and what to do about it."""

import math
from collections import defaultdict
from collections.abc import Callable

from reaudit.base.matching import JOINT
from reaudit.base.premises import (
    COMPARABLE,
    LABELS,
    LEFT_OUT,
    NEW_PEOPLE,
    ONE_ROW_EACH,
    OWN_AMOUNTS,
    PREMISES,
    REFERENCE,
    SMALL_GROUPS,
    STRATA,
    TOLD_APART,
)
from reaudit.base.tables import Row
from reaudit.disparity.premises.left_out import NOTABLE, TOO_MANY
from reaudit.disparity.premises.other_groups import UNSHOWN
from reaudit.disparity.premises.registry import NOT_TESTED
from reaudit.monitoring.month import MonthAudit
from reaudit.report.context import Context
from reaudit.report.page import count, is_defined, percent
from reaudit.report.words import about, limit_of, listed, named, stratum_name, who, with_article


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
        and (_key(row) not in settled or row["premise"] == STRATA.name)
        and (row["attribute"], row["premise"]) in withheld
        and (month.review.verdict != "action" or _is_past(row, context))
    ]
    protected = context.params.columns.protected
    # An intersection mostly repeats what its parts would say.
    failures.sort(key=lambda row: (row["attribute"] not in protected, *_gravity(row, context)))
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
            if not any(f"have no known {row['blank']}{mark}" in said for mark in ",."):
                sentences.setdefault(
                    (premise, row["blank"]), f"{_blanks(row, context)}, and are left out."
                )
        elif premise == STRATA.name and not row["withholds"] and _is_shown(row, context):
            sentences.setdefault((premise, ""), _vanishing(row, context))
        elif premise == OWN_AMOUNTS.name:
            sentences[premise, ""] = (
                "Amounts are not tested, since each may be an average. Give one row for each "
                "person. Or, if all the people of a row have exactly its amount, add "
                f"{premise} to policy.assumed."
            )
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
    columns, failures = context.params.columns, month.premises[month.premises["withholds"] != ""]
    is_untestable = failures["note"].str.startswith(NOT_TESTED)
    failed = set(failures.loc[~is_untestable, "premise"])
    untestable = failures[is_untestable].set_index("premise")["note"].to_dict()
    ran = {part.partition("=")[0] for parts in month.findings["premises"] for part in parts.split()}
    unchecked = {
        STRATA: "" if columns.strata else "params name no strata",
        TOLD_APART: "" if len(month.estimates) else "no group is estimated",
        COMPARABLE: "" if columns.controls else "params name no controls",
        OWN_AMOUNTS: "only a table of counts shows that"
        if columns.amounts
        else "params name no amounts",
        LABELS: "" if columns.label and columns.deployed else "it needs a label and a decision",
        ONE_ROW_EACH: "" if month.review.memory.people else "it needs columns.id",
        NEW_PEOPLE: "it needs ids in every snapshot" if month.review.left_out.lacks_ids else "",
    }
    results = {}
    for name, premise in PREMISES.items():
        is_of_a_pass, reason = premise.withholds == "pass", unchecked.get(premise)
        if not context.params.policy.tests(premise):
            results[premise.claim] = "assumed by your policy"
        elif name in failed:
            results[premise.claim] = "fails; see premises.csv"
        elif name in untestable:
            results[premise.claim] = f"for some findings, {untestable[name]}"
        elif reason or (is_of_a_pass and name not in ran):
            results[premise.claim] = NOT_TESTED + (reason or "no group was assessed")
        else:
            is_partial = is_of_a_pass and len(month.not_tested)
            results[premise.claim] = "no fault found" + " in what could be tested" * bool(
                is_partial
            )
    return results


def _is_shown(row: Row, context: Context) -> bool:
    """The figure of an amount is also withheld where many rows are of only a few people."""
    return context.shows(row["n"]) and (context.measure(row).is_ratio or is_defined(row["value"]))


def _is_past(row: Row, context: Context) -> bool:
    return bool(context.measure(row).sign * (row["value"] - row["limit"]) < 0)


def _gravity(row: Row, context: Context) -> tuple[bool, bool, float]:
    measure = context.measure(row)
    standing = measure.sign * row["value"] if is_defined(row["value"]) else -math.inf
    return row["note"] == UNSHOWN, not measure.is_ratio, standing


def _key(row: Row) -> tuple[str, ...]:
    return row["subject"], row["attribute"], row["group"], row["metric"], row["stratum"]


def _sentence(rows: list[Row], context: Context) -> str:
    first = rows[0]
    if first["note"].startswith(NOT_TESTED):
        return (
            f"For {first['subject']} by {first['attribute']} in {first['period']}, the premise "
            f"“{PREMISES[first['premise']].claim.rstrip('.')}” was {first['note']}."
        )
    if first["premise"] not in (
        LEFT_OUT.name,
        COMPARABLE.name,
        TOLD_APART.name,
    ) and not _is_shown(first, context):
        return f"By {first['attribute']}, this does not hold: {PREMISES[first['premise']].claim}"
    same = [
        r for r in rows if all(r[name] == first[name] for name in ("window", "subject", "metric"))
    ]
    return _SENTENCES[first["premise"]](same, context)


def _blanks(row: Row, context: Context) -> str:
    people = f"{count(row['n'])} of {count(row['out_of'])} {context.unit}"
    share = percent(row["n"] / row["out_of"])
    return f"In {row['period']}, {people} ({share}) have no known {row['blank']}"


def _ratio(row: Row, context: Context) -> str:
    """Such as "a ratio of 0.69 to White"."""
    name, figure = context.ratio_name(row["metric"]), context.figure(row, row["value"])
    against = "to" if context.measure(row).is_ratio else "against"
    return f"{with_article(name)} of {figure} {against} {named(row, 'against')}"


def _left_out(rows: list[Row], context: Context) -> str:
    row, blanks = rows[0], _blanks(rows[0], context)
    if row["note"] == TOO_MANY:
        return (
            f"{blanks}. A pass on {row['subject']} allows {percent(NOTABLE)} with no known group."
        )
    if is_defined(row["in_group"]) and row["in_group"] and not context.measure(row).is_ratio:
        blanks += f", {count(row['in_group'])} of them {named(row, 'group')}"
    if not is_defined(row["value"]) and not context.measure(row).is_ratio:
        return f"{blanks}. Too few are left to compare {who(row)}."
    near = "" if _is_past(row, context) else f", too near {limit_of(row, context)} to clear"
    known = f" Without them it is {context.figure(row, row['overall'])}." * is_defined(
        row["overall"]
    )
    how = "at worst" if context.measure(row).is_ratio else "in a bad case"
    return (
        f"{blanks}, and they could overturn a pass: {how}, {who(row)} would have "
        f"{_ratio(row, context)}{near}.{known}"
    )


def _remedy(row: Row, month: MonthAudit, context: Context) -> str:
    premise, measure = row["premise"], context.measure(row)
    if row["note"].startswith(NOT_TESTED):
        return ""
    if premise == REFERENCE.name and row["note"] == UNSHOWN:
        return " More people will tell."
    if premise == REFERENCE.name and not measure.is_ratio:
        return " To judge that gap, name the group that does best as the reference."
    if premise == STRATA.name and context.params.policy.within_strata:
        return ""
    if premise != LEFT_OUT.name:
        return f" {_REMEDIES[premise]}"
    if measure.amount and measure.subject in row["blank"].split(" or "):
        nothing = " If a blank means that nothing was received, write 0." * (measure.sign > 0)
        return (
            f"{nothing} If a blank means that the person was refused, name the decision in params. "
            "Otherwise fill in the blanks."
        )
    if month.non_answers["attribute"].isin(row["attribute"].split(JOINT)).any():
        return " They include non-answers, so a pass needs more answers, or policy.assumed."
    if not context.params.columns.outcomes:
        return " A pass needs more of their groups to be known, or policy.assumed."
    return " Fill in the blanks, and deliver the snapshot again."


def _comparable(rows: list[Row], context: Context) -> str:
    row = rows[0]
    return (
        f"In {row['period']}, {count(row['n'])} of the {count(row['out_of'])} {context.unit} in "
        f"the group {who(row)} have nobody comparable in the group {named(row, 'against')}, so the "
        "gap does not speak for them."
    )


def _small_groups(rows: list[Row], context: Context) -> str:
    row = rows[0]
    return (
        f"In {row['period']}, {count(row['n'])} {context.unit} are in groups of "
        f"{row['attribute']} too small to assess. Together they have {_ratio(row, context)}"
        + (f" ({', '.join(about(row))})" if about(row) else "")
        + ", by more than chance."
    )


def _reference(rows: list[Row], context: Context) -> str:
    row = rows[0]
    if row["note"] == UNSHOWN:
        limit = limit_of(row, context)
        return (
            f"The reference, {who(row)}, is not itself shown to be {limit.within} {limit}: in "
            f"{row['period']} it has {_ratio(row, context)} "
            f"({context.figure(row, row['low'])} to {context.figure(row, row['high'])})."
        )
    behind = [
        f"{who(other)} has {_ratio(other, context)}"
        for other in rows
        if other["note"] != UNSHOWN and _is_shown(other, context) and context.shows(other["out_of"])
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
    firsts = {row["group"]: row for row in reversed(rows) if _is_shown(row, context)}
    told = [row for row in rows if firsts.get(row["group"]) is row][:2]
    return " ".join(_within_strata(row, rows, context) for row in told)


def _within_strata(row: Row, rows: list[Row], context: Context) -> str:
    own = [r for r in rows if (r["group"], r["against"]) == (row["group"], row["against"])]
    column = row["stratum"].partition("=")[0]
    own = [r for r in own if r["stratum"].partition("=")[0] == column and _is_shown(r, context)]
    single = [
        f"{context.figure(r, r['value'])} within {stratum_name(r)}"
        for r in own
        if "=" in r["stratum"]
    ]
    combined = [
        f"{context.figure(r, r['value'])} on the whole{_matched(r)}"
        for r in own
        if "=" not in r["stratum"]
    ]
    total = row | {"stratum": "", "value": row["overall"]}
    return (
        f"In {row['period']}, {who(total)} has {_ratio(total, context)} "
        f"overall. Among people with the same {column} it is {listed([*combined, *single])}."
    )


def _vanishing(row: Row, context: Context) -> str:
    sign, parity = context.measure(row).sign, context.measure(row).parity
    is_ahead = sign * (row["value"] - parity) > 0
    is_gone = row["low"] <= parity <= row["high"]
    how = "vanishes" if is_gone else "reverses" if is_ahead else "shrinks"
    value, low, high, overall = (
        context.figure(row, row[c]) for c in ("value", "low", "high", "overall")
    )
    return (
        f"The gap for {who(row | {'stratum': ''})} in {row['period']} {how} among people with the "
        f"same {row['stratum']}{_matched(row)}: the {context.ratio_name(row['metric'])} there is "
        f"{value} ({low} to {high}), against {overall} overall. That may explain the gap, and "
        "does not change its status."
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
    COMPARABLE.name: "Use fewer or coarser controls, so that more people can be compared.",
    TOLD_APART.name: "More months or better clues will tell; or give up on them with "
    f"policy.assumed: [{TOLD_APART.name}].",
}
_SENTENCES: dict[str, Callable[[list[Row], Context], str]] = {
    LEFT_OUT.name: _left_out,
    SMALL_GROUPS.name: _small_groups,
    REFERENCE.name: _reference,
    STRATA.name: _strata,
    TOLD_APART.name: _told_apart,
    COMPARABLE.name: _comparable,
}
