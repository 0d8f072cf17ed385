"""What the report says about the rows that models saw."""

from dataclasses import field

from pydantic.dataclasses import dataclass

from reaudit.disparity.counts import Labelled


@dataclass(frozen=True)
class Normalized:
    rows: int
    sampled_from: int | None
    """How many rows these stand for, where they are a sample."""
    split: dict[str, int]
    has_labels: bool
    unlabelled_left_out: int
    attribute: str
    groups: list[str]
    groups_left_out: dict[str, int]
    """Rows by group, for those too small for the models' fairness terms."""
    snapshots: list[str]
    """Oldest first. Empty where models see the audited snapshot alone."""
    features: list[str]
    encoded_columns: int
    labelled: Labelled
    is_estimated: bool = False
    """Whether `attribute` is known only as probabilities."""
    copies: dict[str, str | None] = field(default_factory=dict)
    """The columns that are not features because they repeat another, as in `copies_in`."""
