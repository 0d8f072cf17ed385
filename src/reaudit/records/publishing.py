"""Puts a finished audit into reports/, whole or not at all, and keeps what it replaces."""

import gzip
import json
import shutil
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from reaudit.base.errors import InputError
from reaudit.base.periods import time_order
from reaudit.base.places import PUBLISHED_FILES
from reaudit.records.archive import HISTORY_USED, PUBLICATION, RECORD, REVISIONS, SUMMARY, Archive
from reaudit.records.hashing import sha256_of
from reaudit.records.history import History
from reaudit.records.ledger import Ledger
from reaudit.records.record import Record
from reaudit.records.stamping import Succession, stamped, with_notice
from reaudit.records.storage import flush_to_disk

STAGING = ".partial"


def publish(archive: Archive, finished: Path, history: History, notice: Callable[..., str]) -> bool:
    """Return whether anything was written. An audit that equals the published one is not.

    `notice(succession, is_replaced=...)` gives the notice for the replaced or the new pages.
    """
    record = Record.model_validate_json((finished / RECORD).read_bytes())
    if undeclared := sorted({path.name for path in finished.iterdir()} - PUBLISHED_FILES):
        raise InputError(
            f"{finished / undeclared[0]} is not a file that an audit may publish, and could hold "
            "personal data. Remove it, and run again."
        )
    name = record.data.snapshot.name
    target = archive.folder / name
    if (target / PUBLICATION).exists() and not differing_files(finished, target):
        _enter(archive, name)
        return False

    def fill(draft: Path) -> None:
        shutil.copytree(finished, draft)
        (draft / HISTORY_USED).write_bytes(packed(history))
        earlier, revision = archive.record(name), _carry_over(target, draft / REVISIONS) + 1
        now = datetime.now(UTC).isoformat(timespec="seconds")
        succession = Succession(revision, now[:10], _verdict(target), _verdict(finished))
        replaces = notice(succession, is_replaced=False) if revision > 1 else ""
        for page in finished.glob("*.html"):
            (draft / page.name).write_bytes(with_notice(stamped(page, revision), replaces))
        if revision > 1:
            _mark_replaced(
                draft / REVISIONS / str(revision - 1), notice(succession, is_replaced=True)
            )
        publication = {
            "published_at": now,
            "revision": revision,
            "changed": record.differences(earlier) if earlier else [],
            "files": {
                path.name: sha256_of(draft / path.name) for path in sorted(finished.iterdir())
            },
        }
        (draft / PUBLICATION).write_text(json.dumps(publication, indent=1), encoding="utf-8")

    replace_folder(archive, name, fill)
    _enter(archive, name)
    return True


def _verdict(folder: Path) -> str:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return str(json.loads((folder / SUMMARY).read_bytes())["verdict"])
    return ""


def _mark_replaced(folder: Path, notice: str) -> None:
    """Adds the notice to a revision's pages, and records their hashes before and after.

    A page that was edited keeps its old hash, so that verification still finds the edit.
    """
    before = {
        page.name: sha256_of(page)
        for page in sorted(folder.glob("*.html"))
        if page.name in PUBLISHED_FILES
    }
    for page in map(folder.joinpath, before):
        page.write_bytes(with_notice(page.read_bytes(), notice))
    # A damaged audit also becomes a revision when it is made again.
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        publication = json.loads((folder / PUBLICATION).read_bytes())
        intact = dict(item for item in before.items() if item in publication["files"].items())
        publication["files"] |= {name: sha256_of(folder / name) for name in intact}
        publication["before_notice"] = intact
        (folder / PUBLICATION).write_text(json.dumps(publication, indent=1), encoding="utf-8")


def packed(history: History) -> bytes:
    return gzip.compress(history.model_dump_json().encode(), mtime=0)


def replace_folder(archive: Archive, name: str, fill: Callable[[Path], None]) -> None:
    """`fill` makes a snapshot's new folder, which then takes the place of any old one."""
    staging, target = archive.folder / STAGING, archive.folder / name
    draft, replaced = staging / "new" / name, staging / "old" / name
    try:
        fill(draft)
        for path in (*draft.rglob("*"), draft):
            flush_to_disk(path)
        if target.exists():
            replaced.parent.mkdir()
            target.rename(replaced)
        draft.rename(target)
        flush_to_disk(archive.folder)
    finally:
        recover(archive)


def withdraw(archive: Archive, name: str, delivered: list[str]) -> None:
    """Take an audit out of history. Its folder stays, and later reports name it."""
    if name not in (*archive.names(), *archive.lost()):
        raise InputError(f"History holds no audit of {name!r}.")
    if name in delivered:
        raise InputError(
            f"data/snapshots still holds {name}, and the next run would publish it again. "
            "Move or rename that file first."
        )
    ledger = _complete_ledger(archive)
    ledger.withdrawn = sorted([*ledger.withdrawn, name], key=time_order)
    ledger.save(archive.folder)


def _enter(archive: Archive, name: str) -> None:
    ledger = _complete_ledger(archive)
    ledger.published[name] = len(archive.breaches(name))
    ledger.withdrawn = [other for other in ledger.withdrawn if other != name]
    ledger.save(archive.folder)


def _complete_ledger(archive: Archive) -> Ledger:
    """With the audits that an earlier release, or a killed run, did not enter."""
    ledger = archive.ledger
    for name in sorted({*archive.names(), *archive.lost()} - {*ledger.published}, key=time_order):
        ledger.published[name] = 0
        with suppress(InputError):
            ledger.published[name] = len(archive.breaches(name))
    return ledger


def recover(archive: Archive) -> None:
    """Undo a publication that stopped before its last rename."""
    staging = archive.folder / STAGING
    for replaced in staging.glob("old/*"):
        if not (archive.folder / replaced.name).exists():
            replaced.rename(archive.folder / replaced.name)
    shutil.rmtree(staging, ignore_errors=True)


def differing_files(finished: Path, published: Path) -> list[str]:
    """Files that a user has added to the published folder, such as a signed copy, do not count."""
    return [
        path.name
        for path in sorted(finished.iterdir())
        if not (published / path.name).is_file() or stamped(published / path.name) != stamped(path)
    ]


def _carry_over(published: Path, revisions: Path) -> int:
    """Copy the published audit and its own revisions. Return the number that it gets."""
    if not published.exists():
        return 0
    if (published / REVISIONS).exists():
        shutil.copytree(published / REVISIONS, revisions)
    number = 1 + max((int(p.name) for p in revisions.glob("*") if p.name.isdecimal()), default=0)
    shutil.copytree(published, revisions / str(number), ignore=shutil.ignore_patterns(REVISIONS))
    return number
