"""Mends DVC's run cache, where a kill can leave an empty folder on which DVC then crashes."""

from contextlib import suppress
from pathlib import Path


def drop_empty_runs(runs: Path) -> None:
    for folder in runs.glob("*/*"):
        # Only an empty one can be removed.
        with suppress(OSError):
            folder.rmdir()
