"""Which rows the models see, and in what form."""

from typing import Literal, Self

from pydantic import Field, model_validator

from reaudit.settings.section import Section, Share


class Normalize(Section):
    mitigate: str | None = None
    """The protected column that fairer models treat. Default: the first."""
    window: int = Field(1, ge=1, le=120)
    """Models learn from this many trailing snapshots, the audited one included."""
    validation: Share = 0.2
    """The share of rows on which models are chosen."""
    test: Share = 0.2
    """The share of rows on which models are reported."""
    categories: Literal["one_hot", "integer"] = "one_hot"
    """How categories become numbers: one_hot or integer."""
    max_categories: int = Field(50, ge=2)
    """A feature keeps this many of its commonest categories; the rest share one."""
    min_rows: int = Field(200, ge=20)
    """With fewer rows than this, no model is trained."""
    min_group_rows: int = Field(50, ge=5)
    """Smaller groups stay out of the models' fairness terms and gaps."""
    min_test_rows: int = Field(50, ge=0)
    """Trees and networks are trained only if two groups have this many test rows to judge them."""
    max_rows: int = Field(100_000, ge=100)
    """Models see a seeded sample of about this size, which keeps small groups."""

    @model_validator(mode="after")
    def _leaves_training_rows(self) -> Self:
        if self.validation + self.test > 0.9:
            raise ValueError("validation and test must leave a tenth of the rows for training")
        if self.max_rows < self.min_rows:
            raise ValueError("max_rows must not be under min_rows")
        return self
