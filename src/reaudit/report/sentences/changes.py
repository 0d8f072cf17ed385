"""What has changed since earlier snapshots."""

from collections import defaultdict
from collections.abc import Iterator

from reaudit.base.matching import JOINT, counted
from reaudit.base.metrics import GAPS, LIKE_FOR_LIKE_GAP
from reaudit.base.tables import Row
from reaudit.disparity.folding import folded
from reaudit.monitoring.timeline import RuleChange
from reaudit.report.context import Context
from reaudit.report.facts import TRACK, Facts, Note, Rank, matching
from reaudit.report.problems import Problem
from reaudit.report.sentences import names
from reaudit.report.sentences.text import capital, listed, number

_ORDER = ["previous", "baseline", "trend"]
_MAX_MOVES = 3


def telling_test(row: Row, facts: Facts) -> Row | None:
    """The test of change to report for a finding: the most recent significant one, if any."""
    tests = matching(facts.month.changes, row, f"{TRACK} reference").to_dict("records")
    shown = [test for test in tests if facts.context.shows(test["n"])]
    return min(shown, key=lambda t: (not t["changed"], _ORDER.index(t["against"])), default=None)


def is_worse(test: Row, context: Context) -> bool:
    return bool(context.measure(test).sign * (test["after"] - test["before"]) < 0)


def from_to(test: Row, context: Context) -> str:
    before, after = (context.figure(test, test[side]) for side in ("before", "after"))
    name = "gap" if test["metric"] in GAPS else "ratio"
    # The ends of a fitted line must not be taken for figures that were observed.
    name = f"trend line of the {name}" if test["against"] == "trend" else name
    return f"the {name} went from {before} ({test['then']}) to {after} ({test['now']})"


def direction(test: Row, context: Context) -> str:
    if not test["changed"]:
        return "has not changed significantly"
    before, after = (test[side] - context.measure(test).parity for side in ("before", "after"))
    how = "widened" if abs(after) > abs(before) else "narrowed"
    is_reversed = before * after < 0 and min(before**2, after**2) > max(before**2, after**2) / 9
    return f"has {'reversed' if is_reversed else how} significantly"


def movement(test: Row, context: Context) -> str:
    return (
        f"For {names.people(test, context)} compared with {names.rivals(test, context)}, "
        f"the {'like-for-like ' * (test['metric'] == LIKE_FOR_LIKE_GAP)}gap in "
        f"{names.measure_name(test, context)} "
        f"{direction(test, context)}: {from_to(test, context)}"
    )


def of_problem(problem: Problem, facts: Facts) -> Iterator[str]:
    """A significant change in the problem's main figure, or else one for the worse in another."""
    context, test = facts.context, telling_test(problem.lead, facts)
    others = filter(None, (telling_test(row, facts) for row in problem.findings))
    if test and test["changed"]:
        kind = "like-for-like " if test["metric"] == LIKE_FOR_LIKE_GAP else "raw "
        kind *= bool(context.params.columns.controls)
        yield f"The {kind}gap {direction(test, context)}: {from_to(test, context)}."
    elif worse := next((t for t in others if t["changed"] and is_worse(t, context)), None):
        yield f"{movement(worse, context)}."


def statuses(facts: Facts) -> Iterator[Note]:
    review, context = facts.month.review, facts.context
    if review.policy_changes:
        changes = names.setting_changes(review.policy_changes)
        yield Note(f"The settings have changed since the last audit: {changes}.", Rank.TERMINAL)
    if (rule := review.left_out.rule_change) is not None:
        is_new = review.compared[-2:-1] == [rule.after]
        so = "so the snapshots before that are not pooled with later ones"
        text = f"{_rule_words(rule)} after {rule.after}, {so}."
        yield Note(text, Rank.TERMINAL if is_new else Rank.EVIDENCE)
    rows = [finding.model_dump() for finding in folded(review.closed)]
    closed = defaultdict(list)
    for row, name in zip(rows, names.measure_names(rows, context), strict=True):
        closed[name + names.within(row)].append(names.people(row, context))
    for name, groups in list(closed.items())[:_MAX_MOVES]:
        how = "cleared under the new settings" if review.policy_changes else "cleared"
        text = f"For {listed(groups, 3)}, the earlier gap in {name} is now {how}, and closed."
        yield Note(text, Rank.TERMINAL)
    if len(closed) > _MAX_MOVES:
        yield Note("Some other earlier gaps are now closed too.")


def movements(facts: Facts) -> Iterator[Note]:
    """Significant changes outside the problems. Only what was tested is called unchanged."""
    context, review = facts.context, facts.month.review
    if len(review.compared) == 1:
        return
    tests = [
        test
        for test in facts.month.changes.sort_values("p_value", kind="stable").to_dict("records")
        if context.shows(test["n"]) and test["now"].endswith(context.snapshot)
    ]
    tests.sort(key=lambda test: (JOINT in test["attribute"], test["against"] == "trend"))
    told = {_key(row) for p in facts.problems for row in (*p.findings, *p.parts)}
    moved: dict[tuple[str, ...], Row] = {}
    for test in (test for test in tests if test["changed"] and _key(test) not in told):
        moved.setdefault(_key(test), test)
    for position, test in enumerate(list(moved.values())[:_MAX_MOVES]):
        yield Note(f"{movement(test, context)}.", Rank.EVIDENCE if position else Rank.SUMMARY)
    previous = [test for test in tests if test["against"] == "previous"]
    if not previous and review.compared[-2] in review.left_out.recalibrated:
        return
    if not previous:
        yield Note("There are too few people to compare this snapshot with the one before.")
    elif not any(test["changed"] for test in previous):
        test, size = previous[0], previous[0]["smallest_detectable"]
        yield Note(f"No gap that could be compared has changed significantly since {test['then']}.")
        # The smallest detectable change is in logs where the scale is, like a like-for-like gap.
        in_logs = test | {"metric": LIKE_FOR_LIKE_GAP}
        unseen = context.size(in_logs, size) if test["metric"] in GAPS else number(size)
        much = "greatly" if test["metric"] not in GAPS and size >= 1 else f"by up to {unseen}"
        what = f"the {names.figure_name(test)} for {names.people(test, context)}"
        text = f"In {names.measure_name(test, context)}, {what} could have changed {much}"
        yield Note(f"{text} without being detected.", Rank.EVIDENCE)


def gaps_in_history(facts: Facts) -> Iterator[Note]:
    left_out = facts.month.review.left_out
    for snapshot, later in left_out.repeated_files.items():
        yield Note(f"{snapshot} is the same file as {later}, so it counts once.", Rank.EVIDENCE)
    for snapshot, later in left_out.replaced.items():
        yield Note(f"{later} covers the same period as {snapshot}, and replaces it.", Rank.EVIDENCE)
    for snapshot, breaches in left_out.withdrawn.items():
        had = counted(breaches, "confirmed breach", "confirmed breaches")
        text = f"The audit of {snapshot} was withdrawn from history."
        text += f" It had {had}." * bool(breaches)
        yield Note(text, Rank.TERMINAL if breaches else Rank.SUMMARY)
    for snapshots, note in (
        (left_out.missing, Note("There is no audit of {}, so no figure includes that data.")),
        (
            left_out.recurring,
            Note(
                "Many people in {} appear again later, so those snapshots are not pooled.",
                remedy="If the ids are only row numbers, add new_people to policy.assumed.",
            ),
        ),
        (
            left_out.corrected,
            Note(
                "Some gaps in {} came from a method that has since been corrected, so they are not "
                "pooled or compared with newer ones. Their findings stay open until tested again."
            ),
        ),
        (
            left_out.recalibrated,
            Note(
                "In {}, groups were estimated by a method that has since been corrected. The "
                "figures that it affects are not pooled or compared with newer ones, and their "
                "findings stay open until tested again."
            ),
        ),
        (
            left_out.withheld,
            Note(
                "In {}, the amounts of some small groups were withheld. Those groups' pooled "
                "amounts come from the other snapshots only.",
                Rank.EVIDENCE,
            ),
        ),
        (
            left_out.new_attributes[::-1],
            Note("The history of {} starts now, as its groups are new."),
        ),
    ):
        if snapshots:
            yield note._replace(text=note.text.format(listed(snapshots[::-1], 3)))


def _key(row: Row) -> tuple[str, ...]:
    return tuple(row[name] for name in TRACK.split())


def _rule_words(change: RuleChange) -> str:
    then, now = change.decisions
    if then and now and change.causes == ["the decision rule"] and then["name"] == now["name"]:
        for key in {"at_least", "below"} & then.keys() & now.keys():
            digits = max(len(f"{rule[key]:.15g}".partition(".")[2]) for rule in (then, now))
            old, new = (number(rule[key], digits) for rule in (then, now))
            return f"The cut-off {'rose' if now[key] > then[key] else 'fell'} from {old} to {new}"
    return f"{capital(' and '.join(change.causes))} changed"
