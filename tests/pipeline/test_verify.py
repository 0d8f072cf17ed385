"""Recomputing a published audit, in its own project and in a second clone."""

import json

import pytest
from small_projects import (
    commit_all,
    computed,
    contents,
    deliver,
    loans,
    run_by_dvc,
    set_param,
    shell,
)

from reaudit.base.errors import InputError
from reaudit.flows.verify import verify
from reaudit.records.hashing import sha256_of


def test_it_uses_the_records_params_and_history_not_todays(project):
    deliver(project, "2026-01", loans(1, ratio=0.4))
    set_param(project, "policy.floor", 0.9)
    computed(project)
    before = contents(project.reports)
    comparison = verify(project, "2026-02", revision=1)
    assert comparison.matches and comparison.remarks == [] and comparison.tables >= 5
    assert contents(project.reports) == before
    assert list(project.scratch.iterdir()) == []


def test_an_altered_figure_is_found_even_if_its_hash_was_altered_too(project):
    folder = project.reports / "2026-02"
    counts = (folder / "groups.csv").read_text()
    assert ",200," in counts
    (folder / "groups.csv").write_text(counts.replace(",200,", ",201,", 1))
    publication = json.loads((folder / "publication.json").read_text())
    publication["files"]["groups.csv"] = sha256_of(folder / "groups.csv")
    (folder / "publication.json").write_text(json.dumps(publication))
    (folder / "report.html").write_text("All is well.")

    page, table = verify(project, "2026-02").problems
    assert page == "report.html has been changed or removed since it was published."
    assert table.startswith("groups.csv differs") and "'201', and is now '200'" in table


def test_it_says_when_the_raw_file_is_gone_or_another(project):
    deliver(project, "2026-02", loans(9))
    with pytest.raises(InputError, match=r"2026-02\.csv is not the file that was audited"):
        verify(project, "2026-02")
    (project.snapshots / "2026-01.csv").unlink()
    assert "2026-01.csv is gone" in shell(project.root, "reaudit", "verify", "2026-01", status=2)
    assert "holds no audit" in shell(project.root, "reaudit", "verify", "../data", status=2)


def test_a_second_clone_pulls_and_verifies_an_older_month(project, tmp_path):
    root = project.root
    shell(root, "git", "init", "--quiet")
    shell(root, "reaudit", "refresh")
    shell(root, "dvc", "add", "data/snapshots")
    shell(root, "dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    deliver(project, "2026-03", loans(3))
    assert list(computed(project)) == ["2026-03"]
    assert "nfiles: 3" in (root / "data" / "snapshots.dvc").read_text()
    assert run_by_dvc(shell(root, "dvc", "repro")) == set()
    shell(root, "dvc", "push")
    commit_all(root)
    assert ".csv" not in shell(root, "git", "ls-files", "data")

    shell(tmp_path, "git", "clone", "--quiet", root, "second")
    shell(tmp_path / "second", "dvc", "pull")
    output = shell(tmp_path / "second", "reaudit", "verify", "2026-02")
    assert "The published audit of 2026-02 matches" in output
