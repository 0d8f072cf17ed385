"""The summary's sentences. They name no method, and leave remedies in params to the evidence."""

from math import isnan

from reaudit.alternatives.comparison import Alternatives
from reaudit.base.matching import counted
from reaudit.base.metrics import LIKE_FOR_LIKE_GAP
from reaudit.base.tables import Row
from reaudit.disparity.premises.left_out import NOTABLE
from reaudit.disparity.snapshot import Measured
from reaudit.monitoring.month import MonthAudit
from reaudit.report import explanation_words
from reaudit.report.change_words import rule_words, status_changes
from reaudit.report.context import Context
from reaudit.report.coverage_words import idle_settings, unassessed
from reaudit.report.finding_words import can_lead, finding_sentence, how_many
from reaudit.report.glance import Glance
from reaudit.report.inputs import AuditResults
from reaudit.report.page import count, percent
from reaudit.report.premise_words import premise_cautions, why_no_pass
from reaudit.report.search_words import rounded
from reaudit.report.words import listed, named, outcome_name

_NO_ALTERNATIVE = {
    "too_little_data": "There is too little data to tell whether a fairer model exists.",
    "none_found": "No fairer model was found that meets your conditions.",
    "not_searched": "No fairer model was looked for: {obstacle}.",
    "already_met": "{baseline} already meets your goal by {attribute}, so none is proposed.",
}
_NO_PASS = " That goal is narrower than the audit, and meeting it is no pass."
_ACCESS = {
    "blind": "",
    "inferred": " It estimates {} from other columns, which may count as using it.",
    "aware": " It reads {} when deciding, which is widely unlawful.",
}


def lead(every: list[Glance], month: MonthAudit, context: Context) -> str:
    """The gravest finding, unless nothing is behind."""
    rows = (g.row for g in every if g.entry or g.row["status"] == "warning" or g.row["real_gap"])
    if (row := next((row for row in rows if can_lead(row, context)), None)) is None:
        return ""
    own = context.about(row["subject"])
    return f"{finding_sentence(row, month, context)} {how_many(row, month, own)}".strip()


def size(results: AuditResults) -> str:
    """Rows are not people where ids repeat."""
    rows, people = results.validated.summary.rows_audited, results.measured.people
    if people and people.distinct < 0.99 * people.rows:
        distinct = people.distinct + rows - people.rows
        return f"{count(rows)} rows in it, of about {count(distinct)} people"
    return f"{count(rows)} people in it"


def changed(month: MonthAudit, context: Context) -> str:
    review, sentences = month.review, status_changes(month, context, limit=3)
    if (rule := review.left_out.rule_change) and review.compared[-2:-1] == [rule.after]:
        sentences.append(f"{rule_words(rule)} after {rule.after}.")
    return " ".join(sentences)


def like_for_like(every: list[Glance], measured: Measured, context: Context) -> str:
    if not (controls := context.params.columns.controls):
        return ""
    sentences = [f"People are compared with others who are alike in {listed(controls)}."]
    rows = (g.row for g in every if g.row["metric"] == LIKE_FOR_LIKE_GAP and g.is_shown)
    if (row := next(rows, None)) is None:
        return f"{sentences[0]} No group could be compared in that way."
    whose = f" for {named(row, 'group')} in {outcome_name(row['subject'], context)}"
    sentences += explanation_words.raw_gap(row, measured, context, whose)
    for own in explanation_words.of_group(measured.like_for_like, row).to_dict("records"):
        if (share := own["unmatched"] / max(own["n"] + own["unmatched"], 1)) >= 0.01:
            sentences.append(f"{percent(share)} of them had nobody comparable, and are left out.")
    return " ".join([*sentences, "An unexplained gap shows where to look, and not why."])


def alternative(found: Alternatives, context: Context, *, is_cleared: bool) -> str:
    """Empty where no model could ever be trained, since params name no label."""
    if context.params.columns.label is None:
        return ""
    before, after, attribute = found.baseline, found.recommended, found.attribute
    is_deployed = before is not None and before["model"] == "deployed"
    baseline = "today's decision" if is_deployed else "an ordinary model"
    if found.conclusion == "cost_unknown":
        return "No fairer model can be priced without everyone's outcome."
    if before is None or after is None:
        said = _NO_ALTERNATIVE[found.verdict].format(
            obstacle=found.obstacle, baseline=baseline.capitalize(), attribute=attribute
        )
        return said + _NO_PASS * (found.verdict == "already_met" and not is_cleared)
    has_floor = found.goal.min_impact_ratio is not None
    column, words = ("goal_ratio", "lowest ratio") if has_floor else (found.goal.gap, "goal's gap")
    start, end = (rounded(row, column, found.goal) for row in (before, after))
    moves = [f"the {words} by {attribute} from {start} to {end}"]
    figures = {"accuracy": "accuracy", "approval_rate": f"the share {context.audited}"}
    if is_deployed and not (isnan(before["bad_rate"]) or isnan(after["bad_rate"])):
        del figures["accuracy"]
        figures["bad_rate"] = f"the share of those {context.audited} who were {context.undeserving}"
    moves += [
        f"{name} from {percent(before[key], 1)} to {percent(after[key], 1)}"
        for key, name in figures.items()
    ]
    verdict = "meets your goal" if found.verdict == "found" else "exists, but misses your goal"
    return (
        f"A fairer model {verdict}. Against {baseline}, on people kept back for testing, it takes "
        f"{listed(moves)}.{_ACCESS[after['access']].format(attribute)}"
    )


def unknowns(results: AuditResults, context: Context) -> list[str]:
    """Those that could change the verdict come first."""
    month, data = results.month, results.validated.summary
    review, rows = month.review, month.statuses.to_dict("records")
    said = [no_pass := why_no_pass(month, rows, context, with_remedies=False)]
    if estimated := list(month.estimates["attribute"].unique()):
        said.append(f"Nobody's {listed(estimated)} is recorded, so its figures are estimates.")
    if review.lapsed:
        lapsed = counted(len(review.lapsed), "earlier finding was", "earlier findings were")
        said.append(f"{lapsed} never cleared, and can no longer be tested.")
    if absent := [*review.left_out.withdrawn, *review.left_out.missing]:
        said.append(f"History lacks an audit of {listed(absent, 3)}.")
    if (dropped := data.rows_read - data.rows_audited) > NOTABLE * data.rows_read:
        said.append(f"{percent(dropped / data.rows_read)} of the file's rows were not audited.")
    said += _unassessed(rows, context)
    if review.labelled != "all":
        others = context.refused if review.labelled == "favoured" else context.favoured
        said.append(f"How people who were {others} would have fared is unknown.")
    elif review.label_problem:
        said.append(f"This snapshot's outcomes cannot be used yet ({review.label_problem}).")
    said += premise_cautions(month, no_pass, context)
    said += [*explanation_words.code_questions(results.measured), *idle_settings(month, context)]
    if data.warnings:
        said.append(f"The data checks raised {counted(len(data.warnings), 'warning')}.")
    return list(filter(None, said))


def _unassessed(rows: list[Row], context: Context) -> list[str]:
    least, said = context.params.policy.min_group_size, unassessed(rows)
    if said and any(row["rows_needed"] for row in rows if row["status"] == "not_assessable"):
        said[-1] += f" A comparison needs {least} people on each side."
    return said
