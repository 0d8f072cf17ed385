"""Removes small cells from the audits that were published with them, and records the new hashes."""

import json
import shutil
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from reaudit.base.errors import InputError
from reaudit.base.published import TABLES
from reaudit.disclosure.months import stored_table
from reaudit.disclosure.stored import Redactor
from reaudit.records.archive import HISTORY_USED, PUBLICATION, SUMMARY, Archive, Redaction
from reaudit.records.backlog import Backlog
from reaudit.records.hashing import sha256_of
from reaudit.records.history import History
from reaudit.records.publishing import packed, recover, replace_folder
from reaudit.records.record import Record
from reaudit.records.storage import locked
from reaudit.records.verification import integrity_problems
from reaudit.report.context import Context
from reaudit.report.files.redaction import redacted_page, redacted_summary, replacements
from reaudit.report.files.workbook import WORKBOOK, workbook
from reaudit.tasks.overview import write_index

_ON_THE_PAGE = ("findings", "groups", "premises", "history", "changes", "drivers", "like_for_like")
"""The tables whose amounts a page gives outside its section on amounts."""


def redact(backlog: Backlog, min_people: int) -> dict[str, list[str]]:
    """Return the files that changed, for each audit or revision that was looked at."""
    archive, changed = backlog.archive, dict[str, list[str]]()
    with locked(backlog.project.state / "reports.lock"):
        recover(archive)
        places = archive.unredacted(min_people)
        for place in places:
            _require_intact(archive, place)
        for name in dict.fromkeys(place.split("/")[0] for place in places):
            own = {p: _redacted(archive, p, min_people) for p in places if p.split("/")[0] == name}
            for place, (files, _) in own.items():
                _keep_originals(archive.folder / place, backlog.project.unredacted / place, files)
                changed[place] = sorted(files)
            replace_folder(archive, name, partial(_rewrite, archive, own, min_people))
        if places:
            write_index(backlog)
    return changed


def _require_intact(archive: Archive, place: str) -> None:
    """New hashes would otherwise vouch for an edit."""
    record = archive.record(place)
    assert record is not None
    if problems := integrity_problems(archive, place, record, archive.history_used(place)):
        raise InputError(
            f"reports/{place}: {problems[0]} Nothing was redacted. Restore that folder from "
            "version control, or move it out of reports/, and run this again."
        )


def _redacted(archive: Archive, place: str, min_people: int) -> tuple[dict[str, bytes], History]:
    """The files that change, and the audit's history as it is to be kept."""
    record, used = archive.record(place), archive.history_used(place)
    assert record is not None
    if (params := record.settings()) is None:
        raise InputError(f"reports/{place} has params that this reaudit cannot read. Upgrade it.")
    texts = {name: archive.text(place, name) for name in archive.hashes(place) if name != WORKBOOK}
    redactor = Redactor(min_people, params)
    history = redactor.history(used)
    rules, new = redactor.audit(record.data.snapshot.name, texts)
    numbers = replacements(
        ((stored_table(texts, name), stored_table(new, name)) for name in _ON_THE_PAGE),
        rules.cells.scales,
        params.columns,
    )
    if new != {name: texts[name] for name in new}:
        today = datetime.now(UTC).date().isoformat()
        pages = (name for name in texts if name.endswith(".html"))
        new |= {name: redacted_page(texts[name], numbers, rules.strata, today) for name in pages}
        new[SUMMARY] = redacted_summary(texts[SUMMARY], numbers, rules.cells.rounded)
    files = {name: text.encode() for name, text in new.items() if text != texts[name]}
    if files and WORKBOOK in archive.hashes(place):
        files[WORKBOOK] = _workbook(texts | new, record, Context(rules.snapshot, params))
    if history != used:
        files[HISTORY_USED] = packed(history)
    return files, history


def _workbook(files: dict[str, str], record: Record, context: Context) -> bytes:
    tables = {
        name: stored_table(files, name)[text.partition("\n")[0].split(",")]
        for name in TABLES
        if (text := files.get(f"{name}.csv"))
    }
    return workbook(tables, record.responses, json.loads(files[SUMMARY])["headline"][0], context)


def _keep_originals(published: Path, kept: Path, files: dict[str, bytes]) -> None:
    """A file that an earlier redaction put there is the original, and stays."""
    for name in files:
        kept.mkdir(parents=True, exist_ok=True)
        if not (kept / name).exists():
            shutil.copyfile(published / name, draft := kept / f".{name}.partial")
            draft.replace(kept / name)


def _rewrite(
    archive: Archive,
    places: dict[str, tuple[dict[str, bytes], History]],
    min_people: int,
    draft: Path,
) -> None:
    shutil.copytree(archive.folder / draft.name, draft)
    for place, (files, history) in places.items():
        folder, hashes = draft.parent / place, archive.hashes(place)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        redaction = Redaction(
            at=datetime.now(UTC).isoformat(timespec="seconds"),
            suppress_below=min_people,
            replaced={name: hashes[name] for name in files if name in hashes},
            history_sha256=history.sha256,
        )
        publication = json.loads((folder / PUBLICATION).read_bytes())
        publication["files"] |= {name: sha256_of(folder / name) for name in redaction.replaced}
        publication.setdefault("redactions", []).append(redaction.model_dump())
        (folder / PUBLICATION).write_text(json.dumps(publication, indent=1), encoding="utf-8")
