"""The role of each column."""

from typing import Self

from pydantic import Field, model_validator

from reaudit.settings.section import Section


class Outcome(Section):
    name: str
    """The column."""
    favourable: list[str] | None = Field(None, min_length=1)
    """The values that are good for the person. Give this, at_least or below."""
    at_least: float | None = None
    """Numbers from this one up are favourable."""
    below: float | None = None
    """Numbers under this one are favourable."""
    unfavourable: list[str] | None = None
    """The other values. Needed only where there is more than one."""
    unknown: list[str] = []
    """Values that mean "not known yet", such as pending. Blank always does."""
    words: str | None = None
    """Your words for the favourable outcome, to follow "people were", such as approved."""

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if sum(rule is not None for rule in (self.favourable, self.at_least, self.below)) != 1:
            raise ValueError("give exactly one of favourable, at_least and below")
        return self

    @property
    def is_score(self) -> bool:
        return self.favourable is None

    @property
    def rule(self) -> str:
        """What counts as favourable, in words."""
        if self.favourable is not None:
            return f"{self.name} is {' or '.join(self.favourable)}"
        if self.at_least is not None:
            return f"{self.name} is at least {self.at_least:.15g}"
        return f"{self.name} is below {self.below:.15g}"


class Protected(Section):
    reference: str | None = None
    """The group others are compared with. Default: the assessable group with the highest rate."""
    bins: list[float] | None = Field(None, min_length=1)
    """Rising edges that cut a number into groups. Each edge starts a group."""
    continuous: bool = False
    """Hide the number itself from representations. The bins then serve the tables only."""


class Columns(Section):
    label: Outcome | None = None
    """The true outcome."""
    decision: Outcome | None = None
    """The deployed decision or score."""
    protected: dict[str, Protected] = Field(min_length=1)
    """The protected columns. All are measured; the first is mitigated."""
    intersections: list[list[str]] = []
    """Protected columns to measure jointly, such as [[race, sex]]."""
    strata: list[str] = []
    """Columns, such as job or product, within whose values ratios are also given."""
    weight: str | None = None
    """A column of sample weights."""
    id: str | None = None
    """A column that identifies the row. Needed to join late labels or decisions."""
    features: list[str] | None = None
    """What models may use. Default: every column with no other role."""
    ignore: list[str] = []
    """Columns to leave unread."""

    @model_validator(mode="after")
    def _has_an_outcome(self) -> Self:
        if self.label is None and self.decision is None:
            raise ValueError("give a label, a decision or both")
        return self
