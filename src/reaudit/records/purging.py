"""Removes a snapshot's rows from the work folder and from a DVC cache."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from reaudit.reading.names import snapshot_name
from reaudit.records.hashing import digest, sha256_of

MADE_FROM = "made-from.json"
"""In every stage's output: the names of the snapshots behind it."""

Listing = dict[str, Path]
"""A folder in DVC's cache: where each of its files is stored."""


def purge_work(work: Path, snapshot: str) -> int:
    """Return the number of stage outputs removed."""
    shutil.rmtree(work / ".partial", ignore_errors=True)
    outputs = [path.parent for path in work.rglob(MADE_FROM) if _names(path, snapshot)]
    for folder in outputs:
        shutil.rmtree(folder)
    return len(outputs)


def purge_cache(cache: Path, snapshot: str, raw_sha256: Iterable[str]) -> int:
    """Return the number of files removed from `cache`, the folder of DVC's objects by hash.

    DVC stores a folder as a listing of its files' hashes. A listing is either a stage's output,
    which says what it was made from, or a folder that the user added, such as data/snapshots.
    """
    listings = [_listing(cache, path) for path in cache.glob("*/*.dir")]
    doomed: set[Path] = set()
    kept: set[Path] = set()
    for files in listings:
        if marker := files.get(MADE_FROM):
            # An output whose marker was never stored may be anyone's.
            is_doomed = not marker.exists() or _names(marker, snapshot)
            (doomed if is_doomed else kept).update(set(files.values()) - {marker})
    added = [files for files in listings if MADE_FROM not in files]
    raw = set(raw_sha256)
    doomed |= _added_copies(added, snapshot, raw)
    # Files that were added one by one are in no listing, and a killed run leaves .tmp files.
    listed = {stored for files in listings for stored in files.values()}
    loose = (path for path in cache.glob("*/*") if path not in listed and path.suffix != ".dir")
    doomed |= {path for path in loose if path.suffix == ".tmp" or sha256_of(path) in raw}
    removed = [path for path in doomed - kept if path.exists()]
    for path in removed:
        path.unlink()
    return len(removed)


def _added_copies(listings: list[Listing], snapshot: str, raw_sha256: set[str]) -> set[Path]:
    """Every version of the snapshot's files, audited or not, in folders added to DVC.

    A name alone is not enough, since the cache may hold the only copy of another folder's file of
    that name. The folder must hold a known delivery, or share a file with one that does.
    """
    ours: set[Path] = set()
    for files in listings:
        for parts in _deliveries(files, snapshot):
            hashes = {part: sha256_of(stored) for part, stored in parts.items() if stored.exists()}
            if hashes.get("", digest(hashes)) in raw_sha256:
                ours.update(files.values())
    return {
        stored
        for files in listings
        if not ours.isdisjoint(files.values())
        for parts in _deliveries(files, snapshot)
        for stored in parts.values()
    }


def _deliveries(files: Listing, snapshot: str) -> list[Listing]:
    """Those of the snapshot's name, each by its parts. A plain file has one part, with no name."""
    found: dict[str, Listing] = {}
    for relpath in sorted(files, key=Path):
        name, _, part = relpath.partition("/")
        if snapshot_name(name) == snapshot and not Path(part).name.startswith("."):
            found.setdefault(name, {})[part] = files[relpath]
    return list(found.values())


def _listing(cache: Path, path: Path) -> Listing:
    entries = json.loads(path.read_bytes())
    return {entry["relpath"]: cache / entry["md5"][:2] / entry["md5"][2:] for entry in entries}


def _names(marker: Path, snapshot: str) -> bool:
    return snapshot in json.loads(marker.read_bytes())
