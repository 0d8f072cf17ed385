"""Which files count as snapshots, in what order, and with what hash."""

import hashlib
import os

import pytest

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.records import hashing
from reaudit.records.inbox import Inbox


def inbox_of(folder, *names):
    for name in names:
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "data" / name).write_text(name)
    return Inbox(Project(folder))


def test_names_sort_with_digits_as_numbers_and_clutter_is_left_out(tmp_path):
    snapshots = ["2026-10.csv.gz", "2026-9.xlsx", "2025-12.parquet/part-0.parquet"]
    clutter = [".DS_Store", "~$2026-9.xlsx", "README.md", "2026-11.csv.part", "2026-9.xlsx.dvc"]
    inbox = inbox_of(tmp_path, *(f"snapshots/{name}" for name in snapshots + clutter))
    assert inbox.names == ["2025-12", "2026-9", "2026-10"]


def test_late_labels_join_their_snapshot_by_name_and_strays_are_named(tmp_path):
    inbox = inbox_of(tmp_path, "snapshots/a.csv", "labels/a.xlsx", "labels/b.csv")
    assert inbox.delivery("a").labels.path == "data/labels/a.xlsx"
    assert inbox.unmatched() == ["data/labels/b.csv"]


@pytest.mark.parametrize("name", ["../a", "index.html", "b"])
def test_a_name_that_is_no_snapshot_is_refused(tmp_path, name):
    with pytest.raises(InputError):
        inbox_of(tmp_path, "snapshots/a.csv", "snapshots/index.html.csv").delivery(name)


def test_a_folders_hash_covers_names_and_contents(tmp_path):
    (tmp_path / "a").write_text("1")
    hashes = [hashing.sha256_of(tmp_path)]
    (tmp_path / "a").write_text("2")
    hashes.append(hashing.sha256_of(tmp_path))
    (tmp_path / "a").rename(tmp_path / "b")
    assert len({*hashes, hashing.sha256_of(tmp_path)}) == 3


def test_a_remembered_hash_does_not_outlive_an_edit_that_keeps_size_and_date(tmp_path, monkeypatch):
    monkeypatch.setattr(hashing, "SETTLED_NS", 0)
    path, store = tmp_path / "rows.csv", tmp_path / "hashes.json"
    path.write_text("1")
    hashing.HashCache(store).sha256_of(path)
    assert store.exists()
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("2")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert hashing.HashCache(store).sha256_of(path) == hashlib.sha256(b"2").hexdigest()
