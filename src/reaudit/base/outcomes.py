"""What can happen to a person, and who is eligible for it."""

from dataclasses import dataclass, replace

from reaudit.base import rows as schema

AUDITED = "audited"
"""Stands for the column that findings are about: the decision, or the label if there is none."""


@dataclass(frozen=True)
class Outcome:
    """A yes-or-no event. Its rate is the share of eligible people to whom it happened."""

    column: str
    """A column of the row schema, or AUDITED."""
    favourable: bool = True
    """Whether the event is that column's favourable value, or its other one."""
    among: "Outcome | None" = None
    """Only those with this outcome are eligible. Default: everyone."""

    def on(self, subject: str) -> "Outcome":
        """This outcome with AUDITED replaced by the column `subject`."""
        column = subject if self.column == AUDITED else self.column
        return replace(self, column=column, among=self.among and self.among.on(subject))

    @property
    def conditions(self) -> dict[str, bool]:
        """The value that it asks of each column, eligibility included."""
        return {**(self.among.conditions if self.among else {}), self.column: self.favourable}

    @property
    def opposite(self) -> "Outcome":
        return replace(self, favourable=not self.favourable)


LABEL, DECISION = Outcome(schema.LABEL), Outcome(schema.DECISION)

TRUE_POSITIVE = replace(DECISION, among=LABEL)
FALSE_POSITIVE = replace(DECISION, among=LABEL.opposite)
PRECISION = replace(LABEL, among=DECISION)
ERROR_RATES = {
    "true_positive_rate": TRUE_POSITIVE,
    "false_positive_rate": FALSE_POSITIVE,
    "precision": PRECISION,
    "negative_predictive_value": replace(LABEL.opposite, among=DECISION.opposite),
}
"""The error rates, by their names in groups.csv. Positive always means favourable."""
