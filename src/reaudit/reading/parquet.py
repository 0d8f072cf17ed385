"""Parquet: one file, or a folder of parts."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from reaudit.base.errors import InputError
from reaudit.base.matching import listing
from reaudit.reading.origin import ORIGIN_KEY, Origin
from reaudit.reading.table import RawTable, batch_rows

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def open_parquet(path: Path) -> RawTable:
    parts = _parts(path) if path.is_dir() else {path: {}}
    headers = {part: _header(part, partition) for part, partition in parts.items()}
    names = next(iter(headers.values()))
    for part, header in headers.items():
        if differing := sorted(set(header) ^ set(names)):
            raise InputError(
                f"its parts differ in the columns {listing(differing)}, first in {part.name}. "
                "Export all parts alike."
            )

    def read(positions: list[int]) -> Iterator[pa.Table]:
        wanted = [names[at] for at in positions]
        pieces = (piece for part in parts for piece in _read_part(part, parts[part], wanted))
        return _gathered(pieces, batch_rows(len(wanted)))

    origin = origin_of(path)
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


def _parts(folder: Path) -> dict[Path, dict[str, str]]:
    """Each part, with the values that folders named like year=2026 give its rows."""
    parts = {}
    for path in sorted(folder.rglob("*")):
        steps = path.relative_to(folder).parts
        if path.is_file() and not any(step.startswith(("_", ".")) for step in steps):
            pairs = [step.split("=", 1) for step in steps[:-1] if "=" in step]
            parts[path] = {key: unquote(value).replace(_NULL_PARTITION, "") for key, value in pairs}
    if not parts:
        raise InputError("the folder holds no Parquet parts.")
    return parts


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
    with pq.ParquetFile(part, read_dictionary=texts, pre_buffer=False, buffer_size=2**22) as file:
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
