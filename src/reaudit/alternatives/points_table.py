"""An adjusted score as a points table."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np
import pandas as pd

from reaudit.base.tables import Row
from reaudit.learning.classifiers.points import ScoreScale, Term, terms_of
from reaudit.learning.dataset import Preparation
from reaudit.learning.encoding import CategoryEncoder, NumberEncoder
from reaudit.learning.fitted import Fitted

POINTS = "points.csv"
COLUMNS = ["feature", "category", "from", "below", "points", "per_unit"]
_OTHER = {"number": "(blank)", "category": "(other or blank)"}


@dataclass(frozen=True)
class Entry:
    """One feature's points, on the side of the user's own score."""

    name: str
    part: NumberEncoder | CategoryEncoder
    term: Term

    @property
    def blank(self) -> float:
        """The points for a blank, which is read as the median if training had none."""
        return round(float(self.term(self.part.raw(pd.Series([np.nan])))[0]), 12)

    def ranges(self) -> Iterator[tuple[float, float | None, float, float]]:
        """Each range's start, end, points and slope, from an open start of −∞ to an open end."""
        term = self.term
        own = list(zip_longest(term.starts, term.starts[1:], term.points, term.slopes))
        if term.slopes[0]:
            own.insert(0, (-np.inf, term.starts[0], term.points[0], 0.0))
        return iter([(-np.inf, *own[0][1:]), *own[1:]])

    def categories(self) -> Iterator[tuple[str, float]]:
        assert isinstance(self.part, CategoryEncoder)
        return zip(
            self.part.categories, self.term(np.arange(len(self.part.categories))), strict=True
        )


@dataclass(frozen=True)
class PointsTable:
    score: str
    """The name of the deployed score's column."""
    scale: ScoreScale
    threshold: float
    """The new cut-off, on the side of the user's own score."""
    entries: list[Entry]

    @classmethod
    def of(cls, fit: Fitted, preparation: Preparation, score: str) -> Self:
        scale, parts = ScoreScale.of(fit.weights), preparation.features.parts
        entries = [
            Entry(preparation.names[at], parts[at], term.scaled(scale.sign))
            for at, term in terms_of(fit.weights).items()
        ]
        return cls(score, scale, scale.sign * fit.threshold, entries)

    def frame(self) -> pd.DataFrame:
        rows: list[Row] = []
        for entry in self.entries:
            own: list[Row]
            if isinstance(entry.part, NumberEncoder):
                own = [dict(zip(COLUMNS[2:], each, strict=True)) for each in entry.ranges()]
                own.append({"category": _OTHER["number"], "points": entry.blank})
            else:
                listed = [*entry.categories(), (_OTHER["category"], entry.blank)]
                own = [{"category": name, "points": points} for name, points in listed]
            rows += [row | {"feature": entry.name} for row in own]
        table = pd.DataFrame(rows, columns=COLUMNS).replace(-np.inf, np.nan)
        return table.fillna({"category": "", "per_unit": 0.0})
