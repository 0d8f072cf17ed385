"""A month's findings in sentences: is action needed, for whom, how many, and how sure."""

from dataclasses import dataclass

from reaudit.base.matching import counted
from reaudit.base.metrics import GAPS, MEAN_GAP, METRICS
from reaudit.base.premises import PREMISES
from reaudit.base.tables import Row
from reaudit.disparity.findings import FindingName
from reaudit.disparity.snapshot import Measured
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.review import NO_ROWS, Review
from reaudit.report.change_words import what_changed
from reaudit.report.context import Context
from reaudit.report.coverage_words import group_keys, idle_settings, not_tested, unassessed
from reaudit.report.explanation_words import amounts, code_questions, files_to_review, like_for_like
from reaudit.report.finding_words import can_lead, for_whom, how_many, how_sure, real_gaps
from reaudit.report.group_words import ESTIMATED, estimated_groups, non_answers
from reaudit.report.label_words import label_cautions, selective_labels
from reaudit.report.premise_words import premise_cautions, why_no_pass
from reaudit.report.response_words import response_sentences
from reaudit.report.stage_words import stages
from reaudit.report.words import limits_on, listed, who, whose_ratio

CAUTIONS = "Keep in mind"


@dataclass(frozen=True)
class Headline:
    verdict: str
    answers: dict[str, str]
    """By the question they answer."""

    @property
    def sentences(self) -> list[str]:
        return [self.verdict, *self.answers.values()]


def headline(
    month: MonthAudit, measured: Measured, context: Context, *, tells_change: bool = True
) -> Headline:
    review, rows = month.review, month.statuses.to_dict("records")
    context = context.counting(month.premises["premise"])
    ratios = [row for row in rows if row["metric"] in METRICS]
    no_pass = why_no_pass(month, rows, context)
    lead = next((row for row in ratios if can_lead(row, context)), None)
    own = context.about(lead["subject"]) if lead else context
    if lead and lead["status"] == "cleared" and review.verdict != "cleared":
        lead = None
    whom = [for_whom(lead, month, own)] if lead else []
    cautions = [
        *_cautions(rows, month),
        *premise_cautions(month, no_pass, context),
        *non_answers(month, context),
        *code_questions(measured),
        *idle_settings(month, context),
    ]
    gaps = {
        "Amounts": amounts(rows, month, measured, context),
        "Like for like": like_for_like(rows, month, measured, context),
    }
    serious = [row["metric"] for row in rows if rows[0]["status"] == row["status"]]
    gaps = gaps if MEAN_GAP in serious else dict(reversed(gaps.items()))
    answers = {
        # The gravest finding comes first, whatever its kind.
        **(gaps if rows and rows[0]["metric"] in GAPS and rows[0]["status"] != "cleared" else {}),
        "For example" if review.verdict == "cleared" else "For whom": " ".join(
            [*whom, *_others(lead, rows, review, context)]
        ),
        "How many people": how_many(lead, month, own) if lead else "",
        "How sure": how_sure(lead, month, context) if lead else "",
        "Stages": stages(rows, month, measured, context),
        **gaps,
        "Files to review": files_to_review(measured, context),
        ESTIMATED: estimated_groups(month, lead, context),
        "Why no pass": no_pass,
        "A real gap": real_gaps(month, ratios, context),
        "What changed": what_changed(month, lead, context) if tells_change else "",
        "Responses": " ".join(response_sentences(review, context)),
        "Known outcomes": selective_labels(month, context),
        CAUTIONS: " ".join(cautions),
    }
    verdict = f"{_verdict(review, rows, context)} {not_tested(month, context)}".strip()
    return Headline(verdict, {question: text for question, text in answers.items() if text})


def _warned(rows: list[Row], review: Review) -> list[Row]:
    return [row for row in rows if FindingName.of(row) in review.warned]


def _verdict(review: Review, rows: list[Row], context: Context) -> str:
    warnings = [row for row in rows if row["status"] == "warning"]
    apart = group_keys(_warned(rows, review))
    warned = len(apart - group_keys([row for row in rows if row["open_since"]]))
    policy = context.params.policy
    columns = context.params.columns
    limits = [limits_on(policy.metrics, context)] if columns.outcomes else []
    within = " and ".join(
        [*limits, *(["within tolerance"] if columns.amounts or columns.controls else [])]
    )
    accepted = [entry for entry, _ in review.problems if entry.is_accepted]
    if review.verdict == "action":
        urgent = [entry.finding for entry, _ in review.problems if not entry.is_accepted]
        opened = counted(len(urgent), "finding is", "findings are")
        about = listed(finding.attribute for finding in urgent)
        more = f" {counted(len(accepted), 'more is', 'more are')} accepted." * bool(accepted)
        more += f" {counted(warned, 'more group has', 'more groups have')} a warning." * bool(
            warned
        )
        return f"Action needed: {opened} open, on {about}.{more}"
    still_open = counted(len(accepted), "finding is", "findings are") + " open, and accepted"
    if review.verdict == "accepted":
        return f"No action needed: {still_open}. This is not a pass."
    if review.verdict == "warning" and accepted:
        groups = counted(len(apart), "group has", "groups have")
        return f"Look closer: {groups} a warning. {still_open}."
    if review.verdict == "warning":
        groups = counted(warned, "group is", "groups are")
        metrics = [row["metric"] for row in warnings]
        limits = [limits_on((name for name in metrics if name in METRICS), context, past=True)]
        past = " or ".join(
            filter(None, [*limits, "past a tolerance" * any(m in GAPS for m in metrics)])
        )
        is_by_premise = any(row["withheld_by"] in PREMISES for row in warnings)
        if policy.breach == "significant":
            whom = "another group" if is_by_premise else "the reference"
            return f"Look closer: {groups} behind {whom} by more than chance."
        if is_by_premise:
            return (
                f"Look closer: {groups} {past} in a comparison given below, and behind by more "
                "than chance. This is not a pass."
            )
        return (
            f"Look closer: {groups} {past} and behind the reference by more than chance. "
            "No breach is confirmed."
        )
    if review.verdict == "inconclusive":
        unsure = [row for row in rows if row["status"] == "inconclusive" and not row["withheld_by"]]
        if behind := group_keys([row for row in unsure if row["real_gap"]]):
            groups = counted(len(behind), "group is", "groups are")
            return (
                f"A real gap: {groups} behind the reference by more than chance, and not shown to "
                f"be {within}. This is not a pass."
            )
        if all(row["status"] != "inconclusive" and not row["withheld_by"] for row in rows):
            return (
                "Inconclusive: no breach is confirmed, but the audit is incomplete. "
                "This is not a pass."
            )
        return (
            f"Inconclusive: no breach is confirmed, but not every group is shown to be {within}. "
            "This is not a pass."
        )
    if review.verdict == "cleared":
        no_gap = ", with no significant gap" if policy.breach == "significant" else ""
        return f"Cleared under your policy: every group large enough to assess is {within}{no_gap}."
    return "Not assessable: no group could be compared with a reference. This is not a pass."


def _others(lead: Row | None, rows: list[Row], review: Review, context: Context) -> list[str]:
    is_also = lead is not None and lead["open_since"]
    apart = {entry.finding.key for entry, _ in review.problems}
    opened = [row for row in rows if row["open_since"]]
    lists = {
        "Also open" if is_also else "Open": [r for r in opened if FindingName.of(r).key in apart],
        "Open within those groups": [r for r in opened if FindingName.of(r).key not in apart],
        "Warnings": _warned(rows, review),
    }
    return [
        f"{heading}: {listed(names)}."
        for heading, others in lists.items()
        if (names := [whose_ratio(row, context) for row in others if row is not lead])
    ]


def _cautions(rows: list[Row], month: MonthAudit) -> list[str]:
    review, sentences = month.review, unassessed(rows)
    absent = month.findings[
        (month.findings["note"] == NO_ROWS) & (month.findings["open_since"] != "")
    ]
    if gone := list(map(who, absent.to_dict("records"))):
        sentences.append(
            f"The finding for {listed(gone)} cannot close without rows to compare. If a group was "
            "renamed, give its old name under merge, in params."
        )
    if review.lapsed:
        lapsed = counted(len(review.lapsed), "earlier finding was", "earlier findings were")
        sentences.append(f"{lapsed} never cleared, and these params no longer test for that.")
    if review.label_problem:
        waiting = (
            "Error rates and fairer models"
            if review.labelled == "all"
            else "This month's bad rates"
        )
        sentences.append(f"{waiting} await outcomes ({review.label_problem}).")
    return [*sentences, *label_cautions(review)]
