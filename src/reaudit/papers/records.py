"""Rows of results, and the tables they make."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

Record = dict[str, Any]


def table(records: Iterable[Record], columns: dict[str, str]) -> pd.DataFrame:
    """Just these columns with these types, also when there are no records."""
    return pd.DataFrame(list(records), columns=list(columns)).astype(columns)
