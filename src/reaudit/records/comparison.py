"""Whether a recomputed audit is the published one."""

import csv
import io
import json
import math
from dataclasses import dataclass
from pathlib import Path

from reaudit.records.archive import HISTORY_USED, PUBLICATION, RECORD
from reaudit.records.hashing import sha256_of
from reaudit.records.record import Record

TOLERANCE = 1e-6
"""Another processor may round a sum differently in its last digits."""


@dataclass(frozen=True)
class Verification:
    tables: int
    problems: list[str]
    remarks: list[str]

    @property
    def matches(self) -> bool:
        return not self.problems


def compare_audits(published: Path, recomputed: Path) -> Verification:
    """Tables must agree. With the same code and identical tables, every other file must too."""
    theirs, ours = (
        Record.model_validate_json((folder / RECORD).read_bytes())
        for folder in (published, recomputed)
    )
    hashes = json.loads((published / PUBLICATION).read_bytes())["files"]
    problems = [
        f"{name} has been changed or removed since it was published."
        for name, sha256 in hashes.items()
        if not (published / name).is_file() or sha256_of(published / name) != sha256
    ]
    remarks = []
    if theirs.code != ours.code:
        remarks.append(f"It was published by other code ({_code_change(theirs, ours)}).")
    if theirs.history_sha256 != ours.history_sha256:
        problems.append(f"{HISTORY_USED} is not the history that the record names.")
    # Other code may write more tables than were published.
    names = {*hashes, *(() if remarks else (path.name for path in recomputed.iterdir()))}
    names -= {PUBLICATION, HISTORY_USED}
    tables = sorted(name for name in names if name.endswith(".csv"))
    for name in tables:
        old, new = _text(published / name), _text(recomputed / name)
        if difference := table_difference(old, new):
            problems.append(f"{name} differs: {difference}.")
        elif old != new:
            remarks.append(f"{name} agrees to {TOLERANCE:g}, but not to the last digit.")
    if not problems and not remarks:
        others = sorted(names - set(tables))
        problems = [
            f"{n} differs." for n in others if _text(published / n) != _text(recomputed / n)
        ]
    return Verification(len(tables), problems, remarks)


def table_difference(published: str, recomputed: str) -> str:
    """The first difference between two CSV texts, or empty if there is none."""
    old, new = (list(csv.reader(io.StringIO(text))) for text in (published, recomputed))
    if old[:1] != new[:1]:
        return "its columns are not the same"
    if len(old) != len(new):
        return f"{len(old) - 1:,} rows were published and {len(new) - 1:,} recomputed"
    for line, (old_row, new_row) in enumerate(zip(old, new, strict=True), start=1):
        if len(old_row) != len(new_row):
            return f"row {line} has another number of cells"
        for column, was, now in zip(old[0], old_row, new_row, strict=True):
            if was != now and not _are_close(was, now):
                return f"{column} in row {line} was published as {was!r}, and is now {now!r}"
    return ""


def _are_close(first: str, second: str) -> bool:
    # Counts, and codes that name groups, must be equal.
    if first.isdecimal() and second.isdecimal():
        return False
    try:
        return math.isclose(float(first), float(second), rel_tol=1e-9, abs_tol=TOLERANCE)
    except ValueError:
        return False


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""


def _code_change(then: Record, now: Record) -> str:
    changes = [
        f"{name} {version}, now {now.code.versions.get(name)}"
        for name, version in then.code.versions.items()
        if now.code.versions.get(name) != version
    ]
    return "; ".join(changes) or f"source {then.code.sha256[:12]}, now {now.code.sha256[:12]}"
