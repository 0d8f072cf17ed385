"""Encodes features as numbers, fitted on training rows only."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.base.matching import match_key
from reaudit.settings.normalize import Normalize

_FURTHEST = 1e6
"""Values are clipped at this many standard deviations, so that an outlier cannot overflow."""


def positions_among(names: list[str], values: pd.Series) -> np.ndarray:
    """Each value's position in `names`, however a later file spells it, or -1."""
    known = {match_key(name): position for position, name in enumerate(names)}
    codes, distinct = pd.factorize(values)
    return np.array([*(known.get(match_key(str(value)), -1) for value in distinct), -1])[codes]


@dataclass(frozen=True)
class Rarity:
    """Tells which values too few people hold for an exported model to name them."""

    min_people: int = 1
    persons: pd.Series | None = None
    """A code for each row's person. Without it, each row is a person."""

    def common(self, values: pd.Series) -> pd.Series:
        """The number of rows with each value that enough people hold, in the values' order."""
        rows = values.value_counts().sort_index()
        people = rows if self.persons is None else self.persons.groupby(values).nunique()
        return rows[people.reindex(rows.index) >= self.min_people]

    def people(self, values: pd.Series) -> int:
        return len(values) if self.persons is None else self.persons[values.index].nunique()


def _between_values(value: float, among: pd.Series) -> float:
    """Halfway to the nearest other value."""
    gaps = (among - value)[among != value].to_numpy(float)
    return value + gaps[np.abs(gaps).argmin()] / 2 if len(gaps) else value


class NumberEncoder(BaseModel):
    """Imputes the median and standardises. Adds an indicator if training had missing values."""

    kind: Literal["number"] = "number"
    column: str
    median: float
    mean: float
    spread: float
    flags_missing: bool

    @classmethod
    def fit(cls, values: pd.Series, rarity: Rarity) -> Self:
        """Fit a median, mean and standard deviation that reveal no small set of people's value."""
        known, common = values.dropna(), rarity.common(values)
        median = float(known.median()) if len(known) else 0.0
        if (known == median).any() and median not in common.index:
            median = _between_values(median, known)
        filled = values.fillna(median)
        mean, spread = float(filled.mean()), float(filled.std(ddof=0))
        usual = float(common.idxmax()) if len(common) else 0.0
        if 0 < rarity.people(known[known != usual]) < rarity.min_people:
            median, mean = usual, usual
            spread = 10.0 ** np.ceil(np.log10(np.abs(known - usual).max()))
        return cls(
            column=str(values.name),
            median=median,
            mean=mean,
            spread=spread if values.fillna(median).nunique() > 1 else 1.0,
            flags_missing=bool(values.isna().any()),
        )

    @property
    def width(self) -> int:
        return 1 + self.flags_missing

    def transform(self, values: pd.Series) -> np.ndarray:
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
        missing = np.isnan(numbers)
        scaled = (np.where(missing, self.median, numbers) - self.mean) / self.spread
        scaled = scaled.clip(-_FURTHEST, _FURTHEST)
        return np.column_stack([scaled, missing][: self.width])

    def raw(self, values: pd.Series) -> np.ndarray:
        """The unscaled values.

        Missing ones are imputed if training had none, or trees would see 0.
        """
        return values.to_numpy(float, na_value=np.nan if self.flags_missing else self.median)


class CategoryEncoder(BaseModel):
    """One code per common category. Rare, unseen and missing values share the last."""

    kind: Literal["one_hot", "integer"]
    column: str
    categories: list[str]
    has_other: bool
    mean: float = 0.0
    spread: float = 1.0

    @classmethod
    def fit(cls, values: pd.Series, settings: Normalize, rarity: Rarity) -> Self:
        common = rarity.common(values.astype("str")).nlargest(settings.max_categories)
        encoder = cls(
            kind=settings.categories,
            column=str(values.name),
            categories=sorted(common.index),
            has_other=bool(common.sum() < len(values)),
        )
        codes = encoder._codes(values)
        encoder.mean, encoder.spread = float(codes.mean()), float(codes.std()) or 1.0
        return encoder

    @property
    def width(self) -> int:
        return 1 if self.kind == "integer" else len(self.categories) + self.has_other

    def transform(self, values: pd.Series) -> np.ndarray:
        codes = self._codes(values)[:, None]
        if self.kind == "integer":
            return (codes - self.mean) / self.spread
        return codes == np.arange(self.width)

    def raw(self, values: pd.Series) -> np.ndarray:
        codes = positions_among(self.categories, values)
        return np.where(codes < 0, np.nan, codes)

    def _codes(self, values: pd.Series) -> np.ndarray:
        codes = positions_among(self.categories, values)
        return np.where(codes < 0, len(self.categories), codes)


class Encoder(BaseModel):
    """Encodes each row on its own, so a row's result never depends on its neighbours."""

    parts: list[NumberEncoder | CategoryEncoder]

    @classmethod
    def fit(cls, training: pd.DataFrame, settings: Normalize, rarity: Rarity) -> Self:
        return cls(
            parts=[
                NumberEncoder.fit(values, rarity)
                if pd.api.types.is_numeric_dtype(values)
                else CategoryEncoder.fit(values, settings, rarity)
                for _, values in training.items()
            ]
        )

    @property
    def types(self) -> dict[str, str]:
        """Whether each column must be read as a number or as a category."""
        return {p.column: "number" if p.kind == "number" else "category" for p in self.parts}

    @property
    def categorical(self) -> tuple[int, ...]:
        """The positions of the parts that hold categories."""
        return tuple(at for at, part in enumerate(self.parts) if part.kind != "number")

    @property
    def sources(self) -> list[str]:
        """For each output column, the column it came from."""
        return [part.column for part in self.parts for _ in range(part.width)]

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        blocks = [part.transform(frame[part.column]) for part in self.parts]
        return np.hstack([np.empty((len(frame), 0)), *blocks], dtype=np.float32)

    def raw(self, frame: pd.DataFrame) -> np.ndarray:
        """One column for each feature: its own numbers, or its categories' codes.

        NaN is missing.
        """
        columns = [part.raw(frame[part.column]) for part in self.parts]
        return np.column_stack([np.empty((len(frame), 0)), *columns])
