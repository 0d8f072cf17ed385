"""What has changed since earlier months, in sentences."""

from reaudit.base.tables import Row
from reaudit.disparity.attributes import JOINT
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.timeline import LeftOut
from reaudit.report.context import Context
from reaudit.report.words import listed, named, who, whose_ratio

RATIO_KEY = ["attribute", "group", "metric"]
"""What tells one tracked ratio from another."""


def what_changed(month: MonthAudit, lead: Row | None, context: Context) -> str:
    review, sentences = month.review, []
    opened = review.new_breaches if len(review.compared) > 1 else []
    for heading, findings in (("Cleared and closed", review.closed), ("Newly open", opened)):
        if names := [whose_ratio(finding.model_dump(), context) for finding in findings]:
            sentences.append(f"{heading}: {listed(names)}.")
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
    sentences += [_move(row, context) for row in list(called.values())[:1]]
    if len(called) > 1:
        sentences.append(f"Also moved: {listed(list(called)[1:], 3)}.")
    if len(review.compared) > 1:
        sentences += _since_last([row for row in shown if row["against"] == "previous"], context)
    else:
        sentences.append("There is no earlier snapshot to compare with.")
    return " ".join([*sentences, *history_notes(review.left_out)])


def _move(row: Row, context: Context) -> str:
    ratio = f"{context.ratio_name(row['metric'])} for {who(row)}"
    if row["against"] == "trend":
        # The line's ends are fitted, and would be mistaken for ratios that were seen.
        how = "risen" if row["factor"] > 1 else "fallen"
        return f"On the whole, the {ratio} has {how} since {row['then']}, by more than noise."
    return (
        f"The {ratio} moved from {context.ratio(row['before'])} ({row['then']}) to "
        f"{context.ratio(row['after'])} ({row['now']}), by more than noise."
    )


def _since_last(tests: list[Row], context: Context) -> list[str]:
    """A ratio is called unchanged only if it could be compared."""
    if not tests:
        return ["There is too little to compare with the snapshot before."]
    tested, sentences = [context.ratio_name(row["metric"]) for row in tests], []
    if not any(row["changed"] for row in tests):
        row, size = tests[0], tests[0]["smallest_detectable"]
        unseen = f"a move of under {size:.2f}" if size < 1 else "even a large move"
        where = f" in the {tested[0]}" if len(set(tested)) > 1 else ""
        sentences.append(
            f"Since {row['then']}, no {' or '.join(dict.fromkeys(tested))} has changed detectably, "
            f"though for {named(row, 'group')} {unseen}{where} could go unseen."
        )
    judged = map(context.ratio_name, context.params.policy.metrics)
    if untested := [f"the {name}" for name in judged if name not in tested]:
        sentences.append(f"For {listed(untested)}, there is too little to compare.")
    return sentences


def history_notes(left_out: LeftOut) -> list[str]:
    notes = [
        f"{snapshot} is the same file as {later}, and counts once."
        for snapshot, later in left_out.repeated_files.items()
    ]
    if left_out.new_attributes:
        names = ", ".join(left_out.new_attributes)
        notes.append(f"History starts anew for {names}: new, or binned anew.")
    if left_out.break_after:
        notes.append(
            f"History breaks after {left_out.break_after}: {' and '.join(left_out.break_causes)} "
            "changed, so earlier snapshots are neither pooled nor compared."
        )
    return notes
