"""How well one column predicts another that holds classes."""

import numpy as np
import pandas as pd

_MIN_ERRORS, _PURE = 20, 0.99


def errors_removed(values: pd.Series, classes: np.ndarray, bins: int) -> np.ndarray:
    """For each class, the share of a constant guess's errors about it that `values` removes.

    This is Goodman and Kruskal's lambda (1954), except that each row is guessed from the other rows
    of its cell, so that a column of unique values scores 0. Numbers are cut into `bins` quantiles,
    and being blank is a cell of its own. It is 0 for a class that is too rare or common to tell.
    """
    cell, sizes = _cells(values, bins), np.bincount(classes)
    constant_errors, shares = np.minimum(sizes, len(classes) - sizes), np.zeros(len(sizes))
    for code in np.flatnonzero(constant_errors >= _MIN_ERRORS):
        vote = np.where(classes == code, 1, -1)
        others = np.bincount(cell, vote)[cell] - vote
        guess = np.where(others == 0, vote.sum() > 0, others > 0)
        shares[code] = 1 - (guess != (vote > 0)).sum() / constant_errors[code]
    return shares


def share_singled_out(values: pd.Series, is_member: np.ndarray, bins: int) -> float:
    """The share of a class that lies in cells, as for `errors_removed`, with almost nobody else."""
    cell = _cells(values, bins)
    members, rows = np.bincount(cell, is_member), np.bincount(cell)
    is_pure = (members >= _MIN_ERRORS) & (members >= _PURE * rows)
    return float(members[is_pure].sum() / max(is_member.sum(), 1))


def _cells(values: pd.Series, bins: int) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > bins:
        values = np.ceil(values.rank(pct=True) * bins)
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])
