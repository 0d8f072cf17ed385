"""Compares a recomputed table with the published one."""

import csv
import io
import math
from dataclasses import dataclass

TOLERANCE = 1e-6
"""Another processor may round a sum differently in its last digits."""
FINDING_KEY = ("subject", "attribute", "group", "metric", "stratum", "window")
MAX_LISTED = 20


@dataclass(frozen=True)
class TableComparison:
    mismatch: str = ""
    """The first difference."""
    is_rounded_otherwise: bool = False


def compare_tables(published: str, recomputed: str, *, may_grow: bool = False) -> TableComparison:
    """Compare two CSV texts. With `may_grow`, the recomputed one may have more columns."""
    (header, old), (new_header, new) = _read(published), _read(recomputed)
    if not header or header != (new_header[: len(header)] if may_grow else new_header):
        return TableComparison("its columns are not the same")
    if len(old) != len(new):
        return TableComparison(f"{len(old):,} rows were published and {len(new):,} recomputed")
    is_rounded_otherwise = False
    for line, (old_row, new_row) in enumerate(zip(old, new, strict=True), start=2):
        if None in old_row or None in old_row.values():
            return TableComparison(f"row {line} has another number of cells")
        for column in header:
            was, now = old_row[column], new_row[column]
            if was != now and not _are_close(was, now):
                return TableComparison(
                    f"{column} in row {line} was published as {was!r}, and is now {now!r}"
                )
            is_rounded_otherwise |= was != now
    return TableComparison(is_rounded_otherwise=is_rounded_otherwise)


def changed_statuses(published: str, recomputed: str) -> list[str]:
    """A line for each finding whose status differs between two texts of findings.csv.

    The list is capped, so breaches come first, and then findings that both tables have.
    """
    old, new = (
        {tuple(row.get(c) or "" for c in FINDING_KEY): row.get("status") for row in _read(text)[1]}
        for text in (published, recomputed)
    )
    changed = [key for key in old | new if old.get(key) != new.get(key)]
    changed.sort(
        key=lambda k: ("breach" not in (old.get(k), new.get(k)), k not in old, k not in new)
    )
    lines = [
        f"{_finding_name(*key)}: was {old.get(key, 'not listed')}, now {new.get(key, 'not listed')}"
        for key in changed[:MAX_LISTED]
    ]
    return lines + ([f"and {len(changed) - MAX_LISTED:,} more"] if changed[MAX_LISTED:] else [])


def _finding_name(
    subject: str, attribute: str, group: str, metric: str, stratum: str, window: str
) -> str:
    parts = (subject, metric, stratum and f"stratum {stratum}", window and f"window {window}")
    return ", ".join([f"{group} ({attribute})", *filter(None, parts)])


def _read(text: str) -> tuple[list[str], list[dict[str, str]]]:
    reader = csv.DictReader(io.StringIO(text))
    return list(reader.fieldnames or []), list(reader)


def _are_close(first: str, second: str) -> bool:
    # Counts, and codes that name groups, must be equal.
    if first.isdecimal() and second.isdecimal():
        return False
    try:
        return math.isclose(float(first), float(second), rel_tol=1e-9, abs_tol=TOLERANCE)
    except ValueError:
        return False
