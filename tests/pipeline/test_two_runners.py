"""`dvc repro` and the flow share one graph, one lock file and one cache."""

import json
import shutil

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


def test_dvc_restores_what_the_flow_cached_and_names_waiting_snapshots(project):
    deliver(project, "2026-03", loans(3))
    output = shell(project.root, "dvc", "repro", REAUDIT_SNAPSHOT="2026-01")
    assert run_by_dvc(output) == set()
    assert "Waiting for `reaudit run`: 2026-03" in output
    assert "2026-03" in (project.reports / "index.html").read_text()


def test_metrics_plots_and_experiments_work_in_a_subfolder_of_a_repository(project):
    commit_all(project.root.parent)
    shell(project.root, "reaudit", "refresh")
    metrics = json.loads(shell(project.root, "dvc", "metrics", "show", "--json"))
    assert metrics[""]["data"]["data/work/report/metrics.json"]["data"]
    plots = json.loads(shell(project.root, "dvc", "plots", "show", "--json"))
    points = plots["data"]["frontier"][0]["content"]["data"]["values"]
    assert points and all(0 <= point["accuracy"] <= 1 for point in points)

    reports = contents(project.reports)
    experiment = ("dvc", "exp", "run", "--temp", "-C", "data/snapshots", "-S", "report.title=Trial")
    output = shell(project.root, *experiment)
    assert run_by_dvc(output) == {"report"}
    assert "An experiment publishes nothing." in output
    assert shell(project.root, "git", "status", "--porcelain") == ""

    shell(project.root, "dvc", "exp", "run", "-S", "report.title=Trial")
    assert "Trial" in (project.work / "report/published/report.html").read_text()
    assert contents(project.reports) == reports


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
    assert "`reaudit refresh` updates it" in shell(project.root, "dvc", "repro")
    shell(project.root, "reaudit", "refresh")
    assert "copied.json" in (project.root / "dvc.yaml.old").read_text()
    assert "reaudit refresh" not in shell(project.root, "dvc", "repro")
