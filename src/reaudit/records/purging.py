"""Removes a snapshot's rows from the project's folders and from a DVC cache.

Other projects may share the cache and the snapshot's name, so its files are known by hash.
"""

import json
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from reaudit.base.places import PLACES
from reaudit.base.project import Project
from reaudit.reading.names import snapshot_name
from reaudit.records.hashing import digest, sha256_of
from reaudit.records.selection import Selection
from reaudit.records.storage import write_atomically

MADE_FROM = "made-from.json"
"""The file in each stage's output that names its snapshots and, in newer ones, their hashes."""
_SELECTED = "selected.json"

Listing = dict[str, Path]
"""A folder in DVC's cache: where each of its files is stored."""


class Purged(NamedTuple):
    files: int
    spared: int
    """The number of outputs and added files that were kept, as they may be another project's."""


def made_from(selection: Selection) -> str:
    return json.dumps({d.name: d.rows.sha256 for d in (*selection.earlier, selection.snapshot)})


def selected_files(project: Project) -> dict[str, list[str]]:
    """The hashes of all that was ever selected under each name, published or not."""
    path = project.state / _SELECTED
    return json.loads(path.read_bytes()) if path.exists() else {}


def note_selection(project: Project, selection: Selection) -> None:
    known = selected_files(project)
    for delivery in (*selection.earlier, selection.snapshot):
        hashes = {*known.get(delivery.name, []), *(file.sha256 for file in delivery.files())}
        known[delivery.name] = sorted(hashes)
    write_atomically(project.state / _SELECTED, json.dumps(known))


def purge_places(root: Path, snapshot: str) -> int:
    """Clear the snapshot out of each place that is declared. Return the number of folders removed.

    The report's output goes too, though it is not personal: that of an earlier release was.
    """
    found = []
    for place in PLACES:
        folder = root / place.path
        if place.holds == "scratch":
            shutil.rmtree(folder, ignore_errors=True)
        elif place.holds == "months":
            found += [month for month in folder.glob("*") if month.name == snapshot]
        elif place.holds == "outputs":
            markers = folder.rglob(MADE_FROM)
            found += [path.parent for path in markers if snapshot in json.loads(path.read_bytes())]
    for folder in found:
        shutil.rmtree(folder)
    return len(found)


def purge_cache(cache: Path, snapshot: str, raw_sha256: Iterable[str], *, is_own: bool) -> Purged:
    """Remove a snapshot's files from DVC's object cache. `is_own` means it is in the project.

    DVC stores a folder as a listing of its files' hashes. A listing is either a stage's output,
    which says what it was made from, or a folder that the user added, such as data/snapshots.
    """
    listings, raw = [_listing(cache, path) for path in cache.glob("*/*.dir")], set(raw_sha256)
    doomed: set[Path] = set()
    kept: set[Path] = set()
    spared = 0
    for files in listings:
        if marker := files.get(MADE_FROM):
            # An output whose marker was never stored may be of any snapshot.
            sources = json.loads(marker.read_bytes()) if marker.exists() else [snapshot]
            is_ours = sources.get(snapshot) in raw if isinstance(sources, dict) else is_own
            is_doomed = snapshot in sources and is_ours
            spared += snapshot in sources and not is_ours
            (doomed if is_doomed else kept).update(set(files.values()) - {marker})
    added = [files for files in listings if MADE_FROM not in files]
    ours, others = _added_copies(added, snapshot, raw, is_own=is_own)
    for files in added:
        for name, parts in _deliveries(files).items():
            is_doomed = parts in ours
            spared += snapshot_name(name) == snapshot_name(snapshot) and parts in others
            (doomed if is_doomed else kept).update(parts.values())
    # Files that were added one by one are in no listing, and a killed run leaves .tmp files.
    listed = {stored for files in listings for stored in files.values()}
    loose = (path for path in cache.glob("*/*") if path not in listed and path.suffix != ".dir")
    doomed |= {p for p in loose if (is_own if p.suffix == ".tmp" else sha256_of(p) in raw)}
    # A part such as Spark's _SUCCESS is everyone's. A whole file of ours is ours under any name.
    kept -= {parts[""] for parts in ours if "" in parts}
    removed = [path for path in doomed - kept if path.exists()]
    for path in removed:
        path.unlink()
    return Purged(len(removed), spared)


def _added_copies(
    listings: list[Listing], snapshot: str, raw_sha256: set[str], *, is_own: bool
) -> tuple[list[Listing], list[Listing]]:
    """The deliveries of the snapshot's name in folders added to DVC: ours, and the rest.

    Ours have a known hash. In the project's own cache, so do versions that were never audited, if
    their folder shares a file with one that holds a known delivery.
    """

    def named(files: Listing) -> list[Listing]:
        wanted = snapshot_name(snapshot)
        return [p for name, p in _deliveries(files).items() if snapshot_name(name) == wanted]

    def is_known(parts: Listing) -> bool:
        hashes = {part: sha256_of(stored) for part, stored in parts.items() if stored.exists()}
        return hashes.get("", digest(hashes)) in raw_sha256

    known = [parts for files in listings for parts in named(files) if is_known(parts)]
    beside = {
        stored
        for files in listings
        if is_own and any(parts in known for parts in named(files))
        for stored in files.values()
        if stored.exists() and stored.stat().st_size
    }
    ours = known + [p for f in listings if not beside.isdisjoint(f.values()) for p in named(f)]
    rest = [parts for files in listings for parts in named(files) if parts not in ours]
    return ours, [parts for parts in rest if all(path.exists() for path in parts.values())]


def _deliveries(files: Listing) -> dict[str, Listing]:
    """Each file or folder at the top, by its parts. A plain file has one part, with no name."""
    found: dict[str, Listing] = {}
    for relpath in sorted(files, key=Path):
        name, _, part = relpath.partition("/")
        if not Path(part).name.startswith("."):
            found.setdefault(name, {})[part] = files[relpath]
    return found


def _listing(cache: Path, path: Path) -> Listing:
    entries = json.loads(path.read_bytes())
    return {entry["relpath"]: cache / entry["md5"][:2] / entry["md5"][2:] for entry in entries}
