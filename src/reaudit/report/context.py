"""What every section of the report knows about the audit."""

from dataclasses import dataclass

from reaudit.report.page import is_defined, number
from reaudit.settings.params import Params


@dataclass(frozen=True)
class Context:
    snapshot: str
    params: Params

    @property
    def favoured(self) -> str:
        """Follows "people were": the user's words for a favourable decision."""
        decision = self.params.columns.decision
        return (decision and decision.words) or "given the favourable decision"

    @property
    def deserving(self) -> str:
        """Follows "people were": the user's words for a favourable label."""
        label = self.params.columns.label
        return (label and label.words) or "labelled favourable"

    @property
    def audited(self) -> str:
        """Follows "people were": the favourable outcome that findings are about."""
        return self.favoured if self.params.columns.decision else self.deserving

    def ratio(self, value: float) -> str:
        """Two decimals, or as many as it takes to show on which side of the floor it lies."""
        floor = self.params.policy.floor
        for digits in range(2, 7):
            if not is_defined(value) or round(value, digits) != floor or value == floor:
                break
        return number(value, digits)

    def shows(self, people: float) -> bool:
        """Whether a figure on this many people may stand in the page."""
        return bool(people >= self.params.report.suppress_below)
