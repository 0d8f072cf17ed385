"""What an audit knows of earlier months: their published aggregates, never their rows."""

from pydantic import BaseModel

EVERY_MONTH_FILES = ("counts.csv", "memory.json")
COMPARED_MONTH_FILES = ("features.csv", "profile.json")
"""Kept only for the latest earlier month and for `monitor.baseline` (default: the first)."""


class Month(BaseModel):
    snapshot: str
    sha256: str
    """Of the snapshot's own file."""
    files: dict[str, str]
    """The text of its published files, by name."""


class History(BaseModel):
    months: list[Month] = []
    """Oldest first."""
