"""The first screen: the month's findings, and then the other stages' answers."""

from reaudit.base.matching import counted
from reaudit.disparity.premises.left_out import NOTABLE
from reaudit.report.challenger_words import challenger_sentences
from reaudit.report.context import Context
from reaudit.report.group_words import ESTIMATED, match_rates
from reaudit.report.headline import CAUTIONS, Headline, headline
from reaudit.report.inputs import AuditResults, Skipped
from reaudit.report.proxies import dropping_sentence
from reaudit.report.search_words import search_sentence


def first_screen(results: AuditResults, context: Context) -> Headline:
    found, probed, data = (
        headline(results.month, results.measured, context),
        results.probed,
        results.validated.summary,
    )
    answers, is_cleared = dict(found.answers), results.month.review.verdict == "cleared"
    cautions = answers.pop(CAUTIONS, "")
    if ESTIMATED in answers:
        answers[ESTIMATED] += match_rates(data.match_rates)
    if context.params.columns.label:
        answers["A fairer model"] = search_sentence(
            results.alternatives, context.params.policy, is_cleared=is_cleared
        )
    if sentences := challenger_sentences(results.alternatives, context):
        answers["Your challengers"] = sentences
    if not isinstance(probed, Skipped):
        answers["Dropping the column"] = dropping_sentence(probed.dropping, probed.proxies)
    elif context.params.columns.label:
        answers["Dropping the column"] = (
            f"The effect of dropping a protected column was not examined: {probed.reason}."
        )
    if (dropped := data.rows_read - data.rows_audited) > NOTABLE * data.rows_read:
        cautions += (
            f" {dropped:,} of the file's {data.rows_read:,} rows were not audited, "
            "and nothing here speaks for them."
        )
    if data.warnings:
        cautions += f" The data checks raised {counted(len(data.warnings), 'warning')}."
    if cautions:
        answers[CAUTIONS] = cautions.strip()
    return Headline(found.verdict, answers)
