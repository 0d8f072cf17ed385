"""What every section of the report knows about the audit."""

from dataclasses import dataclass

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

    def shows(self, people: float) -> bool:
        """Whether a figure on this many people may stand in the page."""
        return bool(people >= self.params.report.suppress_below)
