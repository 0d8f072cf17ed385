"""What a stage hands to the report."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Results:
    summary: dict[str, Any] = field(default_factory=dict)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Aggregates only. Each is published as <name>.csv."""
    skipped: str = ""
    """Why the stage could not apply, or empty."""
