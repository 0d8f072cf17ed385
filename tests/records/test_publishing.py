"""A publication stopped at any step leaves the old audit or the new one, whole."""

import os
import sys
from itertools import count

import pytest
from small_projects import contents

from reaudit.base.project import Project
from reaudit.reading.account import Account
from reaudit.records.archive import Archive
from reaudit.records.code import Code
from reaudit.records.history import History
from reaudit.records.plan import Plan
from reaudit.records.publishing import publish, recover
from reaudit.records.record import Record
from reaudit.records.selection import Delivery, Selection, SourceFile
from reaudit.report.pages.revisions import notice


def finished_audit(folder, text):
    folder.mkdir()
    delivery = Delivery(name="march", rows=SourceFile(path="march.csv", sha256=text))
    plan = Plan(fingerprints={}, code=Code(sha256="", versions={}), params={}, scheduler=None)
    record = Record.of(
        Selection(snapshot=delivery), History(), plan, Account(rows_read=1), [], {}, []
    )
    (folder / "record.json").write_text(record.model_dump_json())
    for name in ("counts.csv", "report.html"):
        (folder / name).write_text(text)
    (folder / "memory.json").write_text('{"breached": []}')
    return folder


def publish_but_die(archive, finished, step):
    """End the process without warning before its n-th file operation. Return whether it did."""
    if (child := os.fork()) == 0:
        steps = count()

        def die_in_turn(event, arguments):
            if event.startswith(("open", "os.", "shutil.")) and next(steps) == step:
                os._exit(9)

        sys.addaudithook(die_in_turn)
        try:
            publish(archive, finished, History(), notice)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.slow
def test_a_kill_before_any_file_operation_loses_nothing(tmp_path):
    old, new = (finished_audit(tmp_path / text, text) for text in ("old", "new"))
    survivors = set()
    for step in count():
        archive = Archive(Project(tmp_path / str(step)))
        publish(archive, old, History(), notice)
        was_killed = publish_but_die(archive, new, step)

        recover(archive)
        found = contents(archive.folder / "march")
        survivors.add(survivor := found["counts.csv"].decode())
        assert contents(tmp_path / survivor).items() <= found.items()
        assert publish(archive, new, History(), notice) == (survivor == "old")
        assert contents(old).items() <= contents(archive.folder / "march/revisions/1").items()
        assert [path.name for path in archive.folder.glob("*/")] == ["march"]
        assert archive.ledger.published == {"march": 0}
        assert not (archive.folder / "march/revisions/2").exists()
        if not was_killed:
            break
    assert survivors == {"old", "new"}


def test_revisions_are_numbered_and_never_nested(tmp_path):
    archive = Archive(Project(tmp_path))
    for text in ("first", "second", "third"):
        publish(archive, finished_audit(tmp_path / text, text), History(), notice)
    assert contents(archive.folder / "march", "**/counts.csv") == {
        "revisions/1/counts.csv": b"first",
        "revisions/2/counts.csv": b"second",
        "counts.csv": b"third",
    }
