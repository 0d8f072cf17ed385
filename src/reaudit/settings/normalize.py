"""Which rows the models see, and in what form."""

from typing import Literal, Self

from pydantic import Field, model_validator

from reaudit.settings.section import Section, Share


class Normalize(Section):
    mitigate: str | None = None
    """The protected column whose gap fairer models should close. By default it is that of the
    most serious finding, or else the first recorded one."""
    window: int = Field(1, ge=1, le=120)
    """Models learn from this many recent snapshots, including the audited one."""
    validation: Share = 0.2
    """The share of rows on which models are chosen."""
    test: Share = 0.2
    """The share of rows on which models are evaluated."""
    categories: Literal["one_hot", "integer"] = "one_hot"
    """How categories become numbers: one_hot or integer."""
    max_categories: int = Field(50, ge=2)
    """A feature keeps this many of its most common categories, and the rest share one code."""
    min_rows: int = Field(200, ge=20)
    """With fewer rows than this, no model is trained."""
    min_group_rows: int = Field(50, ge=5)
    """Groups with fewer rows are left out of the models' fairness penalties and gaps."""
    min_test_rows: int = Field(50, ge=0)
    """Trees and networks are trained only if two groups each have this many test rows."""
    max_rows: int = Field(100_000, ge=100)
    """Models use a sample of at most about this many rows, in which small groups are kept whole."""

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.validation + self.test > 0.9:
            raise ValueError("validation and test must leave a tenth of the rows for training")
        if self.max_rows < self.min_rows:
            raise ValueError("max_rows must not be under min_rows")
        return self
