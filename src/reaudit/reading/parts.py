"""A folder's parts as one table, whatever their format."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from reaudit.base.errors import InputError
from reaudit.base.matching import listing, name_key, tidy
from reaudit.reading.account import Account
from reaudit.reading.folders import Folder, partition_of
from reaudit.reading.table import RawTable, gathered

Key = tuple[str, int]
"""A column's name, and how many columns before it have the same one."""


@dataclass(frozen=True)
class _Part:
    name: str
    table: RawTable
    added: dict[str, str]
    """The columns that its folders' names give, and that it does not itself hold."""

    @property
    def names(self) -> list[str]:
        return [*self.table.names, *self.added]

    def read(self, positions: list[int]) -> Iterator[pa.Table]:
        width, values = len(self.table.names), list(self.added.values())
        # One stored column is read in any case, to count the rows.
        stored = sorted({at for at in positions if at < width}) or [0]
        with _naming(self.name):
            for batch in self.table.read(stored):
                read = dict(zip(stored, batch.columns, strict=True))
                columns = [
                    read[at] if at < width else pa.repeat(values[at - width], len(batch))
                    for at in positions
                ]
                names = list(map(str, range(len(columns))))
                yield pa.table(columns, names=names, metadata=batch.schema.metadata)


def open_folder(folder: Path, open_part: Callable[[Path], RawTable], account: Account) -> RawTable:
    """Open a folder's parts as one table. Columns are matched by name, ignoring case and order."""
    if not (listed := Folder.on_disk(folder).parts(account)):
        raise InputError("the folder holds no Parquet parts, and no CSV parts.")
    parts = []
    for name in listed:
        with _naming(name):
            if any((folder / inner).is_symlink() for inner in Path(name).parents[:-1]):
                raise InputError(
                    "a link leads to another folder, which the snapshot's hash would not cover. "
                    "Copy that folder's files in."
                )
            table = open_part(folder / name)
        stored = set(map(name_key, table.names))
        added = {
            key: value for key, value in partition_of(name).items() if name_key(key) not in stored
        }
        # Spark writes an empty file for a part with no rows.
        parts += [_Part(name, table, added)] if table.names else []
    if not parts:
        return table
    first, keys = parts[0], _keys(parts[0].names)
    places = [_places(part, first) for part in parts]

    def read(positions: list[int]) -> Iterator[pa.Table]:
        pieces = (
            piece
            for part, place in zip(parts, places, strict=True)
            for piece in part.read([place[keys[at]] for at in positions])
        )
        # Each sheet may end in totals, which are looked for at the end of a batch.
        return pieces if first.table.is_sheet else gathered(pieces, len(positions))

    faults = {
        keys.index(_keys(part.names)[at]): fault
        for part in parts
        for at, fault in part.table.faults.items()
        if at < len(part.table.names)
    }
    return RawTable(
        first.names,
        read,
        is_sheet=first.table.is_sheet,
        separator=first.table.separator,
        doubts_points=any(part.table.doubts_points for part in parts),
        has_types=all(part.table.has_types for part in parts),
        faults=faults,
        from_folder_names=len(first.added),
    )


def _places(part: _Part, first: _Part) -> dict[Key, int]:
    """Where each column lies in this part."""
    if part.table.is_sheet != first.table.is_sheet:
        raise InputError(
            f"its parts {first.name} and {part.name} are in different formats, and may hold the "
            "same rows. Keep one format in the folder."
        )
    own, wanted = (dict(zip(_keys(p.names), p.names, strict=True)) for p in (part, first))
    if differing := sorted((own | wanted)[key] for key in own.keys() ^ wanted.keys()):
        raise InputError(
            f"its parts differ in the columns {listing(differing)}: compare {first.name} with "
            f"{part.name}. Export all parts alike, each with a header."
        )
    return {key: at for at, key in enumerate(own)}


def _keys(names: Sequence[str]) -> list[Key]:
    """Keys for matching columns across parts. Case counts only if it tells two columns apart."""
    spellings, seen, keys = Counter(map(name_key, set(map(tidy, names)))), Counter[str](), []
    for name in names:
        key = name_key(name) if spellings[name_key(name)] == 1 else tidy(name)
        keys.append((key, seen[key]))
        seen[key] += 1
    return keys


@contextmanager
def _naming(part: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"in its part {part}, {error}") from None
