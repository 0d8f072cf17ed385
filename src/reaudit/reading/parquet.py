"""Parquet: one file, or a folder of parts."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from reaudit.base.errors import InputError
from reaudit.reading.folders import Parts, shared_names
from reaudit.reading.origin import ORIGIN_KEY, Origin
from reaudit.reading.table import RawTable, batch_rows


def open_parquet(parts: Parts) -> RawTable:
    names = shared_names({part: _header(part, partition) for part, partition in parts.items()})

    def read(positions: list[int]) -> Iterator[pa.Table]:
        wanted = [names[at] for at in positions]
        pieces = (piece for part in parts for piece in _read_part(part, parts[part], wanted))
        return _gathered(pieces, batch_rows(len(wanted)))

    path, *others = parts
    origin = None if others else origin_of(path)
    was_text = origin and all(map(pa.types.is_string, pq.read_schema(path).types))
    doubts_points = bool(origin and origin.doubts_points)
    return RawTable(names, read, doubts_points=doubts_points, has_types=not was_text)


def origin_of(path: Path) -> Origin | None:
    """None unless `reaudit pull` wrote the file."""
    if path.suffix != ".parquet" or path.is_dir():
        return None
    stored = (pq.read_metadata(path).metadata or {}).get(ORIGIN_KEY)
    try:
        return Origin.model_validate_json(stored) if stored else None
    except ValueError:
        raise InputError(f"{path.name} was pulled by a newer reaudit. Upgrade it.") from None


def _header(part: Path, partition: dict[str, str]) -> list[str]:
    try:
        stored = pq.read_schema(part).names
    except (pa.ArrowException, OSError):
        raise InputError(f"{part.name} is not Parquet, or is cut short. Copy it again.") from None
    if len(set(stored)) < len(stored):
        raise InputError(f"{part.name} has two columns of one name. Rename one.")
    return stored + [name for name in partition if name not in stored]


def _read_part(part: Path, partition: dict[str, str], wanted: list[str]) -> Iterator[pa.Table]:
    schema = pq.read_schema(part)
    stored = [name for name in wanted if name in schema.names]
    texts = [name for name in stored if schema.field(name).type in (pa.string(), pa.large_string())]
    # Without a buffer size, or with pre-buffering, whole column chunks are held in memory.
    with pq.ParquetFile(
        part,
        read_dictionary=texts,
        pre_buffer=False,
        buffer_size=2**22,
        # In nanoseconds, Spark's 9999-12-31 would wrap round to 1816.
        coerce_int96_timestamp_unit="us",
    ) as file:
        for batch in file.iter_batches(batch_rows(len(wanted)), columns=stored):
            columns = [
                batch[name] if name in stored else pa.repeat(partition[name], batch.num_rows)
                for name in wanted
            ]
            yield pa.table(columns, names=wanted)


def _gathered(pieces: Iterable[pa.Table], max_rows: int) -> Iterator[pa.Table]:
    """Joins small row groups and parts, because each batch has a fixed cost downstream."""
    held: list[pa.Table] = []
    rows = 0
    for piece in pieces:
        if held and (rows + len(piece) > max_rows or piece.schema != held[0].schema):
            yield pa.concat_tables(held)
            held, rows = [], 0
        held.append(piece)
        rows += len(piece)
        if rows > max_rows // 16:
            yield pa.concat_tables(held)
            held, rows = [], 0
    if held:
        yield pa.concat_tables(held)
