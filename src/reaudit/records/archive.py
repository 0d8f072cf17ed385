"""The published audits in reports/, which are also the project's memory."""

import gzip
import json
from pathlib import Path
from typing import Any

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.records.history import COMPARED_MONTH_FILES, EVERY_MONTH_FILES, History, Month
from reaudit.records.inbox import time_order
from reaudit.records.record import RECORD_FORMAT, Record
from reaudit.records.selection import Delivery

RECORD = "record.json"
HISTORY_USED = "history.json.gz"
PUBLICATION = "publication.json"
REVISIONS = "revisions"


class Archive:
    def __init__(self, project: Project) -> None:
        self.folder = project.reports

    def names(self) -> list[str]:
        """The published snapshots, oldest first."""
        names = (path.parent.name for path in self.folder.glob(f"*/{RECORD}"))
        return sorted((name for name in names if not name.startswith(".")), key=time_order)

    def record(self, name: str) -> Record | None:
        path = self.folder / name / RECORD
        if not path.exists():
            return None
        values = self._json(path)
        if values.get("format", 0) > RECORD_FORMAT:
            raise InputError(f"{self._shown(path)} was written by a newer reaudit. Upgrade it.")
        try:
            return Record.model_validate(values)
        except ValueError as error:
            raise self._damaged(path) from error

    def records(self, name: str) -> list[Record]:
        """The current record and those of its revisions."""
        if name not in self.names():
            return []
        revisions = [f"{name}/{REVISIONS}/{p.name}" for p in (self.folder / name).glob("*/[0-9]*")]
        return [record for place in (name, *revisions) if (record := self.record(place))]

    def locate(self, name: str, revision: int | None) -> str:
        """Where in reports/ an audit lies. `record` and `history_used` take that for a name."""
        if name not in self.names():
            raise InputError(
                f"reports/ holds no audit of {name!r}. "
                f"It holds: {', '.join(self.names()) or 'nothing'}."
            )
        current = self.summary(name)["revision"]
        if revision in (None, current):
            return name
        if not self.record(place := f"{name}/{REVISIONS}/{revision}"):
            raise InputError(f"{name} has no revision {revision}. The current one is {current}.")
        return place

    def holds(self, delivery: Delivery) -> bool:
        """Whether exactly these files have a published audit."""
        record = self.record(delivery.name)
        return record is not None and record.data.snapshot.hashes() == delivery.hashes()

    def summary(self, name: str) -> dict[str, Any]:
        """summary.json, with the audit's revision and time of publication."""
        folder = self.folder / name
        return self._json(folder / PUBLICATION) | self._json(folder / "summary.json")

    def history_used(self, name: str) -> History:
        path = self.folder / name / HISTORY_USED
        try:
            return History.model_validate_json(gzip.decompress(path.read_bytes()))
        except (OSError, EOFError, ValueError) as error:
            raise self._damaged(path) from error

    def history_for(self, delivery: Delivery, baseline: str | None) -> History:
        """The earlier months as published now, or as this delivery's audit first saw them.

        Keeping the first view means that restating one month does not revise later ones.
        """
        earlier = [name for name in self.names() if time_order(name) < time_order(delivery.name)]
        months = self.history_used(delivery.name).months if self.holds(delivery) else []
        if not {month.snapshot for month in months} >= set(earlier):
            months = [self._month(name) for name in earlier]
        for month in months:
            is_compared = month is months[-1] or month.snapshot == (baseline or months[0].snapshot)
            if is_compared and not month.files.keys() & set(COMPARED_MONTH_FILES):
                month.files |= self._texts(month.snapshot, COMPARED_MONTH_FILES)
        return History(months=months)

    def _month(self, name: str) -> Month:
        record, files = self.record(name), self._texts(name, EVERY_MONTH_FILES)
        if record is None or "counts.csv" not in files:
            raise self._damaged(self.folder / name / "counts.csv")
        return Month(snapshot=name, sha256=record.data.snapshot.rows.sha256, files=files)

    def _texts(self, name: str, files: tuple[str, ...]) -> dict[str, str]:
        paths = (self.folder / name / file for file in files)
        return {path.name: path.read_bytes().decode() for path in paths if path.exists()}

    def _json(self, path: Path) -> dict[str, Any]:
        try:
            return json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise self._damaged(path) from error

    def _damaged(self, path: Path) -> InputError:
        return InputError(
            f"{self._shown(path)} is missing or damaged. Restore it from version control, "
            f"or remove {self._shown(path.parent)} to audit that snapshot again."
        )

    def _shown(self, path: Path) -> str:
        return path.relative_to(self.folder.parent).as_posix()
