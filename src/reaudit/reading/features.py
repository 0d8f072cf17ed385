"""Reads the columns that models use, for an audit or for a file to predict on."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.base.matching import name_key
from reaudit.reading.account import Account
from reaudit.reading.categories import Categories, Groups, as_floats
from reaudit.reading.cells import Cells
from reaudit.reading.filtering import RowFilter
from reaudit.reading.layout import UNNAMED
from reaudit.reading.limits import MAX_CATEGORIES
from reaudit.reading.roles import Roles
from reaudit.reading.source import Data, Source, naming
from reaudit.reading.survey import survey
from reaudit.settings.columns import Protected
from reaudit.settings.ingest import Ingest


class FeatureReader:
    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.categories = Categories(MAX_CATEGORIES, "List it in columns.ignore")

    def read(self, cells: Cells) -> pa.Array:
        if self.kind == "category":
            return self.categories.read(cells)
        if self.kind == "date":
            return as_floats(cells.days("Set ingest.date_format, or list it in ingest.missing"))
        return as_floats(
            cells.numbers("List it in ingest.missing, or make it a category in ingest.types")
        )


def declared_types(settings: Ingest) -> dict[str, str]:
    return {name_key(name): kind for name, kind in settings.types.items()}


def choose_features(
    source: Source, roles: Roles, listed: list[str] | None, account: Account
) -> dict[str, FeatureReader]:
    """The listed features, or else every usable column with no role."""
    declared = declared_types(source.settings)
    names = {n: roles.found.get(n, n) for n in (roles.spare if listed is None else listed)}
    unknown = [column for column in names.values() if name_key(column) not in declared]
    surveys = survey(unknown, RowFilter(source).batches(unknown))
    readers = {}
    for name, column in names.items():
        if (seen := surveys.get(column)) is None:
            readers[name] = FeatureReader(declared[name_key(column)])
        elif seen.unusable and listed is None:
            account.warn(seen.why_left_out)
        elif seen.type is not None or not column.startswith(UNNAMED):
            seen.report(account)
            readers[name] = FeatureReader(seen.type or "category")
    return readers


def read_features(
    data: Data,
    types: Mapping[str, str],
    settings: Ingest,
    *,
    id: str | None = None,
    groups: Mapping[str, Protected] | None = None,
) -> Iterator[pa.Table]:
    """Every row of a file, as a fitted model needs it. No label is needed, and no filter applies.

    `types` is an `Encoder`'s, so nothing is inferred from this file: a row is read alike alone
    and among others. `groups` asks for protected columns' groups as well.
    """
    readers: dict[str, FeatureReader | Groups] = {
        **{column: FeatureReader(kind) for column, kind in types.items()},
        **{schema.GROUP + name: Groups(given) for name, given in (groups or {}).items()},
    }
    names = {column: schema.source_name(column) for column in readers}
    with naming(data):
        source = Source(data, settings, list(names.values()), Account())
        names = {column: source.header.require(name, "the model") for column, name in names.items()}
        key = source.header.find(id) if id else None
        for batch in source.batches([*names.values(), *filter(None, [key])], Account()):
            table = {schema.ROW: pa.array(batch.rows)}
            if key:
                table[schema.ID] = batch[key].identifiers()
            for column, reader in readers.items():
                cells = batch[names[column]]
                is_date = types.get(column) == "number" and _holds_dates(cells, settings)
                table[column] = (FeatureReader("date") if is_date else reader).read(cells)
            yield pa.table(table)


def _holds_dates(cells: Cells, settings: Ingest) -> bool:
    """An encoder knows dates only as numbers of days."""
    if cells.holds_dates or declared_types(settings).get(name_key(cells.name)) == "date":
        return True
    if cells.holds_numbers or not cells.as_numbers.stray.any():
        return False
    return bool(np.isnan(cells.as_numbers.values).all() and not cells.as_dates.stray.any())
