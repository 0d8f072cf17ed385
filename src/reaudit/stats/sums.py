"""The sums that every rate and its interval are made from: rows, Σw and Σw²."""

import numpy as np


def sums_by_index(index: np.ndarray, weight: np.ndarray | None, size: int) -> np.ndarray:
    """The (rows, Σw, Σw²) of each index below `size`, as [index, sum]."""
    rows = np.bincount(index, minlength=size)
    sums = [rows if weight is None else np.bincount(index, weight**p, size) for p in (1, 2)]
    return np.column_stack([rows, *sums])


def cell_sums(
    keys: tuple[np.ndarray, ...], shape: tuple[int, ...], weight: np.ndarray
) -> np.ndarray:
    """The (rows, Σw, Σw²) of each combination of keys. A key of −1 is the last on its axis."""
    cell = np.ravel_multi_index([key.astype(int) for key in keys], shape, mode="wrap")
    return sums_by_index(cell, weight, int(np.prod(shape))).reshape(*shape, 3)
