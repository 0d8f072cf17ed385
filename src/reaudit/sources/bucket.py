"""One period's files from a bucket or a shared folder, a batch at a time."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import pyarrow as pa
from pyarrow import fs

from reaudit.base.errors import InputError
from reaudit.base.matching import counted, name_key
from reaudit.reading.account import Account
from reaudit.reading.folders import refuse_table_log
from reaudit.reading.names import format_of
from reaudit.reading.origin import Origin
from reaudit.reading.source import Source, naming
from reaudit.records.inbox import NOT_DATA
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest

_COPY_BYTES = 2**24

Listing = dict[str, tuple[int, int | None]]
"""Each file's size and time, by its path."""


def download(pattern: str, endpoint: str | None, root: Path, folder: Path) -> list[Path]:
    """Copies what matches into `folder`. A server that cannot be read raises ConnectionError."""
    fixed, star, rest = pattern.partition("*")
    base, _, stem = fixed.rstrip("" if star else "/").rpartition("/")
    try:
        system, top = _file_system(base, endpoint, root)
        wanted = stem + star + rest
        if not star and system.get_file_info(f"{top}/{stem}").type == fs.FileType.Directory:
            top, wanted = f"{top}/{stem}", "*"
        listed = _matching(system, top, wanted)
        for name in listed:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (
                system.open_input_stream(f"{top}/{name}", compression=None) as source,
                (folder / name).open("wb") as target,
            ):
                shutil.copyfileobj(source, target, _COPY_BYTES)
        is_settled = _matching(system, top, wanted) == listed
    except pa.ArrowException as error:
        raise InputError(f"{pattern} is no place that pyarrow can read: {error}.") from None
    except OSError as error:
        raise ConnectionError(f"{pattern} could not be copied: {error}.") from None
    if not is_settled:
        raise InputError(f"{pattern} changed while it was copied. Perhaps raise wait_days.")
    return [folder / name for name in listed]


def file_batches(
    folder: Path, files: list[Path], columns: Columns, settings: Ingest, origin: Origin
) -> Iterator[pa.Table]:
    """Cells stay as they were written. What reading passed over is noted in `origin`."""
    account, first = Account(), None
    ignored = set(map(name_key, columns.ignore))
    # As a whole, a folder of parts keeps the columns that its inner folders' names hold.
    is_parquet = files and all(format_of(file) == "parquet" for file in files)
    for path in [folder] if is_parquet else files:
        with naming(path):
            source = Source(path, settings, [name for _, name in columns.roles], account)
            places = source.header.positions.items()
            own = {name_key(n): n for n, at in places if len(at) == 1 or name_key(n) not in ignored}
            first = first or own
            if differing := sorted(own.keys() ^ first.keys()):
                raise InputError(
                    f"it differs from {files[0].name} in the column {differing[0]!r}. "
                    "Export all parts alike."
                )
            origin.doubts_points |= source.conventions("").doubts_points
            for batch in source.batches([own[key] for key in first], account):
                yield batch.table.rename_columns(list(first.values()))
    left_out = [f"{counted(n, 'row')} left out: {why}." for why, n in account.excluded.items()]
    origin.notes = [*account.notes, *left_out]


def _file_system(base: str, endpoint: str | None, root: Path) -> tuple[fs.FileSystem, str]:
    if "://" not in base:
        return fs.LocalFileSystem(), str(root / base)
    # Without keys, Amazon's library would ask an address that params do not name.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    if endpoint:
        return fs.S3FileSystem(endpoint_override=endpoint), base.removeprefix("s3://")
    system, top = fs.FileSystem.from_uri(base)
    return system, top.rstrip("/")


def _matching(system: fs.FileSystem, top: str, pattern: str) -> Listing:
    """Below `top`. A pattern that matches a folder takes all the files in it."""
    step, _, deeper = pattern.partition("/")
    matches = re.compile(".*".join(map(re.escape, step.split("*")))).fullmatch
    listed: Listing = {}
    for entry in system.get_file_info(fs.FileSelector(top, allow_not_found=True)):
        name = PurePosixPath(entry.path).name
        try:
            refuse_table_log(name)
        except InputError as error:
            raise InputError(f"{top}: {error}") from None
        if not matches(name) or name.startswith("_") or NOT_DATA.search(name):
            continue
        if not entry.is_file:
            inner = _matching(system, f"{top}/{name}", deeper or "*")
            listed |= {f"{name}/{path}": state for path, state in inner.items()}
        elif not deeper:
            listed[name] = entry.size, entry.mtime_ns
    return dict(sorted(listed.items()))
