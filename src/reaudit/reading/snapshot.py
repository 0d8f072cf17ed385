"""Reads a snapshot into the columns of `reaudit.base.rows`, a batch at a time."""

from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reaudit.base import rows as schema
from reaudit.base.errors import InputError
from reaudit.reading.account import Account, Ingested
from reaudit.reading.categories import Categories, Groups, as_floats, with_nulls
from reaudit.reading.cells import Cells
from reaudit.reading.features import FeatureReader, choose_features
from reaudit.reading.filtering import RowFilter
from reaudit.reading.limits import MAX_STRATA
from reaudit.reading.outcomes import OutcomeReader
from reaudit.reading.roles import Roles
from reaudit.reading.source import Batch, Data, Source, naming
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest

if TYPE_CHECKING:
    import pandas as pd

    from reaudit.reading.joining import JoinedOutcomes

_MAX_FOOTNOTES = 20


class SnapshotReader:
    """Iterate once, to the end, and then read `account`.

    Some faults, such as a third label value or an unmatched id, show only after the last batch.
    With `features=False`, only what the group tables need is read. `like` is a reader that has
    finished: an earlier snapshot is then given its features, types and spellings.
    """

    def __init__(
        self,
        data: Data,
        columns: Columns,
        settings: Ingest,
        *,
        labels: Path | None = None,
        decisions: Path | None = None,
        features: bool = True,
        like: "SnapshotReader | None" = None,
    ) -> None:
        self.account = Account()
        self._outcomes = {role: OutcomeReader(role, o) for role, o in columns.outcomes.items()}
        self._data, self._columns, self._with_features = data, columns, features
        self._groups: dict[str, Groups] = (
            like._groups if like else {name: Groups(p) for name, p in columns.protected.items()}
        )
        self._strata: dict[str, Categories] = {
            name: like._strata[name] if like else Categories(MAX_STRATA, "Use coarser strata")
            for name in columns.strata
        }
        self._joins: dict[str, JoinedOutcomes] = {}
        for role, path in {"label": labels, "decision": decisions}.items():
            if path is not None:
                from reaudit.reading import joining

                self._joins[role] = joining.JoinedOutcomes(
                    path, role, columns, settings, self.account
                )
        with naming(data):
            self._source = Source(data, settings, [n for _, n in columns.roles], self.account)
            self._roles = self._find_roles(needs_features=features and like is None)
            self._filter = RowFilter(self._source)
            self._features: dict[str, FeatureReader] = like._features if like else {}
            if features and like is None:
                self._features = choose_features(
                    self._source, self._roles, columns.features, self.account
                )

    def __iter__(self) -> Iterator[pa.Table]:
        named = [name for role, name in self._columns.roles if role not in ("features", "ignore")]
        names = filter(None, map(self._source.header.find, [*named, *self._features]))
        with naming(self._data):
            for batch in self._source.batches([*names, *self._filter.conditions], self.account):
                for join in self._joins.values():
                    join.acknowledge(self._ids(batch))
                if len(batch := self._filter.apply(batch, self.account)):
                    table = _without_voids(pa.table(dict(self._interpret(batch))), self.account)
                    self.account.rows_audited += len(table)
                    yield table
            self._finish()

    def frame(self) -> "pd.DataFrame":
        """All rows at once, for data that fits in memory."""
        return pa.concat_tables(self).to_pandas()

    def ingested(self) -> Ingested:
        outcomes = self._outcomes | {role: join.reader for role, join in self._joins.items()}
        implied = {role: reader.implied_unfavourable for role, reader in outcomes.items()}
        return Ingested(
            account=self.account,
            file_columns=self._source.header.names,
            feature_types={name: reader.kind for name, reader in self._features.items()},
            unfavourable={role: value for role, value in implied.items() if value},
        )

    def _find_roles(self, *, needs_features: bool) -> Roles:
        columns, source = self._columns, self._source
        optional = [*self._joins, *([] if needs_features else ["features"])]
        if columns.decision:
            optional.append("label")
        roles = Roles.find(
            source.header, columns, source.settings, optional=optional, account=self.account
        )
        if columns.label and columns.label.name not in roles.found and "label" not in self._joins:
            roles.refuse_slip(columns.label.name, "columns.label")
            self.account.warn(f"The file has no column {columns.label.name!r}, so no label yet.")
        if columns.features is None:
            for name in columns.ignore:
                if name not in roles.found:
                    roles.refuse_slip(name, "columns.ignore")
        return roles

    def _cells(self, batch: Batch, name: str) -> Cells:
        """A column that may be absent reads as blank."""
        if column := self._source.header.find(name):
            return batch[column]
        blank = pa.nulls(len(batch), pa.string())
        return Cells(name, blank, batch.rows, self._source.conventions(name))

    def _ids(self, batch: Batch) -> pa.Array:
        return self._cells(batch, self._columns.id or "").identifiers()

    def _interpret(self, batch: Batch) -> Iterator[tuple[str, pa.Array]]:
        columns = self._columns
        yield schema.ROW, pa.array(batch.rows)
        if columns.id:
            yield schema.ID, self._ids(batch)
        for role, reader in self._outcomes.items():
            outcomes, scores = reader.read(self._cells(batch, reader.outcome.name))
            if role in self._joins:
                outcomes, scores = self._joins[role].read(self._ids(batch), outcomes, scores)
            yield role, with_nulls(outcomes)
            if role == schema.DECISION and reader.outcome.is_score and scores is not None:
                yield schema.SCORE, as_floats(scores)
        if columns.weight:
            yield schema.WEIGHT, as_floats(_weights(self._cells(batch, columns.weight)))
        for name, groups in self._groups.items():
            cells = self._cells(batch, name)
            yield schema.GROUP + name, (read := groups.read(cells))
            if self._with_features:
                yield schema.PROTECTED + name, groups.ungrouped(cells, read)
        for name, strata in self._strata.items():
            yield schema.STRATUM + name, strata.read(self._cells(batch, name))
        for name, feature in self._features.items():
            yield schema.FEATURE + name, feature.read(self._cells(batch, name))

    def _finish(self) -> None:
        account = self.account
        if not account.rows_audited:
            reasons = "".join(f"; {n:,} left out: {why}" for why, n in account.excluded.items())
            raise InputError(
                f"it has 0 rows to audit ({account.rows_read:,} read{reasons}). Export it again"
                + (", or check ingest.keep." if self._filter.conditions else ".")
            )
        for outcome in self._outcomes.values():
            outcome.finish(account)
        for join in self._joins.values():
            join.finish(account)
        features = {name: reader.categories for name, reader in self._features.items()}
        for name, categories in {**self._groups, **self._strata, **features}.items():
            categories.report(name, account)
        for name, groups in self._groups.items():
            groups.check_bins(name, account)
            groups.check_reference(name, account)


def _without_voids(table: pa.Table, account: Account) -> pa.Table:
    """A few rows with no outcome and no group are units or footnotes. More are people."""
    telling = [
        table[name]
        for name in table.column_names
        if name in (schema.LABEL, schema.DECISION) or name.startswith(schema.GROUP)
    ]
    if not all(column.null_count for column in telling):
        return table
    kept = table.filter(reduce(pc.or_, map(pc.is_valid, telling)))
    if len(table) - len(kept) > _MAX_FOOTNOTES:
        return table
    account.exclude("it has no label, no decision and no group", len(table) - len(kept))
    return kept


def _weights(cells: Cells) -> np.ndarray:
    weights = cells.numbers("columns.weight needs one in every row")
    if (unusable := ~(weights >= 0)).any():
        cells.refuse(
            int(unusable.argmax()),
            "a weight must be a number from 0 up. Mend it, or leave the row out with ingest.keep",
        )
    return weights
