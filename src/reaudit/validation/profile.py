"""The shape of a snapshot, published so that the next one can be compared with it."""

from collections import Counter, defaultdict
from typing import Literal

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from reaudit.base import rows as schema
from reaudit.base.matching import match_key, name_key
from reaudit.base.persons import people_by_code, repeating_persons
from reaudit.reading.account import Ingested

MAX_NAMED_CATEGORIES = 500
_ROLES = {schema.GROUP: "protected", schema.STRATUM: "stratum", schema.FEATURE: "feature"}


class ColumnProfile(BaseModel):
    name: str
    role: str
    """protected, stratum or feature."""
    type: str | None
    """number, date or category. None if the column has always been blank."""
    blank_rows: int
    categories: dict[str, int] = {}
    """Rows by category, for those common enough to name."""
    unnamed_rows: int = 0
    earlier_categories: list[str] = []
    """The categories that earlier snapshots named and this one does not."""


class Profile(BaseModel):
    version: Literal[1] = 1
    rows: int
    columns: list[ColumnProfile]
    unfavourable: dict[str, str] = {}
    """By role, the value that was taken as unfavourable without being listed."""

    def column(self, name: str) -> ColumnProfile | None:
        return next((c for c in self.columns if name_key(c.name) == name_key(name)), None)


class ColumnTally:
    """Exact counts over every ingested row. Unlike a `Profile`, it is not fit to publish."""

    def __init__(self) -> None:
        self.rows = 0
        self.blank: dict[str, int] = defaultdict(int)
        self.categories: dict[str, Counter[str]] = defaultdict(Counter)
        self.people: dict[str, Counter[str]] = defaultdict(Counter)
        """The number of people in each category. `categories` counts rows instead."""

    def add(self, batch: pa.RecordBatch) -> None:
        self.rows += len(batch)
        persons = repeating_persons(batch)
        for column, values in zip(batch.column_names, batch.columns, strict=True):
            self.blank[column] += values.null_count
            if pa.types.is_dictionary(values.type):
                size = len(values.dictionary) + 1
                codes = values.indices.cast(pa.int32()).fill_null(size - 1).to_numpy()
                counts = np.bincount(codes, minlength=size)
                people = counts if persons is None else people_by_code(codes, persons, size)
                present = np.flatnonzero(counts[:-1])
                names = values.dictionary.take(present).to_pylist()
                for tally, found in ((self.categories, counts), (self.people, people)):
                    tally[column].update(dict(zip(names, found[present].tolist(), strict=True)))

    def compared_columns(self) -> dict[str, str]:
        """The ingested column behind each of the user's groups, strata and features."""
        columns: dict[str, str] = {}
        for column in self.blank:
            if column.startswith(tuple(_ROLES)):
                columns.setdefault(schema.source_name(column), column)
        return columns

    def profile(self, ingested: Ingested, earlier: Profile | None, min_rows: int) -> Profile:
        """Build the publishable profile, naming only values that `min_rows` or more people hold."""
        columns = [
            self._describe(
                column,
                ingested.feature_types.get(name),
                earlier.column(name) if earlier else None,
                min_rows,
            )
            for name, column in self.compared_columns().items()
        ]
        unfavourable = dict(earlier.unfavourable) if earlier else {}
        for role, (value, rows) in ingested.unfavourable.items():
            if rows >= min_rows:
                unfavourable[role] = value
        return Profile(rows=self.rows, columns=columns, unfavourable=unfavourable)

    def _describe(
        self, column: str, kind: str | None, before: ColumnProfile | None, min_rows: int
    ) -> ColumnProfile:
        name, counts = schema.source_name(column), self.categories[column]
        common = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
        named = {
            value: n
            for value, n in common[:MAX_NAMED_CATEGORIES]
            if self.people[column][value] >= min_rows
        }
        keys = set(map(match_key, named))
        known = [*before.categories, *before.earlier_categories] if before else []
        absent = [value for value in known if match_key(value) not in keys]
        if self.blank[column] == self.rows:
            kind = before.type if before else None
        return ColumnProfile(
            name=name,
            role=_ROLES[column.removesuffix(name)],
            type="category" if counts else kind,
            blank_rows=self.blank[column],
            categories=named,
            unnamed_rows=counts.total() - sum(named.values()),
            earlier_categories=absent[:MAX_NAMED_CATEGORIES],
        )
