"""SHA-256 of files, folders and settings."""

import hashlib
import json
import time
from pathlib import Path

from reaudit.records.storage import write_atomically

SETTLED_NS = 2_000_000_000
"""File times can be this coarse, so a younger file may change without its times changing."""


def sha256_of(path: Path) -> str:
    """A file's hash, as sha256sum gives it. A folder's covers its files' names and contents."""
    if path.is_dir():
        return digest({p.relative_to(path).as_posix(): sha256_of(p) for p in files_in(path)})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    """Every file beneath a folder, hidden ones aside."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts)
    )


def digest(value: object) -> str:
    """The hash of a JSON value. The order of keys counts: the first protected column is special."""
    return hashlib.sha256(json.dumps(value, separators=(",", ":")).encode()).hexdigest()


class HashCache:
    """Caches file hashes, so that a run need not reread every unchanged snapshot."""

    def __init__(self, store: Path) -> None:
        self._store = store
        try:
            self._known: dict[str, list[str]] = json.loads(store.read_bytes())
        except (OSError, ValueError):
            self._known = {}

    def sha256_of(self, path: Path) -> str:
        stats = [p.stat() for p in (path, *(files_in(path) if path.is_dir() else ()))]
        state = digest([(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats])
        known_state, sha256 = self._known.get(str(path), ("", ""))
        if state != known_state:
            is_settled = all(time.time_ns() - s.st_ctime_ns > SETTLED_NS for s in stats)
            sha256 = sha256_of(path)
            if is_settled:
                self._known[str(path)] = [state, sha256]
                write_atomically(self._store, json.dumps(self._known))
        return sha256
