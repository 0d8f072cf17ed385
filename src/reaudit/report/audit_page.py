"""report.html: the summary, then the evidence, then a closed annex of research."""

from markupsafe import Markup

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
    proxies,
    representations,
    summary,
)
from reaudit.report.context import Context
from reaudit.report.first_screen import first_screen
from reaudit.report.inputs import AuditResults
from reaudit.report.page import document, render
from reaudit.report.premise_words import premise_results
from reaudit.report.words import limits_on


def render_audit(results: AuditResults, record: Record, earlier: History, context: Context) -> str:
    """A section that does not apply is empty, and is left out."""
    context = context.counting(results.month.premises["premise"])
    headline, found = first_screen(results, context), results.alternatives
    is_cleared = results.month.review.verdict == "cleared"
    sections = {
        "In detail": render("answers", context=context, answers=headline.answers),
        "Findings": findings.section(results, context)
        + examination.section(results, context)
        + outcomes.section(results, context)
        + local_law_144.section(results.measured.local_law_144, context),
        "History": history.section(results, earlier, context),
        "Alternatives": alternatives.section(found, context, is_cleared=is_cleared),
        "Proxies": proxies.section(results.probed, context),
        "Data quality": data_quality.section(results.validated, results.normalized, context),
        "Method": render(
            "method",
            context=context,
            limits_on=limits_on,
            premises=premise_results(results.month, context),
        ),
        "Record": render("record", record=record),
    }
    annex = [
        alternatives.annex(found, context),
        representations.section(results.probed, results.experiments, context),
    ]
    body = render(
        "audit",
        summary=summary.section(results, headline.verdict, context),
        sections={name: body for name, body in sections.items() if body.strip()},
        annex=Markup().join(annex).strip(),
    )
    title = f"{context.params.report.title}: {context.snapshot}"
    return document(title, body, footer=context.footer)
