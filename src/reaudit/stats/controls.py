"""The controls of some rows, in the forms that trees and regressions take."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Controls:
    values: np.ndarray
    """[row, control]: numbers, NaN where blank; or categories' codes from 0, a blank among them."""
    is_category: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    @cached_property
    def linear(self) -> tuple[np.ndarray, np.ndarray]:
        """A design with a constant first, and the control behind each column (−1 for that).

        Numbers are standardised. A blank counts as the mean, and has a column of its own.
        """
        columns, owners = [np.ones(len(self.values))], [-1]
        for control, values in enumerate(self.values.T):
            if self.is_category[control]:
                codes, sizes = np.unique(values, return_counts=True)
                own = [values == code for code in np.delete(codes, sizes.argmax())]
            elif (blank := np.isnan(values)).all():
                own = []
            else:
                centred = np.where(blank, 0, values - values[~blank].mean())
                own = [centred / (centred.std() or 1), *([blank] if blank.any() else [])]
            columns, owners = [*columns, *own], [*owners, *[control] * len(own)]
        return np.column_stack(columns).astype(float, copy=False), np.array(owners)

    def outside(self, reference: np.ndarray) -> np.ndarray:
        """[row, control]: whether the value is past, or unlike, that of every reference row."""
        beyond = np.zeros(self.values.shape, bool)
        for control, values in enumerate(self.values.T):
            theirs, blank = values[reference], np.isnan(values)
            if self.is_category[control]:
                beyond[:, control] = ~np.isin(values, np.unique(theirs))
            else:
                is_within = (values >= np.fmin.reduce(theirs)) & (values <= np.fmax.reduce(theirs))
                beyond[:, control] = np.where(blank, not blank[reference].any(), ~is_within)
        return beyond
