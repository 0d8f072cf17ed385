"""A Parquet file."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from reaudit.base.errors import InputError
from reaudit.reading.origin import ORIGIN_KEY, Origin
from reaudit.reading.table import RawTable, batch_rows, gathered


def open_parquet(path: Path) -> RawTable:
    try:
        schema = pq.read_schema(path)
    except (pa.ArrowException, OSError):
        raise InputError("it is not Parquet, or is cut short. Copy it again.") from None
    names = schema.names
    if len(set(names)) < len(names):
        raise InputError("it has two columns of one name. Rename one.")
    texts = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}

    def read(positions: list[int]) -> Iterator[pa.Table]:
        wanted = [names[at] for at in positions]
        return gathered(_pieces(path, wanted, [n for n in wanted if n in texts]), len(wanted))

    origin = origin_of(path)
    was_text = origin and all(map(pa.types.is_string, schema.types))
    doubts_points = bool(origin and origin.doubts_points)
    return RawTable(names, read, doubts_points=doubts_points, has_types=not was_text)


def origin_of(path: Path) -> Origin | None:
    """Where the file was pulled from, or None unless `reaudit pull` wrote it."""
    if path.suffix != ".parquet" or path.is_dir():
        return None
    stored = (pq.read_metadata(path).metadata or {}).get(ORIGIN_KEY)
    try:
        return Origin.model_validate_json(stored) if stored else None
    except ValueError:
        raise InputError(f"{path.name} was pulled by a newer reaudit. Upgrade it.") from None


def _pieces(path: Path, wanted: list[str], texts: list[str]) -> Iterator[pa.Table]:
    # Without a buffer size, or with pre-buffering, whole column chunks are held in memory.
    with pq.ParquetFile(
        path,
        read_dictionary=texts,
        pre_buffer=False,
        buffer_size=2**22,
        # In nanoseconds, Spark's 9999-12-31 would wrap round to 1816.
        coerce_int96_timestamp_unit="us",
    ) as file:
        for batch in file.iter_batches(batch_rows(len(wanted)), columns=wanted):
            yield pa.table([batch[name] for name in wanted], names=wanted)
