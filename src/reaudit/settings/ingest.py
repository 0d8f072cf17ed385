"""How files are read and checked."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from reaudit.base.matching import name_key
from reaudit.settings.section import Section
from reaudit.settings.values import Name, Names, Numbers, Values

ColumnType = Literal["number", "category", "date"]
Action = Literal["stop", "warn"]


class Condition(Section):
    one_of: Values | None = None
    """Keep only these values."""
    none_of: Values = []
    """Leave these values out."""
    at_least: float | None = None
    """Keep numbers from this one up."""
    at_most: float | None = None
    """Keep numbers up to and including this one."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.none_of and (self.one_of, self.at_least, self.at_most) == (None, None, None):
            raise ValueError("give one_of, none_of, at_least or at_most")
        return self


class Ingest(Section):
    missing: Values = []
    """Texts that mean "no value", such as "?". Blank always does; a group NA only if listed."""
    missing_in: dict[Name, Values] = {}
    """The same for single columns, such as {days_since_call: [999]}."""
    genuine: dict[Name, Numbers] = {}
    """Numbers that look like codes for "no value" and are not, such as {score: [999]}.

    Also a cut that seems to be on another scale than its column, and is not.
    """
    types: dict[Name, ColumnType] = {}
    """Features and controls to read as number, category or date, such as {postcode: category}."""
    keep: dict[Name, Condition] = {}
    """A row filter, such as {age: {at_least: 18}}. Also at_most, one_of and none_of."""
    names: Names | None = None
    """Column names, in order, for a file with no header."""
    separator: str | None = Field(None, min_length=1, max_length=1)
    """The character between fields. Default: the one that gives the columns you named."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, "." or ",". Needed only where numbers could mean both, as 1,234 could."""
    date_format: str | None = None
    """How dates are written, such as "%d/%m/%Y". Year-first dates need none."""
    encoding: str = "utf-8"
    """The encoding of text files, such as cp1252 or utf-16."""
    skip_lines: int = Field(0, ge=0, le=10_000)
    """Lines to pass over at the top. A title above a header needs none."""
    sheet: str | None = None
    """A workbook's sheet. Default: the one that holds the columns you named."""

    def is_genuine(self, column: str, number: float) -> bool:
        return any(name_key(c) == name_key(column) and number in n for c, n in self.genuine.items())

    @property
    def for_joined_file(self) -> Self:
        """Late labels and decisions share the snapshot's notation, but not its layout."""
        layout = {"names": None, "skip_lines": 0, "sheet": None, "separator": None}
        return self.model_copy(update=layout)

    @field_validator("encoding")
    @classmethod
    def _is_a_text_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is no encoding; try utf-8, cp1252 or utf-16") from None
        return encoding

    @field_validator("separator", mode="before")
    @classmethod
    def _is_a_usable_separator(cls, separator: object) -> object:
        if isinstance(separator, str) and (separator in '"\r\n' or not separator.isascii()):
            raise ValueError("give one ASCII character other than a quote or a line end")
        return "\t" if separator in ("\\t", "tab") else separator


class Check(Section):
    expectation: str
    """A Great Expectations name, such as expect_column_values_to_be_between."""
    arguments: dict[str, Any] = {}
    """Its arguments, such as {column: age, min_value: 18}."""
    action: Action = "stop"
    """What a failure does: stop or warn."""


class Validation(Section):
    min_rows: int = Field(1, ge=1)
    """A snapshot with fewer audited rows stops the run."""
    blank_column: Action = "warn"
    """A feature or stratum has no values at all: stop or warn."""
    repeated_id: Action = "warn"
    """An id occurs on several rows: stop or warn."""
    label_leak: Action = "warn"
    """One feature alone gives the label away: stop or warn."""
    column_gone: Action = "warn"
    """A column of the last snapshot is absent: stop or warn."""
    gone_blank: Action = "warn"
    """A column that had values last time has none: stop or warn."""
    type_changed: Action = "warn"
    """A column of numbers now holds categories, or the reverse: stop or warn."""
    new_category: Action = "warn"
    """A group or category appears that earlier snapshots lacked: stop or warn."""
    row_count_jump: Action = "warn"
    """The row count changed by more than row_count_factor: stop or warn."""
    row_count_factor: float = Field(2.0, gt=1)
    """How many times more, or fewer, rows than last time make a jump."""
    repeated_file: Action = "stop"
    """The same file came before under another name, and would count twice: stop or warn."""
    checks: list[Check] = []
    """Your own Great Expectations checks, each {expectation: ..., arguments: {...}}."""
