"""report.html: the first screen, then the sections in the order a committee reads them."""

from reaudit.records.history import History
from reaudit.records.record import Record
from reaudit.report import (
    alternatives,
    data_quality,
    examination,
    findings,
    history,
    local_law_144,
    outcomes,
    representations,
)
from reaudit.report.context import Context
from reaudit.report.first_screen import first_screen
from reaudit.report.inputs import AuditResults
from reaudit.report.page import document, render
from reaudit.report.premise_words import premise_results
from reaudit.report.words import limits_on


def render_audit(results: AuditResults, record: Record, earlier: History, context: Context) -> str:
    verdict = results.month.review.verdict
    sections = {
        "Findings": findings.section(results, context)
        + examination.section(results, context)
        + outcomes.section(results, context),
        "History": history.section(results, earlier, context),
        "Alternatives": alternatives.section(
            results.alternatives, context, is_cleared=verdict == "cleared"
        ),
        "Proxies and representations": representations.section(
            results.probed, results.experiments, context
        ),
        "Data quality": data_quality.section(results.validated, results.normalized, context),
        "Method": render(
            "method",
            context=context,
            limits_on=limits_on,
            premises=premise_results(results.month, context),
        )
        + local_law_144.section(results.measured.local_law_144, context),
        "Record": render("record", record=record),
    }
    body = render(
        "audit",
        context=context,
        verdict=verdict,
        headline=first_screen(results, context),
        people=results.validated.summary.rows_audited,
        sections=sections,
    )
    return document(f"{context.params.report.title}: {context.snapshot}", body)
