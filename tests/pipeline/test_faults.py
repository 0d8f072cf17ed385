"""Bad months, full disks, broken lock files and runs that collide."""

import errno
import json
import os
import signal
import threading

import psutil
import pytest
from small_projects import (
    computed,
    contents,
    deliver,
    loans,
    published,
    run_by_dvc,
    set_param,
    shell,
    start,
)

from reaudit.base.errors import InputError
from reaudit.flows.audit import audit, on_threads
from reaudit.flows.repository import WAITING, open_repository
from reaudit.records.backlog import Backlog
from reaudit.records.storage import locked
from reaudit.tasks import count
from reaudit.tasks.runner import main, run_stage

pytestmark = pytest.mark.slow

RUN = ("reaudit", "run", "--no-prefect")


def index(project):
    return (project.reports / "index.html").read_text()


def test_a_bad_month_is_reported_and_blocks_no_other(project):
    set_param(project, "normalize.window", 2)
    bad = loans(3)
    bad.loc[0, "repaid"] = "private remark"
    deliver(project, "2026-03", bad)
    deliver(project, "2026-04", loans(4))

    outcome = audit(project)
    assert outcome.audited == ["2026-04"]
    assert "private remark" in outcome.failures["2026-03"].detail
    assert "stopped while reading its file" in index(project)
    assert b"private remark" not in b"".join(contents(project.reports).values())

    deliver(project, "2026-03", loans(3))
    assert list(computed(project)) == ["2026-03", "2026-04"]
    assert "stopped" not in index(project)


@pytest.mark.parametrize(("command", "status"), [(RUN, 2), (("dvc", "repro"), 255)])
def test_after_a_month_with_no_rows_last_months_report_is_not_current(project, command, status):
    deliver(project, "2026-03", loans(3).head(0))
    output = shell(project.root, *command, status=status)
    assert "0 rows" in output or "no rows" in output
    assert "normalize" not in output and "report.html" not in output
    assert "2026-03" in index(project) and "Its last audit stopped" in index(project)
    assert not (project.reports / "2026-03").exists()
    stale = ("dvc", "repro", "--single-item", "publish")
    assert "not of the selected audit" in shell(project.root, *stale, status=255)


def test_bad_params_mark_the_newest_report_until_they_are_mended(project):
    set_param(project, "policy.floor", 8)
    assert "policy.floor" in shell(project.root, "reaudit", "run", status=2)
    assert "Its last audit stopped" in index(project)
    set_param(project, "policy.floor", 0.8)
    assert computed(project) == {"2026-02": set()}
    assert "stopped" not in index(project)


def test_two_files_of_one_name_are_refused_by_both_runners(project):
    loans(1).to_parquet(project.snapshots / "2026-01.parquet")
    assert "same snapshot name" in shell(project.root, "dvc", "repro", status=255)
    outcome = audit(project)
    assert "same snapshot name" in outcome.failures["2026-01"].detail
    assert outcome.audited == ["2026-02"]


def test_a_snapshot_that_grows_during_the_run_is_not_published(project):
    deliver(project, "2026-03", loans(3).head(300))

    def finish_copying_after_select(snapshot, steps, run):
        def run_then_copy(step):
            result = run(step)
            deliver(project, "2026-03", loans(3))
            return result

        on_threads(snapshot, steps, run_then_copy)

    outcome = audit(project, execute=finish_copying_after_select)
    assert "changed while it was being audited" in outcome.failures["2026-03"].detail
    assert not (project.reports / "2026-03").exists()
    computed(project)
    assert published(project, "2026-03", "record.json")["rows_read"] == 400


@pytest.mark.parametrize(("kilobytes", "cause"), [(20, "disk full"), (1000, "File too large")])
def test_a_full_disk_gives_a_message_and_loses_nothing(project, kilobytes, cause):
    reports = contents(project.reports, "*/*")
    deliver(project, "2026-03", loans(3, rows=100_000))
    # Larger writes fail as on a full disk: first DVC's own database, then a stage's rows.
    output = shell(project.root, "bash", "-c", f"ulimit -f {kilobytes}; {' '.join(RUN)}", status=2)
    assert cause in output
    assert contents(project.reports, "*/*") == reports
    deliver(project, "2026-03", loans(3))
    assert list(computed(project)) == ["2026-03"]


def test_a_stage_that_cannot_write_leaves_no_output(project, monkeypatch, capsys):
    def fill_the_disk(stage):
        (stage.out / "half").write_text("written")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(project.work)
    monkeypatch.setattr(count, "run", fill_the_disk)
    monkeypatch.chdir(project.root)
    assert main(["count"]) == 2
    assert "No space left on device" in capsys.readouterr().err
    assert contents(project.work) == before


def test_a_stage_whose_inputs_change_meanwhile_leaves_no_output(project, monkeypatch):
    monkeypatch.setattr(count, "run", lambda stage: stage.input("select", "stages.json").touch())
    with pytest.raises(InputError, match="changed while it ran"):
        run_stage(project, "count")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dvc.lock", ""),
        ("dvc.lock", "schema: '2.0'\nstages:\n  select:\n    cmd: [python"),
        (".dvc/tmp/rwlock", ""),
    ],
)
def test_lock_files_cut_short_by_a_kill_are_mended(project, name, text):
    (project.root / name).write_text(text)
    assert computed(project) == {"2026-02": set()}


def test_refresh_mends_what_a_killed_dvc_left_and_nothing_runs_on(project):
    dvc = start(project.root, "dvc", "repro")
    while not dvc.stdout.readline().startswith("Stage 'ingest'"):
        assert dvc.poll() is None
    dvc.send_signal(signal.SIGSTOP)
    for name in ("dvc.lock", ".dvc/tmp/rwlock"):
        (project.root / name).write_text("")
    dvc.kill()
    dvc.communicate()
    commands = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
    assert not any(str(project.root) in command for command in commands)
    shell(project.root, "reaudit", "refresh")
    assert run_by_dvc(shell(project.root, "dvc", "repro")) == set()


@pytest.mark.parametrize("command", [RUN, ("dvc", "repro")])
def test_an_empty_folder_in_the_run_cache_is_no_obstacle(project, command):
    for entry in project.root.glob(".dvc/cache/runs/*/*/*"):
        if b"reaudit.tasks ingest" in entry.read_bytes():
            entry.unlink()
    output = shell(project.root, *command, REAUDIT_SNAPSHOT="2026-01")
    assert "400 of 400 rows kept" in output


def test_a_dead_runs_claim_does_not_block_though_its_pid_was_reused(project):
    path, living = project.root / ".dvc/tmp/rwlock", psutil.Process().parent()
    claim = {str(project.work / "select"): {"pid": living.pid, "cmd": "dvc repro"}}
    path.write_text(json.dumps({"write": claim}))
    os.utime(path, (0, living.create_time() - 60))
    assert computed(project) == {"2026-02": set()}


def test_select_waits_for_a_stage_that_outlived_its_run(project):
    select = threading.Thread(target=run_stage, args=(project, "select"))
    with locked(project.state / "stages.lock", shared=True):
        select.start()
        select.join(1)
        assert select.is_alive()
    select.join()
    assert Backlog(project).failures() == {}


def test_a_second_run_waits_or_stops_plainly(project):
    with open_repository(project):
        second = start(project.root, *RUN)
        assert second.stdout.readline().strip() == WAITING
        assert "Unable to acquire lock" in shell(project.root, "dvc", "repro", status=255)
    output = second.communicate()[0]
    assert second.returncode == 0
    assert output.splitlines()[-1] == str(project.reports / "2026-02" / "report.html")
