"""Segmented regression on one number, by optimal partitioning (Jackson et al., 2005)."""

import numpy as np

_CELLS = 400


def best_segments(
    x: np.ndarray, y: np.ndarray, weight: np.ndarray, *, penalty: float, min_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cut x into ranges in which y is flat or a straight line, with jumps allowed between them.

    It minimises the weighted squared error plus `penalty` for each cut, level and slope. It returns
    the lowest x of each range, and whether the range has a slope.
    """
    firsts = np.unique(x)
    if len(firsts) > _CELLS:
        firsts = np.unique(np.quantile(x, np.arange(_CELLS) / _CELLS, method="lower"))
    cell, count = np.searchsorted(firsts, x, "right") - 1, len(firsts)
    u = (x - np.median(x)) / (x.std() or 1.0)
    terms = np.ones(len(x)), weight, weight * u, weight * u**2, weight * y, weight * u * y
    totals = np.array([np.append(0, np.bincount(cell, term).cumsum()) for term in terms])
    # [end, start]. The sum of y² is the same for every partition, and so is left out.
    rows, w, wu, wuu, wy, wuy = totals[:, :, None] - totals[:, None, :]
    w = np.maximum(w, 1e-12)
    spread = wuu - wu**2 / w
    by_slope = (wuy - wu * wy / w) ** 2 / np.where(spread > 1e-10 * w, spread, np.inf)
    cost = 2 * penalty - wy**2 / w - np.maximum(by_slope - penalty, 0)
    cost[rows < min(min_rows, len(x))] = np.inf
    best, start = np.zeros(count + 1), np.zeros(count + 1, int)
    for end in range(1, count + 1):
        start[end] = np.argmin(options := best[:end] + cost[end, :end])
        best[end] = options[start[end]]
    ends = [count]
    while start[ends[0]]:
        ends.insert(0, start[ends[0]])
    return firsts[start[ends]], by_slope[ends, start[ends]] > penalty
