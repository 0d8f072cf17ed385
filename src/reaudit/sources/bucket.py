"""One period's files from a bucket or a shared folder, read as a snapshot's folder is."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from reaudit.base.calendar import Period
from reaudit.base.errors import InputError
from reaudit.base.matching import counted, name_key
from reaudit.reading.account import Account
from reaudit.reading.folders import Folder, Listing
from reaudit.reading.origin import Origin
from reaudit.reading.source import Source, naming
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest
from reaudit.settings.source import Feed

_COPY_BYTES = 2**24
_MONTH_FOLDER = re.compile(r"(?<=[/=])\{month\}(?=/|$)")


def patterns_for(feed: Feed, period: Period) -> list[str]:
    """The file patterns for a period, with both month=1 (as in Spark) and month=01."""
    given = feed.files or ""
    spellings = [given, _MONTH_FOLDER.sub(str(period.start.month), given)]
    values = {"year": f"{period.start:%Y}", "month": f"{period.start:%m}", "period": period.name}
    return list(dict.fromkeys(spelling.format(**values) for spelling in spellings))


def download(
    patterns: list[str], endpoint: str | None, root: Path, target: Path, account: Account
) -> str | None:
    """Copies into `target` what one of the patterns matches, and returns that pattern.

    A server that cannot be read raises ConnectionError.
    """
    pattern = patterns[0]
    try:
        found = {}
        for pattern in patterns:
            folder, rest = _located(pattern, endpoint, root)
            if listed := _listed(pattern, folder, rest, account):
                found[pattern] = folder, rest, listed
        if len(found) > 1:
            raise InputError(f"both {' and '.join(found)} hold files. Keep one of them.")
        for pattern, (folder, rest, listed) in found.items():
            _copy(folder, listed, target)
            if _listed(pattern, folder, rest, account) != listed:
                raise InputError(f"{pattern} changed while it was copied. Perhaps raise wait_days.")
    except pa.ArrowException as error:
        raise InputError(f"{pattern} is no place that pyarrow can read: {error}.") from None
    except OSError as error:
        raise ConnectionError(f"{pattern} could not be copied: {error}.") from None
    return next(iter(found), None)


def file_batches(
    folder: Path, columns: Columns, settings: Ingest, origin: Origin, account: Account
) -> Iterator[pa.Table]:
    """Yield the files' cells unchanged, and note in `origin` anything that reading skipped."""
    ignored = set(map(name_key, columns.ignore))
    with naming(folder, origin.source):
        source = Source(folder, settings, [name for _, name in columns.roles], account)
        origin.doubts_points = source.conventions("").doubts_points
        # A column that cannot be read does not stop an audit that ignores it.
        names = [
            name
            for name in source.header.names
            if source.is_surely_readable(name) or name_key(name) not in ignored
        ]
        yield from (batch.table for batch in source.batches(names, account))
    left_out = [f"{counted(n, 'row')} left out: {why}." for why, n in account.excluded.items()]
    origin.notes = [*account.notes, *left_out]


def _located(pattern: str, endpoint: str | None, root: Path) -> tuple[Folder, str]:
    """The deepest folder that the pattern names outright, and the rest of the pattern."""
    fixed, star, rest = pattern.partition("*")
    base, _, stem = fixed.rstrip("" if star else "/").rpartition("/")
    folder = _folder(base, endpoint, root)
    if (
        not star
        and folder.system.get_file_info(f"{folder.path}/{stem}").type == fs.FileType.Directory
    ):
        return _folder(f"{base}/{stem}" if base else stem, endpoint, root), "*"
    return folder, stem + star + rest


def _folder(base: str, endpoint: str | None, root: Path) -> Folder:
    if "://" not in base:
        return Folder.on_disk(root / base)
    # Without keys, Amazon's library would ask an address that params do not name.
    os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    if endpoint:
        return Folder(fs.S3FileSystem(endpoint_override=endpoint), base.removeprefix("s3://"))
    system, top = fs.FileSystem.from_uri(base)
    return Folder(system, top.rstrip("/"))


def _listed(pattern: str, folder: Folder, rest: str, account: Account) -> Listing:
    try:
        return folder.parts(account, rest)
    except InputError as error:
        raise InputError(f"{pattern}: {error}") from None


def _copy(folder: Folder, listed: Listing, target: Path) -> None:
    for name in listed:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with (
            folder.system.open_input_stream(f"{folder.path}/{name}", compression=None) as source,
            (target / name).open("wb") as copy,
        ):
            shutil.copyfileobj(source, copy, _COPY_BYTES)
