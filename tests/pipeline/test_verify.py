"""Recomputing a published audit, in its own project and in a second clone."""

import json

import pytest
from small_projects import (
    commit_all,
    computed,
    contents,
    deliver,
    forge,
    loans,
    published,
    run_by_dvc,
    set_param,
    shell,
    warm,
)

from reaudit.base.errors import InputError
from reaudit.flows.verify import verify
from reaudit.records.record import METHODS

pytestmark = pytest.mark.xdist_group("small project")


@pytest.mark.slow
def test_it_uses_the_records_params_and_history_not_todays(project):
    deliver(project, "2026-01", loans(1, ratio=0.4))
    set_param(project, "policy.floor", 0.9)
    computed(project)
    before = contents(project.reports)
    comparison = verify(project, "2026-02", revision=1)
    assert comparison.is_reproduced and comparison.remarks == [] and comparison.tables >= 5
    assert contents(project.reports) == before
    assert list(project.scratch.iterdir()) == []


def test_an_altered_figure_is_found_even_if_its_hash_was_altered_too(project):
    folder = project.reports / "2026-02"
    counts = (folder / "groups.csv").read_text()
    assert ",200," in counts
    forge(folder / "groups.csv", counts.replace(",200,", ",201,", 1))
    (folder / "report.html").write_text("All is well.")

    page, table = verify(project, "2026-02").problems
    assert page == "report.html has been changed or removed since it was published."
    assert table.startswith("groups.csv differs") and "'201', and is now '200'" in table


def as_if_older(project, edit=lambda record: None):
    """Makes February's record that of other code, with an earlier version of the methods."""
    record = published(project, "2026-02", "record.json")
    record["methods"], record["code"]["sha256"] = METHODS - 1, "0" * 64
    edit(record)
    forge(project.reports / "2026-02" / "record.json", json.dumps(record))


@pytest.mark.slow
def test_other_methods_list_the_verdict_and_the_statuses_that_differ(project):
    folder = project.reports / "2026-02"
    as_if_older(project)
    summary, findings = published(project, "2026-02", "summary.json"), folder / "findings.csv"
    forge(folder / "summary.json", json.dumps(summary | {"verdict": "action"}))
    forge(findings, findings.read_text().replace(",cleared,", ",breach,", 1))
    output = warm(project.root, "reaudit", "verify", "2026-02")
    assert f"the verdict is '{summary['verdict']}'; it was published as 'action'." in output
    assert "female (sex), decision, impact_ratio" in output
    assert output.count(": was ") == output.count(": was breach, now cleared") == 1
    assert "Files intact, but methods differ" in output and "match" not in output
    assert f"the release that has methods version {METHODS - 1}" in output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (lambda record: record["params"]["policy"].update(floor=7), "policy.floor"),
        (lambda record: record["params"]["columns"]["label"].update(name="paid"), "'paid'"),
    ],
    ids=["params", "file"],
)
def test_input_that_only_other_methods_took_is_intact_with_the_reason(project, edit, reason):
    as_if_older(project, edit)
    found = verify(project, "2026-02")
    assert found.is_intact and not found.is_reproduced
    (remark,) = found.remarks
    assert remark.startswith("Today's methods refuse") and reason in remark

    (project.reports / "2026-02" / "report.html").write_text("All is well.")
    assert "Mismatch" in warm(project.root, "reaudit", "verify", "2026-02", status=1)


@pytest.mark.slow
def test_input_that_the_same_methods_refuse_gets_no_pass(project):
    path, record = (
        project.reports / "2026-02/record.json",
        published(project, "2026-02", "record.json"),
    )
    record["params"]["policy"]["floor"] = 7
    path.write_text(json.dumps(record))
    assert verify(project, "2026-02").problems == [
        "record.json has been changed or removed since it was published."
    ]
    forge(path, json.dumps(record))
    with pytest.raises(InputError, match="could not be recomputed"):
        verify(project, "2026-02")


def test_an_edited_version_of_the_methods_does_not_switch_off_the_comparison(project):
    record = published(project, "2026-02", "record.json") | {"methods": METHODS - 1}
    forge(project.reports / "2026-02" / "record.json", json.dumps(record))
    assert verify(project, "2026-02").problems == [
        "record.json names the installed code, but another version of the methods."
    ]


@pytest.mark.slow
def test_it_says_when_the_raw_file_is_gone_or_another(project):
    deliver(project, "2026-02", loans(9))
    with pytest.raises(InputError, match=r"2026-02\.csv is not the file that was audited"):
        verify(project, "2026-02")
    (project.snapshots / "2026-01.csv").unlink()
    assert "2026-01.csv is gone" in shell(project.root, "reaudit", "verify", "2026-01", status=2)
    assert "holds no audit" in shell(project.root, "reaudit", "verify", "../data", status=2)


@pytest.mark.slow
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
    shell(tmp_path / "second", "dvc", "pull", "--allow-missing")
    output = shell(tmp_path / "second", "reaudit", "verify", "2026-02")
    assert "Reproduced: the published audit of 2026-02 matches" in output
