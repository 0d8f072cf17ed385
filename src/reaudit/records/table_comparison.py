"""Whether a recomputed table is the published one."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from reaudit.base.matching import counted
from reaudit.records.method_changes import CsvRow, MethodChange

TOLERANCE = 1e-6
"""Another processor may round a sum differently in its last digits."""

_DECIMAL = re.compile(r"^-?\d+\.\d+(e-\d+)?$")
_Rows = dict[int, CsvRow]
"""By their numbers in the file, where the header is 1."""


@dataclass
class TableComparison:
    mismatch: str = ""
    """The first difference that no method change explains."""
    additions: list[str] = field(default_factory=list)
    """What later methods add, and why."""
    superseded: list[str] = field(default_factory=list)
    """What was published that later methods give otherwise or not at all, and why."""
    is_rounded_otherwise: bool = False


def compare_tables(
    published: str, recomputed: str, changes: Sequence[MethodChange] = (), *, may_grow: bool = False
) -> TableComparison:
    """Of two CSV texts. With `may_grow`, the recomputed one may have more columns."""
    (header, old), (new_header, new) = _read(published), _read(recomputed)
    if not header or header != (new_header[: len(header)] if may_grow else new_header):
        return TableComparison("its columns are not the same")
    found = TableComparison()
    for line, row in old.items():
        if None in row or None in row.values():
            return TableComparison(f"row {line} has another number of cells")
    for change in changes:
        kept = [{n: row for n, row in side.items() if not change.rows(row)} for side in (old, new)]
        was, now = (
            Counter(_rounded(row, header) for n, row in side.items() if n not in rest)
            for side, rest in zip((old, new), kept, strict=True)
        )
        lost = was - now
        gone, added = lost.total(), (now - was).total()
        if gone:
            first = next(n for n, row in old.items() if _rounded(row, header) in lost)
            how = f"given otherwise, from row {first} on" if added else "gone"
            found.superseded.append(f"{counted(gone, 'row is', 'rows are')} {how}: {change.why}")
        if added > gone:
            found.additions.append(
                f"{counted(added - gone, 'row is', 'rows are')} new: {change.why}"
            )
        old, new = kept
    if len(old) != len(new):
        return TableComparison(f"{len(old):,} rows were published and {len(new):,} recomputed")
    for change in changes:
        if differences := list(_differences(old, new, [c for c in header if c in change.columns])):
            columns = ", ".join(dict.fromkeys(column for column, _ in differences))
            found.superseded.append(
                f"{counted(len(differences), 'figure differs', 'figures differ')}, in {columns}: "
                f"{change.why}. For example, {differences[0][1]}"
            )
    fixed = [name for name in header if not any(name in change.columns for change in changes)]
    found.mismatch = next((words for _, words in _differences(old, new, fixed)), "")
    pairs = zip(old.values(), new.values(), strict=True)
    found.is_rounded_otherwise = any(was[c] != now[c] for was, now in pairs for c in fixed)
    return found


def _read(text: str) -> tuple[list[str], _Rows]:
    reader = csv.DictReader(io.StringIO(text))
    return list(reader.fieldnames or []), dict(enumerate(reader, start=2))


def _rounded(row: CsvRow, columns: list[str]) -> tuple[str, ...]:
    """Its cells, without the last digits in which processors differ."""
    return tuple(_DECIMAL.sub(lambda number: f"{float(number[0]):.6f}", row[c]) for c in columns)


def _differences(old: _Rows, new: _Rows, columns: Sequence[str]) -> Iterator[tuple[str, str]]:
    for (line, old_row), new_row in zip(old.items(), new.values(), strict=True):
        for column in columns:
            was, now = old_row.get(column, ""), new_row[column]
            if was != now and not _are_close(was, now):
                yield column, f"{column} in row {line} was published as {was!r}, and is now {now!r}"


def _are_close(first: str, second: str) -> bool:
    # Counts, and codes that name groups, must be equal.
    if first.isdecimal() and second.isdecimal():
        return False
    try:
        return math.isclose(float(first), float(second), rel_tol=1e-9, abs_tol=TOLERANCE)
    except ValueError:
        return False
