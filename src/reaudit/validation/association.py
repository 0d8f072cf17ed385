"""How well one column predicts another that holds classes."""

import numpy as np
import pandas as pd

_MIN_ERRORS = 20


def errors_removed(values: pd.Series, classes: np.ndarray, bins: int) -> np.ndarray:
    """For each class, the share of a constant guess's errors about it that `values` removes.

    This is Goodman and Kruskal's lambda (1954), except that each row is guessed from the other rows
    of its cell, so that a column of unique values scores 0. Numbers are cut into `bins` quantiles,
    and being blank is a cell of its own. It is 0 for a class that is too rare or common to tell.
    """
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > bins:
        values = np.ceil(values.rank(pct=True) * bins)
    cell = pd.factorize(values, use_na_sentinel=False)[0]
    sizes = np.bincount(classes)
    constant_errors, shares = np.minimum(sizes, len(classes) - sizes), np.zeros(len(sizes))
    for code in np.flatnonzero(constant_errors >= _MIN_ERRORS):
        vote = np.where(classes == code, 1, -1)
        others = np.bincount(cell, vote)[cell] - vote
        guess = np.where(others == 0, vote.sum() > 0, others > 0)
        shares[code] = 1 - (guess != (vote > 0)).sum() / constant_errors[code]
    return shares
