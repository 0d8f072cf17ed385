"""What the audit did not test, and the settings that had no effect on it."""

from collections import defaultdict
from collections.abc import Iterator

from reaudit.base.matching import counted
from reaudit.base.metrics import METRICS
from reaudit.base.tables import Row
from reaudit.disparity.measures import stage_metrics
from reaudit.monitoring.month import MonthAudit
from reaudit.report.context import Context
from reaudit.report.words import listed, named, stratum_name, subject_name
from reaudit.settings.policy import Policy

_MAX_TOLD = 2


def not_tested(month: MonthAudit, context: Context) -> str:
    """It follows the verdict wherever that is shown."""
    found: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in month.not_tested.to_dict("records"):
        within = f" within {stratum_name(row)}" if row["stratum"] else ""
        whom = f"for {named(row, 'group')}" if row["group"] else f"by {row['attribute']}"
        found[whom + within, row["note"]].append(_what(row, context))
    said = [f"Not tested {whom}: {listed(what, 3)} ({why})." for (whom, why), what in found.items()]
    more = ["findings.csv has more that was not tested."] if said[_MAX_TOLD:] else []
    return " ".join([*said[:_MAX_TOLD], *more])


def _what(row: Row, context: Context) -> str:
    subject, measure = subject_name(row["subject"]), context.measure(row)
    subject = f"the {subject}" if subject == context.params.columns.subject else subject
    if measure.is_ratio and not context.judges_impact_only:
        return f"the {context.ratio_name(row['metric'])} of {subject}"
    return f"{subject} like for like" if measure.is_like_for_like else subject


def group_keys(rows: list[Row]) -> set[tuple[str, str, str]]:
    """A group has a row for each metric, and must be counted once."""
    return {(row["attribute"], row["group"], row["stratum"]) for row in rows}


def unassessed(rows: list[Row]) -> list[str]:
    in_strata = group_keys([r for r in rows if r["stratum"] and r["status"] == "not_assessable"])
    sentences, rows = [], [row for row in rows if row["group"] and not row["stratum"]]
    missed = group_keys([row for row in rows if row["status"] == "not_assessable"])
    partly = missed & group_keys([row for row in rows if row["status"] != "not_assessable"])
    if missed - partly:
        sentences.append(f"{counted(len(missed - partly), 'group')} could not be assessed.")
    if partly:
        is_plain = all(
            row["metric"] in METRICS and row["subject"] == rows[0]["subject"] for row in rows
        )
        kind = "ratios" if is_plain else "stages or measures"
        sentences.append(f"{counted(len(partly), 'group')} could be assessed on some {kind} only.")
    if in_strata:
        comparisons = counted(len(in_strata), "comparison")
        sentences.append(f"{comparisons} within strata could not be assessed.")
    return sentences


def idle_settings(month: MonthAudit, context: Context) -> Iterator[str]:
    """Only settings that differ from their defaults."""
    columns, policy = context.params.columns, context.params.policy
    judged = policy.judged if columns.outcomes else []
    ratios = [*judged, *(stage_metrics(policy) if columns.stages else [])]
    no_ratio = "no ratio is judged for which {} is worse"
    reasons = {
        "metrics": not judged and "columns names no label, decision or stages",
        "floor": all(m.worse != "lower" for m in ratios) and no_ratio.format("lower"),
        "ceiling": all(m.worse != "higher" for m in ratios) and no_ratio.format("higher"),
        "within_strata": not columns.strata and "columns names no strata",
        "unexplained_tolerance": not (columns.controls and columns.outcomes)
        and "it needs controls and a yes-or-no outcome",
        "always_valid": policy.always_valid == "only"
        and not month.review.has_sequential_test
        and "the same people recur, so this snapshot's own test stands",
    }
    for key, reason in reasons.items():
        if reason and getattr(policy, key) != getattr(Policy(), key):
            yield f"policy.{key} has no effect here, because {reason}."
    if columns.stages and not set(stage_metrics(policy)) & set(policy.judged):
        yield "Stages have no label, so they are judged on the impact ratio instead."
    if len(columns.controls) == 1 and columns.controls[0] in columns.amounts:
        yield f"{columns.controls[0]} is the only control, so it has no gap like for like."
