"""Time is kept: rules stay with their months, and no finding can vanish."""

import json
import shutil

import pytest
from small_projects import (
    computed,
    contents,
    deliver,
    loans,
    new_project,
    page_text,
    published,
    set_param,
    shell,
    warm,
)

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.flows.verify import verify
from reaudit.records.archive import Archive
from reaudit.records.backlog import Backlog
from reaudit.records.recall import history_for

RUN = ("reaudit", "run", "--no-prefect")
GATE = (*RUN, "--fail-on", "breach")
UNCLEAR = {"ratio": 0.85, "rows": 80}

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("history")]


@pytest.fixture(scope="module")
def in_breach(tmp_path_factory):
    """January is in breach and awaits labels. February is too small to clear it."""
    project = new_project(tmp_path_factory.mktemp("breach"), normalize={"min_rows": 1000})
    deliver(project, "2026-01", loans(1, ratio=0.4).assign(repaid=None))
    deliver(project, "2026-02", loans(2, **UNCLEAR))
    computed(project)
    assert published(project, "2026-02", "summary.json")["open_findings"]
    return project


@pytest.fixture
def breached(in_breach, tmp_path):
    return Project(shutil.copytree(in_breach.root, tmp_path / "project"))


def screen(project, snapshot):
    return " ".join(published(project, snapshot, "summary.json")["headline"])


def params_of(project, snapshot):
    return published(project, snapshot, "record.json")["params"]


def index(project):
    return (project.reports / "index.html").read_text()


def recalled(project, name):
    backlog = Backlog(project)
    return history_for(backlog.archive, backlog.inbox.delivery(name), backlog.inbox.names)


def test_late_labels_do_not_bring_todays_cut_off_or_policy_to_their_month(breached):
    set_param(breached, "columns.decision.at_least", -0.1)
    set_param(breached, "policy.floor", 0.2)
    loans(1)[["id", "repaid"]].to_csv(breached.labels / "2026-01.csv", index=False)
    output = warm(breached.root, *RUN)
    assert "2026-01 keeps the rule that score is at least 0.3 and policy.floor at 0.80" in output
    assert published(breached, "2026-01", "publication.json")["changed"] == ["data"]
    assert screen(breached, "2026-01").startswith("Action needed")
    # The newest month's decisions are as much a fact, though its policy may still be set.
    newest = params_of(breached, "2026-02")
    assert (newest["columns"]["decision"]["at_least"], newest["policy"]["floor"]) == (0.3, 0.2)
    assert "the floor went from 0.80 to 0.20" in screen(breached, "2026-02")

    output = shell(breached.root, *RUN, "2026-01", "--restate")
    assert "2026-01 was restated, and no longer has a breach for female" in output
    assert screen(breached, "2026-01").startswith("Cleared")
    assert "needs a snapshot's name" in shell(breached.root, *RUN, "--restate", status=2)


def test_a_dated_change_reaches_its_own_months_only(breached):
    set_param(breached, "columns.decision.changes", {"2026-03": {"at_least": 0.5}})
    assert computed(breached) == {"2026-02": set()}
    deliver(breached, "2026-03", loans(3))
    assert "The cut-off rose from 0.3 to 0.5 after 2026-02" in shell(breached.root, "dvc", "repro")
    assert verify(breached, "2026-03").is_reproduced

    set_param(breached, "columns.decision.changes", {"2026-03": {"at_least": 0.6}})
    assert computed(breached) == {"2026-03": set()}
    set_param(breached, "columns.decision.changes", {"2026-02": {"at_least": 0.5}})
    computed(breached, "2026-02")
    assert params_of(breached, "2026-02")["columns"]["decision"]["at_least"] == 0.5


def test_months_named_before_their_year_are_audited_in_time_order(tmp_path):
    project = new_project(tmp_path, normalize={"min_rows": 1000})
    for seed, (name, ratio) in enumerate({"11-2026": 1, "12-2026": 1, "01-2027": 0.3}.items()):
        deliver(project, name, loans(seed, ratio))
    assert "01-2027/report.html" in warm(project.root, *GATE, status=3)
    assert Archive(project).history_used("01-2027").months[-1].snapshot == "12-2026"
    for name in ("March", "April"):
        deliver(project, name, loans(9))
    assert "no year of four digits" in warm(project.root, *RUN, status=2)


@pytest.mark.parametrize("has_ledger", [True, False])
@pytest.mark.parametrize("lose", [lambda folder: (folder / "record.json").unlink(), shutil.rmtree])
def test_a_lost_audit_stops_the_run(breached, lose, has_ledger):
    (breached.snapshots / "2026-01.csv").unlink()
    lose(breached.reports / "2026-01")
    if not has_ledger:
        (breached.reports / "ledger.json").unlink()
    with pytest.raises(InputError, match=r"reports/2026-01/record\.json is gone.*withdraw 2026-01"):
        recalled(breached, "2026-02")


def test_the_newest_audit_cannot_be_lost_unnoticed_either(breached):
    (breached.snapshots / "2026-02.csv").unlink()
    shutil.rmtree(breached.reports / "2026-02")
    assert "2026-02 was published" in warm(breached.root, *GATE, status=2)
    assert "its record is gone" in index(breached)


def test_a_lost_audit_whose_file_is_there_is_made_again(breached):
    shutil.rmtree(breached.reports / "2026-01")
    with pytest.raises(InputError, match="audits it again"):
        recalled(breached, "2026-02")
    warm(breached.root, *GATE, status=3)


def test_a_withdrawn_audit_is_named_ever_after(breached):
    assert "still holds" in shell(breached.root, "reaudit", "withdraw", "2026-01", status=2)
    (breached.snapshots / "2026-01.csv").unlink()
    shell(breached.root, "reaudit", "withdraw", "2026-01")
    output = warm(breached.root, *GATE)
    assert "The audit of 2026-01 was withdrawn from history. It had 1 confirmed breach." in output
    assert "Withdrawn from history: 2026-01" in index(breached)


@pytest.mark.parametrize(
    ("file", "edit"),
    [
        ("counts.csv", lambda text: b"\n".join(text.split(b"\n")[:-2]) + b"\n"),
        ("counts.csv", lambda text: text.decode().replace("female", "fémale").encode("cp1252")),
        ("memory.json", lambda text: text.replace(b"female", b"other")),
        ("record.json", lambda text: text.replace(b'"floor": 0.8', b'"floor": 0.2')),
        ("profile.json", lambda text: b""),
        ("features.csv", lambda text: text + b"\n"),
        ("publication.json", lambda text: b"[]"),
    ],
)
def test_history_is_checked_against_its_hashes(breached, file, edit):
    path = breached.reports / "2026-01" / file
    path.write_bytes(edit(path.read_bytes()))
    with pytest.raises(InputError, match=f"reports/2026-01/{file} .*Restore it"):
        recalled(breached, "2026-02")


def test_edited_history_ends_the_run_and_the_remedy_works(breached):
    (breached.reports / "2026-01" / "profile.json").write_text("")
    before = contents(breached.reports / "2026-02")
    set_param(breached, "columns.decision.at_least", -1)
    output = warm(breached.root, *RUN, status=2)
    assert "reports/2026-01/profile.json is not as it was" in output
    assert "audit it again with `reaudit run 2026-01`" in output
    warm(breached.root, *GATE, "2026-01", status=3)
    warm(breached.root, *GATE, status=3)
    assert contents(breached.reports / "2026-02") == before


def test_verify_notices_an_audit_made_from_history_that_was_never_published(breached):
    path = breached.reports / "2026-01" / "publication.json"
    publication = json.loads(path.read_bytes())
    publication["files"]["counts.csv"] = "0" * 64
    path.write_text(json.dumps(publication))
    assert verify(breached, "2026-02").problems == [
        "It was made from a counts.csv that 2026-01 never published."
    ]


def test_a_restated_month_that_gains_a_breach_is_told_at_once(project):
    deliver(project, "2026-01", loans(1, ratio=0.4))
    told = "2026-01 was restated, and now has a breach for female (sex) on the impact ratio"
    assert told in warm(project.root, *GATE, status=3)
    assert told in index(project) and "Out of date" in index(project)
    shell(project.root, *RUN, "2026-02", "--restate")
    assert told in index(project) and "Out of date" not in index(project)


def test_a_restated_month_that_loses_its_breach_leaves_no_finding_in_the_index(breached):
    set_param(breached, "policy.always_valid", "never")
    computed(breached)
    deliver(breached, "2026-01", loans(1))
    output = warm(breached.root, *GATE)
    assert "no longer has a breach" in output and "which is now out of date" in output
    assert "no problem is open" in index(breached) and 'class="problem ' not in index(breached)


def test_a_later_audits_own_breach_stands_until_that_is_restated_too(breached):
    """February's test over all months confirmed it, on January as it then was."""
    deliver(breached, "2026-01", loans(1))
    warm(breached.root, *GATE, status=3)
    assert "1 problem is open" in index(breached) and index(breached).count('class="problem ') == 1
    shell(breached.root, *GATE, "2026-02", "--restate")


def test_deleting_the_newest_file_does_not_reopen_the_gate(project):
    deliver(project, "2026-03", loans(3, ratio=0.3))
    computed(project)
    (project.snapshots / "2026-03.csv").unlink()
    warm(project.root, *GATE, status=3)


def test_a_broken_month_is_named_by_the_next(breached):
    deliver(breached, "2026-03", loans(3).drop(columns="score"))
    deliver(breached, "2026-04", loans(4))
    warm(breached.root, *RUN, status=2)
    assert "There is no audit of 2026-03, so no figure" in page_text(breached, "2026-04")


@pytest.mark.parametrize("copy", ["signed", "2026-01 copy"])
def test_a_copied_folder_is_passed_over(breached, copy):
    shutil.copytree(breached.reports / "2026-01", breached.reports / copy)
    before = index(breached)
    assert computed(breached) == {"2026-02": set()}
    assert index(breached) == before


@pytest.mark.slow
def test_a_looser_tolerance_does_not_clear_a_month_whose_file_comes_again(tmp_path):
    """J5. Women's debt is 1 higher than men's."""
    debt = {"debt": {"better": "lower", "tolerance": 0.1}}
    columns = {"amounts": debt, "protected": {"sex": {"reference": "male"}}, "id": "id"}
    project = new_project(tmp_path, (1, 2), columns=columns, normalize={"min_rows": 1000})
    computed(project)
    set_param(project, "columns.amounts.debt.tolerance", 5)
    deliver(project, "2026-01", loans(1)[::-1])
    output = warm(project.root, *RUN)
    assert "2026-01 keeps its tolerance for debt (0.1), as it was published" in output
    assert screen(project, "2026-01").startswith("Action needed")
    announced = "was restated, and no longer has a breach for female (sex) on the gap in debt. Its "
    announced += "settings were changed too: the tolerance for debt went from 0.1 to 5."
    assert f"2026-02 {announced}" in output and announced in index(project)
