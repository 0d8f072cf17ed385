"""report.html: the first screen, then the sections in the order a committee reads them."""

from reaudit.records.history import History
from reaudit.records.record import Record
from reaudit.report import alternatives, data_quality, findings, history, outcomes, representations
from reaudit.report.context import Context
from reaudit.report.inputs import AuditResults
from reaudit.report.page import document, render


def render_audit(results: AuditResults, record: Record, earlier: History, context: Context) -> str:
    sections = {
        "Findings": findings.section(results, context) + outcomes.section(results, context),
        "History": history.section(results, earlier, context),
        "Alternatives": alternatives.section(results.measure, context),
        "Proxies and representations": representations.section(
            results.probe, results.study, context
        ),
        "Data quality": data_quality.section(results.validate, results.normalize, context),
        "Method": render("method", params=context.params, context=context)
        + outcomes.local_law_section(results, context),
        "Record": render("record", record=record),
    }
    body = render(
        "audit",
        context=context,
        verdict=results.review.verdict,
        headline=results.headline(context),
        people=results.validate.summary["rows_audited"],
        sections=sections,
    )
    return document(f"{context.params.report.title}: {context.snapshot}", body)
