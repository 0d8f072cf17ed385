"""Runs the product's commands as a user would, and measures them."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import psutil

ENVIRONMENT = os.environ | {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "DVC_NO_ANALYTICS": "1",
}


@dataclass(frozen=True)
class Cost:
    wall: float = 0
    cpu: float = 0
    peak_gb: float = 0
    """Of the largest single process."""

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.wall + other.wall, self.cpu + other.cpu, max(self.peak_gb, other.peak_gb))


def measure(folder: Path, *command: str, **variables: str) -> Cost:
    """Raises, with the command's output, unless it ends well."""
    with tempfile.TemporaryFile("w+") as log:
        started = time.monotonic()
        process = subprocess.Popen(
            command, cwd=folder, env=ENVIRONMENT | variables, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"{' '.join(command)} failed:\n{log.read()}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 1e9)


@contextmanager
def peak_of_all() -> Iterator[SimpleNamespace]:
    """Its `gb` follows the most memory that this process's children have held together.

    A page that several share is counted once, where the system can tell.
    """
    done, peak = threading.Event(), SimpleNamespace(gb=0.0)

    def watch() -> None:
        while not done.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                children = psutil.Process().children(recursive=True)
                used = (
                    child.as_dict(["memory_full_info"])["memory_full_info"] for child in children
                )
                total = sum(getattr(memory, "pss", memory.rss) for memory in used if memory)
                peak.gb = max(peak.gb, total / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def tables(project: Path) -> dict[str, bytes]:
    """Every current published table, by its path in reports/."""
    paths = (project / "reports").glob("[!.]*/*.csv")
    return {f"{path.parent.name}/{path.name}": path.read_bytes() for path in paths}
