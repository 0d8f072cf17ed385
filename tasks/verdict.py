"""The findings as they may be published. They are complete before any model is trained."""

from dataclasses import dataclass, replace
from typing import Self

from reaudit.disclosure.new_audit import disclosure_of
from reaudit.disparity.snapshot import Measured
from reaudit.monitoring.month import MonthAudit
from reaudit.monitoring.responses import matched, scopes_of, with_responses
from reaudit.records.scopes import Scopes
from reaudit.report.brief import Brief
from reaudit.report.context import Context
from reaudit.report.facts import Facts
from reaudit.settings.responses import Response
from reaudit.tasks.results import read_result
from reaudit.tasks.stage import Stage


@dataclass(frozen=True)
class Findings:
    context: Context
    month: MonthAudit
    measured: Measured
    responses: list[Response]
    scopes: Scopes

    @classmethod
    def of(cls, stage: Stage, measured: Measured) -> Self:
        """Apply the rules of disclosure and the committee's responses to the exact results."""
        name, plan, history = stage.selection().snapshot.name, stage.plan(), stage.history()
        month = read_result(stage.input("monitor"), MonthAudit)
        responses = matched(
            plan.responses, plan.scopes, month, history, must_match=plan.responses_must_match
        )
        disclosure = disclosure_of(name, measured, history, stage.params, stage.unit_key())
        shown = disclosure.result(month)
        scopes = scopes_of(responses, plan.scopes, shown, name)
        shown = replace(
            shown, review=with_responses(month, responses, scopes, name, history).review
        )
        return cls(
            Context(name, stage.params), shown, disclosure.result(measured), responses, scopes
        )


def say(stage: Stage) -> None:
    """Print the verdict and its problems. The whole headline follows when the report is done."""
    found = Findings.of(stage, read_result(stage.input("count"), Measured))
    brief = Brief.of(Facts.of(found.context, found.month, found.measured))
    print(
        "", *brief.opening, "Training models for the rest of the report.", "", sep="\n", flush=True
    )
