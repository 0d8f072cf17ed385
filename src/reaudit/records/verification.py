"""Whether a recomputed audit is the published one."""

import csv
import hashlib
import io
import json
from dataclasses import dataclass
from pathlib import Path
from zipfile import ZipFile

from reaudit.records.archive import HISTORY_USED, PUBLICATION, RECORD, SUMMARY, Archive
from reaudit.records.hashing import sha256_of
from reaudit.records.history import History
from reaudit.records.method_changes import METHOD_CHANGES, Recomputed
from reaudit.records.record import Record
from reaudit.records.stamping import stamped
from reaudit.records.table_comparison import TOLERANCE, compare_tables
from reaudit.settings.params import Params


@dataclass(frozen=True)
class Verification:
    tables: int
    problems: list[str]
    remarks: list[str]
    superseded: list[str]
    """What later methods give otherwise, and why. It is no mismatch, and is not confirmed."""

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
    audit, superseded = _circumstances(published, recomputed, theirs, ours), []
    later = [c for c in METHOD_CHANGES if c.methods > theirs.methods and c.applies(audit)]
    for name in tables:
        old, new = _text(published / name), _text(recomputed / name)
        changes = [change for change in later if name in change.tables]
        found = compare_tables(old, new, changes, may_grow=theirs.code != ours.code)
        if found.mismatch:
            problems.append(f"{name} differs: {found.mismatch}.")
        elif found.is_rounded_otherwise:
            remarks.append(f"{name} agrees to {TOLERANCE:g}, but not to the last digit.")
        remarks += [f"In {name}, {words}." for words in found.additions]
        superseded += [f"In {name}, {words}." for words in found.superseded]
    if not problems and not remarks:
        others = sorted(names - set(tables))
        problems = [
            f"{n} differs." for n in others if _content(published / n) != _content(recomputed / n)
        ]
    return Verification(len(tables), problems, remarks, superseded)


def unpublished_history(archive: Archive, history: History) -> list[str]:
    """An earlier release would take an edited file for history, and record that it did."""
    problems = []
    for month in history.months:
        places = [
            p for p in archive.places(month.snapshot) if (archive.folder / p / PUBLICATION).exists()
        ]
        known = {sha256 for place in places for sha256 in archive.hashes(place).values()}
        problems += [
            f"It was made from a {name} that {month.snapshot} never published."
            for name, text in month.files.items()
            if places and hashlib.sha256(text.encode()).hexdigest() not in known
        ]
    return problems


def _circumstances(published: Path, recomputed: Path, theirs: Record, ours: Record) -> Recomputed:
    def distinct(path: Path, *columns: str) -> set[tuple[str | None, ...]]:
        return {tuple(map(row.get, columns)) for row in csv.DictReader(io.StringIO(_text(path)))}

    labels = distinct(recomputed / "counts.csv", "label")
    then, now = (
        distinct(f / "history.csv", "attribute", "reference") for f in (published, recomputed)
    )
    params = Params.model_validate(ours.params)
    protected = params.columns.protected
    judged = distinct(published / "groups.csv", "attribute", "group")
    judged |= distinct(published / "history.csv", "attribute", "group")
    return Recomputed(
        params,
        json.loads((recomputed / SUMMARY).read_bytes())["failed_premises"],
        has_unlabelled=("",) in labels and len(labels) > 1,
        had_absent_group="has no comparison for the group" in _text(published / "findings.csv"),
        tracks_another_reference=not then <= now,
        audits_more_rows=sum(ours.rows_excluded.values()) < sum(theirs.rows_excluded.values()),
        checked_a_sample="of a sample of" in _text(published / "checks.csv"),
        judged_non_answers=any(
            not protected[name].is_answer(group)
            for name, group in judged
            if name in protected and group
        ),
        reads_otherwise=_as_read(published) != _as_read(recomputed),
    )


def _as_read(folder: Path) -> list[tuple[object, ...]] | None:
    """From profile.json. If that is damaged, its hash says so."""
    try:
        columns = json.loads(_text(folder / "profile.json"))["columns"]
        return [(c["name"], c["type"], c["blank_rows"], c["categories"]) for c in columns]
    except (ValueError, KeyError, TypeError):
        return None


def _content(path: Path) -> object:
    """Whatever the revision, and however this machine's zlib packs a workbook."""
    if not path.is_file():
        return None
    if path.suffix != ".xlsx":
        return stamped(path)
    with ZipFile(path) as workbook:
        return {name: workbook.read(name) for name in workbook.namelist()}


def _text(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.is_file() else ""


def _code_change(then: Record, now: Record) -> str:
    changes = [
        f"{name} {version}, now {now.code.versions.get(name)}"
        for name, version in then.code.versions.items()
        if now.code.versions.get(name) != version
    ]
    return "; ".join(changes) or f"source {then.code.sha256[:12]}, now {now.code.sha256[:12]}"
