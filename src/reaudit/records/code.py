"""What identifies the code that computes an audit."""

import hashlib
import os
import re
import sys
import time
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

from pydantic import BaseModel

from reaudit.records.hashing import SETTLED_NS, digest

PACKAGES = ("reaudit", "reaudit.flows", "reaudit.tasks")
PAGES = "reaudit/report/"
"""Only the report stage may use what is in here, so a change to it reruns no other."""
LIBRARIES = (
    "great-expectations",
    "jinja2",
    "lightgbm",
    "matplotlib",
    "numpy",
    "pandas",
    "pot",
    "pyarrow",
    "python-calamine",
    "scikit-learn",
    "scipy",
    "torch",
)


class Code(BaseModel):
    sha256: str
    """The hash of the package's source, templates and data files."""
    without_pages_sha256: str = ""
    """The same hash without PAGES. Records of the first release lack it."""
    versions: dict[str, str]
    """The versions of reaudit, Python and the libraries that affect results."""


def installed_code() -> Code:
    """Identify the code now on disk. A wheel and a checkout of one commit have the same hash."""
    files: dict[str, str] = {}
    for package in PACKAGES:
        files |= dict(_hashes(import_module(package).__path__[0], package.replace(".", "/")))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    versions = {"reaudit": _version("reaudit"), "python": python}
    return Code(
        sha256=digest(sorted(files.items())),
        without_pages_sha256=digest(sorted(f for f in files.items() if not f[0].startswith(PAGES))),
        versions=versions | {name: _version(name) for name in LIBRARIES},
    )


def _hashes(folder: str, prefix: str) -> Iterator[tuple[str, str]]:
    """Yield each file's path and hash, rereading only files that may have changed."""
    for entry in list(os.scandir(folder)):
        if entry.name.startswith(".") or entry.name == "__pycache__":
            continue
        if entry.is_dir():
            yield from _hashes(entry.path, f"{prefix}/{entry.name}")
            continue
        stat, now = entry.stat(), time.time_ns()
        since = stat.st_ctime_ns if now - stat.st_ctime_ns > SETTLED_NS else now
        yield f"{prefix}/{entry.name}", _hash(entry.path, (stat.st_ino, stat.st_size, since))


@cache
def _hash(path: str, state: tuple[int, ...]) -> str:
    return hashlib.sha256(Path(path).read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _version(name: str) -> str:
    """A library's version, read faster than by `importlib.metadata.version`."""
    installed = distribution(name)
    line = re.search(r"^Version: (.+)$", installed.read_text("METADATA") or "", re.MULTILINE)
    return line[1] if line else installed.version


@cache
def loaded_code() -> Code:
    """Identify the code as of this process's first call, which may predate an upgrade."""
    return installed_code()
