"""The rules for the audit that is about to be published."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reaudit.disclosure.cells import Cells, key_of
from reaudit.disclosure.rules import Disclosure
from reaudit.disclosure.stored import named_strata, stored_table, tolerance_by_default
from reaudit.disclosure.strata import unnamed_strata
from reaudit.disparity.snapshot import Measured
from reaudit.monitoring.month import MonthAudit
from reaudit.records.history import History
from reaudit.settings.params import Params

_KEY = ["subject", "attribute", "stratum", "group"]


def disclosure_of(
    snapshot: str, measured: Measured, month: MonthAudit, history: History, params: Params
) -> Disclosure:
    scales, least = month.review.memory.definitions.amounts, params.report.suppress_below
    is_median = measured.exposure["metric"] == "median"
    cells = (
        Cells.of(measured.amount_sums, measured.like_for_like, scales, least)
        .with_figures(measured.groups, params.policy.level)
        .with_exposure(measured.exposure[~is_median])
    )
    # Where the same people come again, last month's total can be subtracted from this month's.
    left_out = month.review.left_out
    cells = cells.rounding(
        scales
        if left_out.recurring or left_out.replaced
        else _nearly_unchanged(measured.amount_sums, history)
    )
    known = named_strata(history.months) if params.columns.strata else ()
    return Disclosure(
        snapshot,
        cells,
        unnamed_strata(measured.counts, snapshot, known, least),
        tolerance_by_default(params),
        {key_of(row): row for row in measured.exposure[is_median].to_dict("records")},
    )


def _nearly_unchanged(sums: pd.DataFrame, history: History) -> Iterator[str]:
    """The amounts with a cell that is an earlier month's, or that with one person more or fewer."""
    for month in history.months if len(sums) else ():
        both = sums.merge(stored_table(month.files, "amount_sums"), on=_KEY).query("n_x > 1")
        rows, total, squares = (
            (both[f"{name}_x"] - both[f"{name}_y"]).abs()
            for name in ("n", "total", "squares_by_weight")
        )
        has_same_rest = np.isclose(
            total**2, squares, rtol=1e-6, atol=1e-10 * both["total_x"] ** 2 / both["n_x"]
        )
        yield from both.loc[(rows <= 1) & has_same_rest & (both["total_x"] != 0), "subject"]
