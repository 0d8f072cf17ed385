"""Waits for a plain `dvc repro` to end, and removes a lock file that its death cut short.

DVC rewrites dvc.lock and its rwlock in place, and refuses a cut one before any stage can mend
it. Neither is needed: finished stages come back from the run cache. `reaudit run` does not rely
on this helper, which cannot outlast a power cut or a stopped container.
"""

import fcntl
import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

ENDINGS = {"dvc.lock": b"\n", ".dvc/tmp/rwlock": b"}"}
"""The last byte of each file when it is whole."""


def start_aftercare(root: Path) -> None:
    """Does nothing unless DVC's own command line is running this stage."""
    with suppress(OSError, ValueError, KeyError):
        claims = json.loads((root / ".dvc/tmp/rwlock").read_bytes())
        dvc = claims["write"][str(root / "data/work/select")]["pid"]
        subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, str(root), str(dvc)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def main(root: Path, dvc: int) -> None:
    with suppress(ProcessLookupError):
        while True:
            os.kill(dvc, 0)
            time.sleep(0.02)
    if not _cut_files(root):
        return
    # With DVC's lock held, no other run is in the middle of writing them.
    with (root / ".dvc/tmp/lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for path in _cut_files(root):
            path.unlink()


def _cut_files(root: Path) -> list[Path]:
    paths = {root / name: ending for name, ending in ENDINGS.items()}
    return [p for p, ending in paths.items() if p.exists() and not p.read_bytes().endswith(ending)]


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
