"""Holm's (1979) correction for many tests."""

from typing import Any

import numpy as np


def holm(p: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Which hypotheses are rejected, along the last axis, and their adjusted significance levels.

    That level is the one at which it was rejected or, if it was not, at which testing stopped.
    """
    count = p.shape[-1]
    order = np.argsort(p, axis=-1, kind="stable")
    passed = np.take_along_axis(p, order, -1) < alpha / (count - np.arange(count))
    rejected: Any = np.logical_and.accumulate(passed, axis=-1).sum(-1, keepdims=True)
    rank = np.argsort(order, axis=-1)
    return rank < rejected, alpha / (count - np.minimum(rank, rejected))
