"""Lists the parts of a folder, on a disk or in a bucket, and refuses one that is not whole."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from pyarrow import fs

from reaudit.base.errors import InputError
from reaudit.reading.account import Account
from reaudit.reading.names import NOT_DATA, UNFINISHED

Listing = dict[str, tuple[int, int | None]]
"""Each part's size and time, by its path below the folder."""

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_TABLE_LOGS = {
    "_delta_log": "a Delta Lake",
    ".hoodie": "a Hudi",
    "*.metadata.json": "an Iceberg",
    "*.metadata.json.gz": "an Iceberg",
}
_JOB_IN_PROGRESS = re.compile(
    r"_temporary|__magic.*|\.(spark|hive)-staging.*|\..*\.inprogress(\..*)?|_started_\d+"
)
"""What Spark, Hadoop, Hive, Flink and Databricks keep in a folder while they write to it."""


@dataclass(frozen=True)
class Folder:
    system: fs.FileSystem
    path: str

    @classmethod
    def on_disk(cls, path: Path) -> "Folder":
        return cls(fs.LocalFileSystem(), path.resolve().as_posix())

    def parts(self, account: Account, pattern: str = "*") -> Listing:
        """The files that match. In a pattern, * stands for any part of a name and ** for any
        number of folders. A folder that matches gives all the files in it.
        """
        self._check_folders_above(account)
        steps = re.sub(r"(?:^|(?<=/))\*\*(?=[^/])", "**/*", pattern).split("/")
        found = dict(self._matching(self.path, list(filter(None, steps))))
        return {
            "/".join(PurePosixPath(path).relative_to(self.path).parts): found[path]
            for path in sorted(found, key=lambda path: path.split("/"))
        }

    def _matching(self, top: str, steps: list[str]) -> Iterator[tuple[str, tuple[int, int | None]]]:
        entries = self._entries(top)
        self._check(top, entries)
        for name, entry in entries.items():
            is_folder = entry.type == fs.FileType.Directory
            if UNFINISHED.search(name) and not name.startswith("."):
                is_wanted = _steps_within if is_folder else _is_last_step
                if is_wanted(name, steps) or is_wanted(UNFINISHED.sub("", name), steps):
                    raise _unfinished(name)
            elif is_folder:
                for rest in _steps_within(name, steps) if _is_data(name) else []:
                    yield from self._matching(f"{top}/{name}", rest)
            elif _is_data(name) and _is_last_step(name, steps):
                if not entry.is_file:
                    raise InputError(f"its part {name} is no file, or is a link to nothing.")
                yield f"{top}/{name}", (entry.size, entry.mtime_ns)

    def _entries(self, top: str) -> dict[str, fs.FileInfo]:
        listed = self.system.get_file_info(fs.FileSelector(top, allow_not_found=True))
        if isinstance(self.system, fs.LocalFileSystem) and Path(top).is_dir():
            # pyarrow leaves out a link to a missing file.
            listed = [*(fs.FileInfo(path.as_posix()) for path in Path(top).iterdir()), *listed]
        return {PurePosixPath(entry.path).name: entry for entry in listed}

    def _check(self, top: str, entries: dict[str, fs.FileInfo]) -> None:
        is_iceberg_like = "metadata" in entries and not entries["metadata"].is_file
        for name in [*entries, *(self._entries(f"{top}/metadata") if is_iceberg_like else ())]:
            _refuse_table_log(name)
        for name in filter(_JOB_IN_PROGRESS.fullmatch, entries):
            if not name.startswith("_started_") or f"_committed_{name[9:]}" not in entries:
                raise _unfinished(name)

    def _check_folders_above(self, account: Account) -> None:
        """Check parent folders for table logs and unfinished jobs, which lie at a table's root."""
        inner, is_partition = PurePosixPath(self.path), True
        for outer in (folder for folder in inner.parents if folder.name):
            is_partition &= "=" in inner.name
            try:
                if is_partition:
                    self._check(str(outer), self._entries(str(outer)))
                else:
                    self._check_for_logs(outer, holds_data=inner.name == "data")
            except OSError as error:
                if not isinstance(error, PermissionError) and "ACCESS_DENIED" not in str(error):
                    raise
                account.note(
                    "A folder above the parts could not be read, so it is not known whether they "
                    "belong to a Delta Lake, Iceberg or Hudi table, which keeps replaced rows."
                )
            inner = outer

    def _check_for_logs(self, folder: PurePosixPath, *, holds_data: bool) -> None:
        """Reject a folder with a table log, without listing a large, unrelated folder."""
        logs = [str(folder / name) for name in _TABLE_LOGS if "*" not in name]
        found = [e for e in self.system.get_file_info(logs) if e.type != fs.FileType.NotFound]
        for entry in found:
            _refuse_table_log(PurePosixPath(entry.path).name)
        metadata = str(folder / "metadata")
        if holds_data and self.system.get_file_info(metadata).type == fs.FileType.Directory:
            for name in self._entries(metadata):
                _refuse_table_log(name)


def partition_of(part: str) -> dict[str, str]:
    """The values that folders named like year=2026 give a part's rows."""
    pairs = (step.split("=", 1) for step in part.split("/")[:-1] if "=" in step)
    return {unquote(key): unquote(value).replace(_NULL_PARTITION, "") for key, value in pairs}


def _is_data(name: str) -> bool:
    """Whether a name is data by Spark's rules: _SUCCESS is not, but _branch=north is."""
    is_marker = (name.startswith("_") and "=" not in name) or name.endswith("_$folder$")
    return not is_marker and not NOT_DATA.search(name)


def _steps_within(folder: str, steps: list[str]) -> list[list[str]]:
    """Each way in which the pattern can go on inside this folder."""
    if not steps or steps == ["**"]:
        return [[]]
    if steps[0] == "**":
        return [steps, *_steps_within(folder, steps[1:])]
    return [steps[1:]] if _matches(folder, steps[0]) else []


def _is_last_step(file: str, steps: list[str]) -> bool:
    return not steps or ({*steps[:-1]} <= {"**"} and _matches(file, steps[-1]))


def _matches(name: str, step: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, re.split(r"\*+", step))), name))


def _refuse_table_log(name: str) -> None:
    for pattern, kind in _TABLE_LOGS.items():
        if fnmatch(name, pattern):
            raise InputError(
                f"it belongs to {kind} table, whose folders also hold rows that were replaced or "
                "deleted. Export its current rows as Parquet, to a folder outside the table."
            )


def _unfinished(name: str) -> InputError:
    return InputError(
        f"it is still being written, as {name} shows, so some rows may be missing. Wait until the "
        "export has finished. If it has failed, delete what it left and export again."
    )
