"""All that the report is made from."""

import json
from dataclasses import dataclass
from typing import Any

from reaudit.alternatives.comparison import Alternatives
from reaudit.disparity.snapshot import Measured
from reaudit.learning.summary import Normalized
from reaudit.monitoring.month import MonthAudit
from reaudit.papers.experiments import Experiments
from reaudit.proxies.dropping import Probed
from reaudit.validation.summary import Validated


@dataclass(frozen=True)
class Skipped:
    """Stands for the result of a stage that could not apply."""

    reason: str


@dataclass(frozen=True)
class AuditResults:
    validated: Validated
    measured: Measured
    month: MonthAudit
    normalized: Normalized | Skipped
    probed: Probed | Skipped
    experiments: Experiments | Skipped
    alternatives: Alternatives

    @property
    def champion(self) -> dict[str, Any] | None:
        """As memory.json and summary.json hold it: an undefined figure is None."""
        champion = self.alternatives.champion
        return json.loads(champion.model_dump_json()) if champion else None

    @property
    def challengers(self) -> list[dict[str, Any]]:
        """The rows of challengers.csv, likewise."""
        return list(json.loads(self.alternatives.challengers.to_json(orient="records")))
