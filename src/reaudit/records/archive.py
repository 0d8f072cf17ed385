"""The published audits in reports/, which are also the project's memory."""

import gzip
import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from reaudit.base.errors import InputError
from reaudit.base.periods import time_order
from reaudit.base.project import Project
from reaudit.records.history import History
from reaudit.records.ledger import Ledger
from reaudit.records.record import FIRST_TO_WITHHOLD, RECORD_FORMAT, Record
from reaudit.records.selection import Delivery

RECORD = "record.json"
SUMMARY = "summary.json"
FINDINGS = "findings.csv"
HISTORY_USED = "history.json.gz"
PUBLICATION = "publication.json"
REVISIONS = "revisions"


class Redaction(BaseModel):
    """An entry in publication.json for one run of `reaudit redact` on the audit."""

    at: str
    suppress_below: int
    replaced: dict[str, str]
    """The hash that each file had before."""
    history_sha256: str
    """The hash of the redacted history. The record keeps the hash of the original."""


class Archive:
    """Reads published audits. A "place" is a snapshot's name, or the path of a revision."""

    def __init__(self, project: Project) -> None:
        self.folder = project.reports

    @property
    def ledger(self) -> Ledger:
        return Ledger.of(self.folder)

    def names(self) -> list[str]:
        """The published snapshots, oldest first. Copies and withdrawn audits are passed over."""
        withdrawn = self.ledger.withdrawn
        return [name for name in self._folders_with(RECORD) if name not in withdrawn]

    def lost(self) -> list[str]:
        """Snapshots that were published, and whose record or whole folder is gone."""
        ledger, names = self.ledger, self.names()
        known = {*ledger.published, *self._folders_with(SUMMARY)}
        if names and not ledger.published:
            # Releases before the ledger leave only this trace of a lost folder.
            seen = (month.snapshot for month in self.history_used(names[-1]).months)
            known |= {name for name in seen if not self._is_copy(name)}
        return sorted(known - {*names, *ledger.withdrawn}, key=time_order)

    def record(self, place: str) -> Record | None:
        path = self.folder / place / RECORD
        if not path.exists():
            return None
        values = self._json(path)
        if values.get("format", 0) > RECORD_FORMAT:
            raise InputError(f"{self._shown(path)} was written by a newer reaudit. Upgrade it.")
        try:
            return Record.model_validate(values)
        except ValueError as error:
            raise self._damaged(path) from error

    def places(self, name: str) -> list[str]:
        """The places of a snapshot's revisions, oldest first, followed by its current audit."""
        numbers = [path.name for path in (self.folder / name / REVISIONS).glob("*")]
        ordered = sorted(filter(str.isdecimal, numbers), key=int)
        return [*(f"{name}/{REVISIONS}/{number}" for number in ordered), name]

    def records(self, name: str) -> list[Record]:
        """The records of all its revisions, even if it was withdrawn."""
        places = self.places(name) if name in self._folders_with(RECORD) else []
        return [record for place in places if (record := self.record(place))]

    def locate(self, name: str, revision: int | None) -> str:
        if name not in self._folders_with(RECORD):
            raise InputError(
                f"reports/ holds no audit of {name!r}. "
                f"It holds: {', '.join(self.names()) or 'nothing'}."
            )
        current = self._json(self.folder / name / PUBLICATION)["revision"]
        if revision in (None, current):
            return name
        if not self.record(place := f"{name}/{REVISIONS}/{revision}"):
            raise InputError(f"{name} has no revision {revision}. The current one is {current}.")
        return place

    def holds(self, delivery: Delivery) -> bool:
        """Whether exactly these files have a published audit."""
        record = None if delivery.name in self.ledger.withdrawn else self.record(delivery.name)
        return record is not None and record.data.snapshot.hashes() == delivery.hashes()

    def summary(self, place: str) -> dict[str, Any]:
        """summary.json, with the audit's revision and time of publication."""
        summary: dict[str, Any] = json.loads(self.text(place, SUMMARY))
        return self._json(self.folder / place / PUBLICATION) | summary

    def breaches(self, place: str) -> list[dict[str, str]]:
        """The breaches that the audit confirmed, as named in memory.json."""
        breached: list[dict[str, str]] = json.loads(self.text(place, "memory.json"))["breached"]
        return breached

    def hashes(self, place: str) -> dict[str, str]:
        """Each file's hash at the time of publication."""
        hashes: dict[str, str] = self._json(self.folder / place / PUBLICATION).get("files", {})
        return hashes

    def redactions(self, place: str) -> list[Redaction]:
        path = self.folder / place / PUBLICATION
        try:
            return list(map(Redaction.model_validate, self._json(path).get("redactions", [])))
        except (TypeError, ValueError) as error:
            raise self._damaged(path) from error

    def suppress_below(self, place: str) -> int:
        """The fewest people that any amount in this audit can be based on."""
        record, least = self.record(place), 1
        if record and record.methods >= FIRST_TO_WITHHOLD:
            least = record.params["report"]["suppress_below"]
        return max([least, *(redaction.suppress_below for redaction in self.redactions(place))])

    def unredacted(self, min_people: int) -> list[str]:
        """The audits, even withdrawn ones, that may show amounts of under `min_people` people."""
        places = (place for name in self._folders_with(RECORD) for place in self.places(name))
        found = []
        for place in places:
            # An audit that was made again because it was damaged is kept as a revision.
            with suppress(InputError):
                is_due = self.record(place) and self.suppress_below(place) < min_people
                found += [place] if is_due else []
        return found

    def text(self, place: str, file: str) -> str:
        """Read a published file. Raises InputError if it is missing or has been changed."""
        path, sha256 = self.folder / place / file, self.hashes(place).get(file)
        if not path.is_file():
            raise self._damaged(path)
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != sha256:
            raise self._damaged(path, "is not as it was published")
        return content.decode()

    def history_used(self, place: str) -> History:
        path = self.folder / place / HISTORY_USED
        try:
            return History.model_validate_json(gzip.decompress(path.read_bytes()))
        except (OSError, EOFError, ValueError) as error:
            raise self._damaged(path) from error

    def _folders_with(self, file: str) -> list[str]:
        names = (path.parent.name for path in self.folder.glob(f"*/{file}"))
        kept = (name for name in names if not name.startswith(".") and not self._is_copy(name))
        return sorted(kept, key=time_order)

    def _is_copy(self, name: str) -> bool:
        """Whether the folder holds another snapshot's audit. A damaged one is named elsewhere."""
        with suppress(InputError, KeyError):
            return bool(self._json(self.folder / name / SUMMARY)["snapshot"] != name)
        return False

    def _json(self, path: Path) -> dict[str, Any]:
        try:
            values = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise self._damaged(path) from error
        if not isinstance(values, dict):
            raise self._damaged(path)
        return values

    def _damaged(self, path: Path, how: str = "is missing or damaged") -> InputError:
        folder = self._shown(path.parent)
        # Without these three, the month's own rule and history cannot be known.
        again = (
            f"move {folder} away, and `reaudit run` audits it again under today's params"
            if path.name in (RECORD, PUBLICATION, HISTORY_USED)
            else f"audit it again with `reaudit run {path.parent.name}`"
        )
        return InputError(
            f"{self._shown(path)} {how}. Restore it from version control. Or, if its snapshot is "
            f"still in data/snapshots, {again}."
        )

    def _shown(self, path: Path) -> str:
        return path.relative_to(self.folder.parent).as_posix()
