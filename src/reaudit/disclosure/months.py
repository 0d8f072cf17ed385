"""Guards against subtraction across months, which could reveal a new hire's pay."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from reaudit.base.published import TABLES
from reaudit.disparity.people import People, overlapping
from reaudit.monitoring.memory import Memory

Files = Mapping[str, str]
"""The text of a month's published files, by name."""
_KEY = ["subject", "attribute", "stratum", "group"]


def stored_table(files: Files, name: str) -> pd.DataFrame:
    text = files.get(f"{name}.csv")
    return TABLES[name].read(text) if text else TABLES[name].of()


def of_the_same_people(
    sums: pd.DataFrame, people: People | None, earlier: Sequence[Files]
) -> Iterator[str]:
    """Yield the amounts that cover much the same people as in an earlier month."""
    for files in earlier if len(sums) else ():
        if overlapping([Memory.model_validate_json(files["memory.json"]).people, people]):
            yield from sums["subject"].unique()
            return
        yield from _nearly_unchanged(sums.merge(stored_table(files, "amount_sums"), on=_KEY))


def _nearly_unchanged(both: pd.DataFrame) -> pd.Series:
    """The amounts with a cell that is unchanged, or differs by one person, judging by its sums."""
    both = both[(both["n_x"] > 1) & (both["total_x"] != 0)]
    rows, total, squares = (
        (both[f"{name}_x"] - both[f"{name}_y"]).abs()
        for name in ("n", "total", "squares_by_weight")
    )
    stored_precision = 1e-10 * both["total_x"] ** 2 / both["n_x"]
    has_same_rest = np.isclose(total**2, squares, rtol=1e-6, atol=np.nan_to_num(stored_precision))
    return both.loc[(rows <= 1) & has_same_rest, "subject"]
