"""Each audited outcome row by row: its value, and whether the person is eligible for it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.disparity.stages import stage_outcomes
from reaudit.reading.funnel import end_to_end
from reaudit.settings.columns import Amount, Columns
from reaudit.settings.ingest import Ingest

_NEARLY_ALL, _TIMES = 0.9, 5
"""Thresholds for detecting an amount that only favoured people have, such as a loan's price.

At least the first share of other people must lack it, and favoured people must have it the second
number of times as often.
"""


@dataclass(frozen=True)
class OutcomeRows:
    subject: str
    column: str
    amount: Amount | None
    """The amount's settings, or None for a binary outcome, whose `column` is empty."""
    values: np.ndarray
    """1 or 0, or the amount. NaN where there is none."""
    is_eligible: np.ndarray
    """False for people who did not reach a stage, or have no amount because they were refused."""

    @property
    def is_blank(self) -> np.ndarray:
        return np.asarray(self.is_eligible & np.isnan(self.values))


def rate_rows(rows: pd.DataFrame, columns: Columns) -> Iterator[OutcomeRows]:
    if columns.outcomes:
        values = rows[columns.subject].to_numpy(float, na_value=np.nan)
        yield OutcomeRows(columns.subject, "", None, values, np.ones(len(rows), bool))
    for subject, (reached, result) in stage_outcomes(_results(rows, columns), columns).items():
        yield OutcomeRows(
            subject, "", None, np.where(reached & (result >= 0), result, np.nan), reached
        )


def amount_rows(rows: pd.DataFrame, columns: Columns, ingest: Ingest) -> Iterator[OutcomeRows]:
    """Yield each amount's rows, ignoring the blank or zero that exports give refused people."""
    gates = [rows[columns.subject].eq(1).fillna(False).to_numpy(bool)] if columns.outcomes else []
    gates += [end_to_end(_results(rows, columns)) == 1] if columns.stages else []
    for name, amount in columns.amounts.items():
        values = rows[schema.AMOUNT + name].to_numpy(float, copy=True)
        is_zero, is_eligible = values == 0, np.ones(len(rows), bool)
        may_be_placeholder = amount.scale == "log" or not ingest.is_genuine(name, 0)
        for is_favoured in (gate for gate in gates if gate.any() and not gate.all()):
            lacks = np.isnan(values) | (is_zero & may_be_placeholder)
            if _is_of_favoured(lacks[is_favoured].mean(), lacks[~is_favoured].mean()):
                is_eligible &= is_favoured | ~lacks
            elif may_be_placeholder and amount.better == "lower" and not is_zero[is_favoured].any():
                values[is_zero] = np.nan
        values[~is_eligible] = np.nan
        if amount.scale == "log":
            values[is_zero] = np.nan
        yield OutcomeRows(columns.subject_of(name), name, amount, values, is_eligible)


def _is_of_favoured(favoured_without: float, refused_without: float) -> bool:
    return refused_without >= _NEARLY_ALL and 1 - favoured_without > _TIMES * (1 - refused_without)


def strata_of(rows: pd.DataFrame, column: str) -> dict[str, np.ndarray]:
    """The row positions of each stratum. Rows with a missing value form a stratum too."""
    codes, names = pd.factorize(rows[schema.STRATUM + column], use_na_sentinel=False)
    found = pd.Series(codes).groupby(codes).indices
    named = {f"{column}={'' if pd.isna(names[c]) else names[c]}": at for c, at in found.items()}
    return dict(sorted(named.items()))


def _results(rows: pd.DataFrame, columns: Columns) -> list[np.ndarray]:
    return [rows[schema.STAGE + stage.name].fillna(-1).to_numpy(int) for stage in columns.stages]
