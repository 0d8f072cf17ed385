"""`dvc repro` and the flow share one graph, one lock file and one cache."""

import json
import shutil

import pytest
import yaml
from small_projects import (
    commit_all,
    computed,
    contents,
    deliver,
    loans,
    run_by_dvc,
    set_param,
    shell,
    start,
    wait_until,
)

from reaudit.flows.audit import audit

pytestmark = pytest.mark.xdist_group("small project")

EXPERIMENT = ("dvc", "exp", "run", "--temp", "-S", "report.title=Trial", "-C", "data/snapshots")


@pytest.mark.slow
def test_dvc_recomputes_nothing_after_the_flow(project):
    assert run_by_dvc(shell(project.root, "dvc", "repro")) == set()
    assert set(json.loads(shell(project.root, "dvc", "status", "--json"))) == {"select", "publish"}


def test_a_cold_dvc_run_gives_the_flows_files_and_the_flow_waits_for_it(project, socket_guard):
    """The two runs also differ in their processes' hash seeds."""
    expected = contents(project.reports / "2026-02")
    for folder in (project.work, project.root / ".dvc/cache", project.reports / "2026-02"):
        shutil.rmtree(folder)

    dvc = start(project.root, "dvc", "repro", PYTHONHASHSEED=1, **socket_guard)
    wait_until((project.work / "ingest").exists)
    assert computed(project) == {"2026-02": set()}
    output = dvc.communicate()[0]

    assert dvc.returncode == 0, output
    assert {"ingest", "represent@leace", "report"} <= run_by_dvc(output)
    assert f"\n{project.reports / '2026-02' / 'report.html'}\n" in output
    found = contents(project.reports / "2026-02")
    del expected["publication.json"], found["publication.json"]
    assert found == expected


@pytest.mark.slow
def test_dvc_restores_what_the_flow_cached_and_names_waiting_snapshots(project):
    deliver(project, "2026-03", loans(3))
    output = shell(project.root, "dvc", "repro", REAUDIT_SNAPSHOT="2026-01")
    assert run_by_dvc(output) == set()
    assert "Waiting for `reaudit run`: 2026-03" in output
    assert "2026-03" in (project.reports / "index.html").read_text()


@pytest.mark.slow
def test_metrics_plots_and_experiments_work_in_a_subfolder_of_a_repository(project):
    commit_all(project.root.parent)
    shell(project.root, "reaudit", "refresh")
    metrics = json.loads(shell(project.root, "dvc", "metrics", "show", "--json"))
    assert metrics[""]["data"]["data/work/report/metrics.json"]["data"]
    plots = json.loads(shell(project.root, "dvc", "plots", "show", "--json"))
    points = plots["data"]["frontier"][0]["content"]["data"]["values"]
    assert points and all(0 <= point["accuracy"] <= 1 for point in points)

    reports = contents(project.reports)
    output = shell(project.root, *EXPERIMENT, "-C", "data/labels")
    assert run_by_dvc(output) == {"report"}
    assert "An experiment publishes nothing." in output
    assert shell(project.root, "git", "status", "--porcelain") == ""

    shell(project.root, "dvc", "exp", "run", "-S", "report.title=Trial")
    assert "Trial" in (project.work / "report/published/report.html").read_text()
    assert contents(project.reports) == reports


@pytest.mark.slow
def test_the_flow_runs_a_users_own_stage_and_refresh_keeps_a_copy(project):
    path = project.root / "dvc.yaml"
    graph = yaml.safe_load(path.read_text())
    graph["stages"]["copy"] = {
        "cmd": "cp data/work/report/metrics.json copied.json",
        "deps": ["data/work/report"],
        "outs": ["copied.json"],
    }
    path.write_text(yaml.safe_dump(graph))
    assert computed(project) == {"2026-02": {"copy"}}
    assert (project.root / "copied.json").exists()

    # As an earlier version might have had it.
    del graph["stages"]["study"]["params"]
    path.write_text(yaml.safe_dump(graph))
    set_param(project, "report.title", "Loans")
    assert "Run `reaudit refresh`" in shell(project.root, "dvc", "repro", status=255)
    shell(project.root, "reaudit", "refresh")
    assert "copied.json" in (project.root / "dvc.yaml.old").read_text()
    assert "reaudit refresh" not in shell(project.root, "dvc", "repro")


@pytest.mark.slow
def test_a_users_stage_fails_at_its_first_failing_line_under_both_runners(project):
    path = project.root / "dvc.yaml"
    graph = yaml.safe_load(path.read_text())
    lines = 'echo "$DVC_STAGE" > began\nfalse\ntouch ended'
    graph["stages"]["own"] = {"cmd": lines, "deps": ["data/work/report"]}
    path.write_text(yaml.safe_dump(graph))
    assert "failed to run: false" in audit(project).failures["2026-02"].detail
    assert (project.root / "began").read_text() == "own\n"
    assert "failed to run: false" in shell(project.root, "dvc", "repro", status=255)
    assert not (project.root / "ended").exists()


@pytest.mark.slow
def test_late_labels_reach_experiments_and_the_remote(project, tmp_path):
    def pushed():
        shell(project.root, "dvc", "push")
        return contents(tmp_path / "remote").values()

    labels = project.labels / "2026-02.csv"
    loans(2)[["id", "repaid"]].to_csv(labels, index=False)
    shell(project.root, "git", "init", "--quiet")
    computed(project)
    commit_all(project.root)
    assert "Add `-C data/labels`" in shell(project.root, *EXPERIMENT, status=255)
    assert run_by_dvc(shell(project.root, *EXPERIMENT, "-C", "data/labels")) == {"report"}

    shell(project.root, "dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    shell(project.root, "dvc", "add", "data/labels")
    for name, command in {"a": ("reaudit", "run", "--no-prefect"), "b": ("dvc", "repro")}.items():
        (later := project.labels / f"{name}.csv").write_text(f"id,repaid\n{name},yes\n")
        shell(project.root, *command)
        assert later.read_bytes() in pushed()

    shutil.rmtree(project.labels)
    assert "Fetch it with `dvc pull --allow-missing`" in shell(
        project.root, "dvc", "repro", "select", status=255
    )
    assert audit(project).failures
