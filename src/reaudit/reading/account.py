"""What became of every row of a file."""

from pydantic import BaseModel, Field

from reaudit.reading.origin import Origin


class Account(BaseModel):
    """A record of how a file was read, and of the rows that were excluded.

    Notes and warnings are published, so they hold counts and row numbers. They quote a cell only if
    many rows hold it, or it cannot be a person's own.
    """

    rows_read: int = 0
    rows_audited: int = 0
    excluded: dict[str, int] = {}
    """Excluded rows by reason. With the audited rows, they add up to the rows read."""
    notes: list[str] = []
    """How the file was read, where that was not obvious."""
    warnings: list[str] = []
    """What the user should look at."""
    origins: dict[str, Origin] = {}
    """Where each pulled file came from, by role: rows or labels."""

    match_rates: dict[str, dict[str, float]] = {}
    """For each inferred attribute, the share of rows whose surname, and so on, was looked up."""
    asides: list[str] = Field([], exclude=True)
    """Messages shown only in the terminal, which may therefore quote cells."""

    def aside(self, sentence: str) -> None:
        if sentence and sentence not in self.asides:
            self.asides.append(sentence)

    def exclude(self, reason: str, rows: int) -> None:
        if rows:
            self.excluded[reason] = self.excluded.get(reason, 0) + rows

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def warn(self, sentence: str) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)


class Ingested(BaseModel):
    """What the ingest stage learnt about a snapshot, beside its rows."""

    account: Account
    file_columns: list[str]
    feature_types: dict[str, str]
    unfavourable: dict[str, tuple[str, int]]
    """By role, the value that was taken as unfavourable without being listed, and its rows."""
