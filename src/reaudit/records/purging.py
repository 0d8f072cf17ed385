"""Removes a snapshot's rows from the work folder and from a DVC cache."""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from reaudit.reading.names import snapshot_name
from reaudit.records.hashing import sha256_of

MADE_FROM = "made-from.json"
"""In every stage's output: the names of the snapshots behind it."""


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
    doomed: set[Path] = set()
    kept: set[Path] = set()
    markers: set[Path] = set()
    for listing in cache.glob("*/*.dir"):
        files = {
            entry["relpath"]: cache / entry["md5"][:2] / entry["md5"][2:]
            for entry in json.loads(listing.read_bytes())
        }
        if MADE_FROM in files:
            marker = files.pop(MADE_FROM)
            markers.add(marker)
            # An output whose marker was never stored may be anyone's.
            is_doomed = not marker.exists() or _names(marker, snapshot)
            (doomed if is_doomed else kept).update(files.values())
        else:
            for relpath, stored in files.items():
                is_raw = snapshot in map(snapshot_name, relpath.split("/")[:2])
                (doomed if is_raw else kept).add(stored)
    # Files that were added one by one are in no listing, so they are known by their content.
    listed, raw = doomed | kept | markers, set(raw_sha256)
    loose = (path for path in cache.glob("*/*") if path not in listed and path.suffix != ".dir")
    doomed |= {p for p in loose if p.suffix == ".tmp" or sha256_of(p) in raw}
    removed = [path for path in doomed - kept if path.exists()]
    for path in removed:
        path.unlink()
    return len(removed)


def _names(marker: Path, snapshot: str) -> bool:
    return snapshot in json.loads(marker.read_bytes())
