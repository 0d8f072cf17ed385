"""All that the report is made from."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

from reaudit.monitoring.review import Review
from reaudit.report.context import Context
from reaudit.report.headline import CAUTIONS, Headline, headline
from reaudit.results import Results


@dataclass(frozen=True)
class AuditResults:
    """One field for each stage that has something to report."""

    validate: Results
    count: Results
    monitor: Results
    normalize: Results
    probe: Results
    study: Results
    measure: Results

    @classmethod
    def stages(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    @cached_property
    def review(self) -> Review:
        return Review.model_validate(self.monitor.summary)

    @property
    def champion(self) -> dict[str, Any] | None:
        return self.measure.summary.get("champion")

    def headline(self, context: Context) -> Headline:
        found = headline(self.review, self.monitor.tables, context)
        answers = dict(found.answers)
        cautions = answers.pop(CAUTIONS, "")
        answers["A fairer model"] = self.measure.summary["headline"]
        answers["Dropping the column"] = self.probe.summary.get("headline") or (
            f"The effect of dropping a protected column was not examined: {self.probe.skipped}."
        )
        if warnings := len(self.validate.summary["warnings"]):
            cautions += f" The data checks raised {warnings} warning{'s' * (warnings > 1)}."
        if cautions:
            answers[CAUTIONS] = cautions.strip()
        return Headline(found.verdict, answers)
