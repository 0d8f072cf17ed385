"""Where a pulled file came from. It is kept inside the Parquet file, so its hash covers it."""

from typing import Literal

from pydantic import BaseModel

ORIGIN_KEY = b"reaudit.origin"


class Origin(BaseModel):
    format: Literal[1] = 1
    source: str
    """The database's URL, which holds no password, or the files' pattern for this period."""
    query: str | None = None
    start: str
    end: str
    """The first day after the period."""
    notes: list[str] = []
    """How text files were read."""
    doubts_points: bool = False
    """See `Conventions`."""
