"""The first screen: the month's findings, and then the other stages' answers."""

from reaudit.base.matching import counted
from reaudit.report.context import Context
from reaudit.report.headline import CAUTIONS, Headline, headline
from reaudit.report.inputs import AuditResults, Skipped
from reaudit.report.representations import dropping_sentence
from reaudit.report.search_words import search_sentence


def first_screen(results: AuditResults, context: Context) -> Headline:
    found, probed = headline(results.month, context), results.probed
    answers = dict(found.answers)
    cautions = answers.pop(CAUTIONS, "")
    answers["A fairer model"] = search_sentence(results.alternatives, context.params.policy)
    answers["Dropping the column"] = (
        f"The effect of dropping a protected column was not examined: {probed.reason}."
        if isinstance(probed, Skipped)
        else dropping_sentence(probed.dropping, probed.proxies)
    )
    if warnings := len(results.validated.summary.warnings):
        cautions += f" The data checks raised {counted(warnings, 'warning')}."
    if cautions:
        answers[CAUTIONS] = cautions.strip()
    return Headline(found.verdict, answers)
