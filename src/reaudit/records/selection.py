"""Which files an audit is of."""

from pydantic import BaseModel


class SourceFile(BaseModel):
    path: str
    """Relative to the project, with forward slashes. A folder of parts counts as one file."""
    sha256: str


class Delivery(BaseModel):
    """A snapshot, with any files that are joined to it."""

    name: str
    rows: SourceFile
    labels: SourceFile | None = None
    decisions: SourceFile | None = None


class Selection(BaseModel):
    snapshot: Delivery
    earlier: list[Delivery] = []
    """The other snapshots in the training window, oldest first."""
    champion: SourceFile | None = None
