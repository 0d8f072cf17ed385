"""A funnel, and overrides of the score, in sentences."""

from reaudit.base import rows as schema
from reaudit.base.metrics import METRICS
from reaudit.base.tables import Row
from reaudit.disparity.snapshot import Measured
from reaudit.monitoring.month import MonthAudit
from reaudit.report.context import Context
from reaudit.report.page import count, percent
from reaudit.report.words import listed, named, who
from reaudit.settings.columns import END_TO_END

_STATUS = {"breach": "a breach", "warning": "a warning"}


def steps_of(context: Context, at: str = "at {}") -> dict[str, str]:
    """By subject, how each stage and then the whole is spoken of."""
    columns = context.params.columns
    steps = {subject: at.format(subject) for subject in columns.funnel if subject != END_TO_END}
    whole = END_TO_END if columns.decision else schema.DECISION
    return steps | ({whole: "from end to end"} if len(steps) > 1 else {})


def gravest_at_a_stage(statuses: list[Row], context: Context) -> Row | None:
    rows = (
        row
        for row in statuses
        if row["subject"] in context.params.columns.funnel
        and row["metric"] in METRICS
        and row["status"] != "not_assessable"
        and not row["stratum"]
        and context.shows(min(row["n"], row["reference_n"]))
    )
    return next(rows, None)


def stages(statuses: list[Row], month: MonthAudit, measured: Measured, context: Context) -> str:
    """The gravest group's way through every stage, against one reference."""
    if (lead := gravest_at_a_stage(statuses, context)) is None:
        return overrides(measured, None, context)
    window = lead["window"] if lead["window"] in month.review.periods else ""
    groups = month.window_groups if window else measured.groups
    rates = groups[
        (groups["metric"] == "favourable_rate")
        & (groups["attribute"] == lead["attribute"])
        & (groups["window"] == window)
        & (groups["stratum"] == "")
    ].set_index(["subject", "group"])
    parts = []
    for subject, where in steps_of(context).items():
        own, theirs = (
            rates.reindex([(subject, lead[side])]).iloc[0] for side in ("group", "reference")
        )
        if not context.shows(min(own["n"], theirs["n"])) or own.isna()["n"] or theirs.isna()["n"]:
            parts.append(f"too few people to show {where}")
            continue
        ratio = own["value"] / theirs["value"] if theirs["value"] else float("nan")
        parts.append(
            f"{percent(own['value'])} against {percent(theirs['value'])} {where} "
            f"({context.ratio(ratio)})"
        )
    period = lead["period"] if window else context.snapshot
    text = (
        f"{who(lead | {'subject': ''})} against {named(lead, 'reference')}: of those who reached "
        f"each stage in {period}, the share who passed is {listed(parts, 8)}."
    )
    if lead["status"] in _STATUS and lead["subject"] != END_TO_END:
        status = _STATUS[lead["status"]]
        text += f" There is {status} at {lead['subject']}, whatever the other stages do."
    return " ".join(filter(None, [text, overrides(measured, lead["attribute"], context)]))


def overrides(measured: Measured, attribute: str | None, context: Context) -> str:
    table = measured.overrides
    table = table[table["attribute"] == (attribute or next(iter(context.params.columns.protected)))]
    table = table[table["n"].map(context.shows).astype(bool)].sort_values(
        "n", ascending=False, kind="stable"
    )
    sentences = []
    for direction, rows in sorted(table.groupby("direction")):
        shares = [
            f"{count(row['overridden'])} of {count(row['n'])} ({percent(row['value'])}) "
            f"for {named(row, 'group')}"
            for row in rows.head(3).to_dict("records")
        ]
        what = (
            "refused people whom the score passed"
            if direction == "down"
            else "favoured people whom the score failed"
        )
        sentences.append(f"In {context.snapshot} the final decision {what}: {listed(shares)}.")
    return " ".join(sentences)
