"""What every section of the report knows about the audit."""

import math
from dataclasses import dataclass

from reaudit.base import rows as schema
from reaudit.base.metrics import IMPACT_RATIO
from reaudit.base.outcomes import DECISION, LABEL, Outcome
from reaudit.report.page import is_defined, number
from reaudit.settings.params import Params

_FAVOURED = "given the favourable decision"


@dataclass(frozen=True)
class Context:
    snapshot: str
    params: Params

    @property
    def favoured(self) -> str:
        """Follows "people were": the user's words for a favourable decision."""
        decision = self.params.columns.decision
        return (decision and decision.words) or _FAVOURED

    @property
    def deserving(self) -> str:
        """Follows "people were": the user's words for a favourable label."""
        label = self.params.columns.label
        return (label and label.words) or "labelled favourable"

    @property
    def refused(self) -> str:
        return self.happened(DECISION.opposite)

    @property
    def undeserving(self) -> str:
        return self.happened(LABEL.opposite)

    @property
    def audited(self) -> str:
        """Follows "people were": the favourable outcome that findings are about."""
        return self.favoured if self.params.columns.decision else self.deserving

    def happened(self, outcome: Outcome) -> str:
        """Follows "people were": the user's words for an outcome, whoever is eligible."""
        is_label = outcome.on(self.params.columns.subject).column == schema.LABEL
        words = self.deserving if is_label else self.favoured
        if outcome.favourable:
            return words
        if words == _FAVOURED:
            return "refused"
        return words.removeprefix("not ") if words.startswith("not ") else f"not {words}"

    def ratio_name(self, metric: str) -> str:
        """Plain "ratio", where the policy judges only the usual one."""
        return "ratio" if self.judges_impact_only else metric.replace("_", " ")

    @property
    def judges_impact_only(self) -> bool:
        return self.params.policy.judged == [IMPACT_RATIO]

    def ratio(self, value: float) -> str:
        """Two decimals, or as many as it takes to show on which side of a limit it lies."""
        if not is_defined(value):
            return "infinity" if value == math.inf else number(value)
        policy = self.params.policy
        limits = {policy.floor, *map(policy.limit, policy.judged)}

        def sides(shown: float) -> list[tuple[bool, bool]]:
            return [(shown < limit, shown > limit) for limit in limits]

        return number(
            value, next((d for d in range(2, 6) if sides(round(value, d)) == sides(value)), 6)
        )

    def shows(self, people: float) -> bool:
        """Whether a figure on this many people may stand in the page."""
        return bool(people >= self.params.report.suppress_below)
