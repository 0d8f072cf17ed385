"""What has changed since earlier months, in sentences."""

from reaudit.base.matching import JOINT, counted
from reaudit.base.metrics import GAPS
from reaudit.base.tables import Row
from reaudit.disparity.folding import folded
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.timeline import LeftOut, RuleChange
from reaudit.report.context import Context
from reaudit.report.page import number
from reaudit.report.words import listed, named, setting_changes, who, whose_ratio

RATIO_KEY = ["attribute", "group", "metric", "subject"]
"""What tells one tracked ratio from another."""


def telling_test(tests: list[Row]) -> Row:
    """Of one ratio's tests, the one to speak of: the most recent that found a move, if any did."""
    order = ["previous", "baseline", "trend"]
    return min(tests, key=lambda test: (not test["changed"], order.index(test["against"])))


def change_title(tests: list[Row], context: Context) -> str:
    """Its figures and its verdict come from one test."""
    test = telling_test(tests)
    if test["changed"]:
        return _move(test, context).removesuffix(".")
    ratio = f"The {context.ratio_name(test['metric'])} for {who(test)}"
    if test["against"] == "trend":
        return f"{ratio} has no clear trend since {test['then']}"
    return f"{ratio} went {_from_to(test, context)}; noise could explain that"


def _from_to(row: Row, context: Context) -> str:
    return (
        f"from {context.figure(row, row['before'])} ({row['then']}) to "
        f"{context.figure(row, row['after'])} ({row['now']})"
    )


def status_changes(month: MonthAudit, context: Context, limit: int = 4) -> list[str]:
    review, sentences = month.review, []
    if review.policy_changes:
        changes = setting_changes(review.policy_changes)
        sentences.append(f"The policy has changed since the last audit: {changes}.")
    closed = "Closed under the new policy" if review.policy_changes else "Cleared and closed"
    opened = review.new_breaches if len(review.compared) > 1 else []
    for heading, findings in ((closed, review.closed), ("Newly open", opened)):
        if names := [whose_ratio(finding.model_dump(), context) for finding in folded(findings)]:
            sentences.append(f"{heading}: {listed(names, limit)}.")
    return sentences


def what_changed(month: MonthAudit, lead: Row | None, context: Context) -> str:
    review, sentences = month.review, status_changes(month, context)
    shown = [
        row
        for row in month.changes.to_dict("records")
        if context.shows(row["n"]) and row["now"].endswith(context.snapshot)
    ]
    shown.sort(
        key=lambda row: (
            lead is None or any(row[name] != lead[name] for name in RATIO_KEY),
            JOINT in row["attribute"],
            row["against"] == "trend",
            row["p_value"],
        )
    )
    called: dict[str, Row] = {}
    for row in shown:
        if row["changed"]:
            called.setdefault(whose_ratio(row, context), row)
    previous, change = [r for r in shown if r["against"] == "previous"], review.left_out.rule_change
    is_new_rule = change is not None and review.compared[-2:-1] == [change.after]
    if change and is_new_rule and previous:
        sentences.append(_across(change, previous[0], context))
        called.pop(whose_ratio(previous[0], context), None)
    elif called:
        sentences.append(_move(called.pop(next(iter(called))), context))
    if called:
        sentences.append(f"Also moved: {listed(called, 3)}.")
    if len(review.compared) == 1:
        sentences.append("There is no earlier snapshot to compare with.")
    elif not (is_new_rule and previous):
        sentences += _since_last(previous, context)
    if is_new_rule and previous:
        sentences.append("Snapshots under the two rules are not pooled.")
    notes = history_notes(review.left_out, tells_rule=not (is_new_rule and previous))
    return " ".join([*sentences, *notes])


def _across(change: RuleChange, row: Row, context: Context) -> str:
    how = "fell" if row["after"] < row["before"] else "rose" if row["changed"] else "went"
    return (
        f"{rule_words(change)}, and the {context.ratio_name(row['metric'])} for {who(row)} {how} "
        f"{_from_to(row, context)}, "
        f"{'by more than noise' if row['changed'] else 'which may be noise'}."
    )


def rule_words(change: RuleChange) -> str:
    then, now = change.decisions
    if then and now and change.causes == ["the decision rule"] and then["name"] == now["name"]:
        for key in {"at_least", "below"} & then.keys() & now.keys():
            digits = max(len(f"{rule[key]:.15g}".partition(".")[2]) for rule in (then, now))
            old, new = (number(rule[key], digits) for rule in (then, now))
            return f"The cut-off {'rose' if now[key] > then[key] else 'fell'} from {old} to {new}"
    return f"{' and '.join(change.causes).capitalize()} changed"


def _move(row: Row, context: Context) -> str:
    ratio = f"{context.ratio_name(row['metric'])} for {who(row)}"
    if row["against"] == "trend":
        # The line's ends are fitted, and would be mistaken for ratios that were seen.
        how = "risen" if row["after"] > row["before"] else "fallen"
        return f"On the whole, the {ratio} has {how} since {row['then']}, by more than noise."
    return f"The {ratio} moved {_from_to(row, context)}, by more than noise."


def _since_last(tests: list[Row], context: Context) -> list[str]:
    """A ratio is called unchanged only if it could be compared."""
    if not tests:
        return ["There is too little to compare with the snapshot before."]
    tested, sentences = [context.ratio_name(row["metric"]) for row in tests], []
    if not any(row["changed"] for row in tests):
        row, size = tests[0], tests[0]["smallest_detectable"]
        unseen = f"a move of under {size:.2f}" if size < 1 else "even a large move"
        if row["metric"] in GAPS:
            unseen = f"a move of under {context.gap(row['subject'], size).lstrip('+')}"
        where = f" in the {tested[0]}" if len(set(tested)) > 1 else ""
        sentences.append(
            f"Since {row['then']}, no {' or '.join(dict.fromkeys(tested))} has changed detectably, "
            f"though for {named(row, 'group')} {unseen}{where} could go unseen."
        )
    judged = map(
        context.ratio_name, context.params.policy.metrics if context.params.columns.outcomes else []
    )
    if untested := [f"the {name}" for name in judged if name not in tested]:
        sentences.append(f"For {listed(untested)}, there is too little to compare.")
    return sentences


def history_notes(left_out: LeftOut, *, tells_rule: bool = True) -> list[str]:
    notes = [
        f"{snapshot} is the same file as {later}, and counts once."
        for snapshot, later in left_out.repeated_files.items()
    ]
    notes += [
        f"{later} is of the same period as {snapshot}, and takes its place: people count once."
        for snapshot, later in left_out.replaced.items()
    ]
    if left_out.recurring:
        notes.append(
            f"Many ids of {listed(left_out.recurring[::-1], 3)} come again in a later snapshot. "
            "People count once, so snapshots that share them are not pooled. If the ids are only "
            "row numbers, add new_people to policy.assumed."
        )
    if left_out.missing:
        verb = "has" if len(left_out.missing) == 1 else "have"
        notes.append(
            f"{listed(left_out.missing[::-1], 3)} {verb} no audit, and no part in any figure."
        )
    for snapshot, breaches in left_out.withdrawn.items():
        had = f", with {counted(breaches, 'confirmed breach', 'confirmed breaches')}" * bool(
            breaches
        )
        notes.append(f"The audit of {snapshot} was withdrawn from history{had}.")
    if left_out.corrected:
        notes.append(
            f"Some gaps of {listed(left_out.corrected[::-1], 3)} came from a method that has since "
            "been corrected. They are not pooled or compared with newer ones, and a finding that "
            "they opened stays open until it is tested again."
        )
    if left_out.withheld:
        notes.append(
            f"In {listed(left_out.withheld[::-1], 3)}, the amounts of some groups were withheld "
            "to protect a few people. Those groups' pooled amounts are of the other snapshots only."
        )
    if left_out.new_attributes:
        names = ", ".join(left_out.new_attributes)
        notes.append(f"History starts anew for {names}: new, or binned anew.")
    if tells_rule and (change := left_out.rule_change):
        notes.append(
            f"{rule_words(change)} after {change.after}; snapshots are compared across that, "
            "but not pooled."
        )
    return notes
