"""Writes batches of differing types to one Parquet file, in bounded memory."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from reaudit.base.errors import InputError
from reaudit.reading.origin import ORIGIN_KEY, Origin
from reaudit.reading.table import converted


def freeze(batches: Iterable[pa.Table], origin: Origin, target: Path, decimal: str | None) -> int:
    """Write the batches to `target` and return the number of rows. With none, write no file.

    A column's type is known only at the end, as when it starts with blanks or whole numbers, so
    the batches wait on disk beside the target.
    """
    parts: list[Path] = []
    kinds: dict[str, set[pa.DataType]] = {}
    rows = 0
    for batch in batches:
        if twice := [n for n in batch.column_names if batch.column_names.count(n) > 1]:
            raise InputError(f"two columns are called {twice[0]!r}. Rename one with AS.")
        for field in batch.schema:
            kinds.setdefault(field.name, set()).add(_undictionaried(field.type))
        parts.append(target.with_name(f"batch-{len(parts)}"))
        pq.write_table(batch, parts[-1])
        rows += len(batch)
    if rows:
        schema = pa.schema({name: _common(types) for name, types in kinds.items()})
        with pq.ParquetWriter(target, schema) as writer:
            for part in parts:
                batch = pq.ParquetFile(part).read()
                columns = [_cast(batch[field.name], field, decimal) for field in schema]
                writer.write_table(pa.table(columns, schema=schema))
                part.unlink()
            writer.add_key_value_metadata({ORIGIN_KEY: origin.model_dump_json()})
    return rows


def _undictionaried(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_dictionary(kind) else kind


def _common(kinds: set[pa.DataType]) -> pa.DataType:
    schemas = [pa.schema({"column": kind}) for kind in sorted(kinds, key=str)]
    try:
        kind = pa.unify_schemas(schemas, promote_options="permissive")[0].type
    except pa.ArrowException:
        return pa.string()
    return pa.string() if pa.types.is_null(kind) else kind


def _cast(column: pa.ChunkedArray, field: pa.Field, decimal: str | None) -> pa.ChunkedArray:
    try:
        return converted(column, field.type, decimal)
    except pa.ArrowInvalid:
        raise InputError(
            f"{field.name!r} mixes values that no one type holds exactly. Export it as text."
        ) from None
