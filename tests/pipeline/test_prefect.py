"""The real flow: on its embedded server, on a schedule, and on a server that is given."""

import json
import os
import re
import signal
import sqlite3
import threading
from contextlib import closing
from glob import glob
from types import SimpleNamespace
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from small_projects import (
    computed,
    deliver,
    loans,
    new_project,
    published,
    set_param,
    shell,
    start,
    wait_until,
    warm,
)

pytestmark = pytest.mark.xdist_group("prefect")


def ask(api, path, body=None):
    request = Request(
        api + path, json.dumps(body or {}).encode(), {"Content-Type": "application/json"}
    )
    with build_opener(ProxyHandler({})).open(request) as response:
        return json.load(response)


def breach_events(api):
    query = {"filter": {"event": {"name": ["reaudit.breach.opened"]}}}
    return ask(api, "/events/filter", query)["events"]


def workers_of(process):
    children = psutil.Process(process.pid).children()
    (template,) = (child for child in children if "reaudit.flows.template" in child.cmdline())
    return template.children()


@pytest.mark.slow
def test_the_embedded_flow_retries_a_killed_stage_but_not_bad_input(project, socket_guard):
    bad = loans(3)
    bad.loc[0, "repaid"] = "private remark"
    deliver(project, "2026-03", bad)
    deliver(project, "2026-04", loans(4))

    # What a team may have set for a server of its own.
    theirs = f"sqlite+aiosqlite:///{project.root}/theirs.db"
    (project.root / ".env").write_text(f"PREFECT_SERVER_DATABASE_CONNECTION_URL={theirs}")
    team = {"PREFECT_LOGGING_LOG_PRINTS": "true", "PREFECT_API_DATABASE_CONNECTION_URL": theirs}
    run = start(project.root, "reaudit", "run", "--prefect", **socket_guard, **team)
    before = []
    while "Auditing 2026-04" not in "".join(before):
        before.append(run.stdout.readline())
        assert before[-1], "".join(before)
    # `select` removes this folder, and Path.glob fails if that happens while it looks.
    wait_until(lambda: glob(".partial/validate-*", root_dir=project.work))  # noqa: PTH207
    children = psutil.Process(run.pid).children()
    for worker in workers_of(run):
        worker.kill()
    output = run.stdout.read()

    assert run.wait() == 2, output
    assert "private remark" in output and "Traceback" not in output
    headline = published(project, "2026-04", "summary.json")["headline"]
    assert output.endswith("\n".join([*headline, f"{project.reports}/2026-04/report.html\n"]))
    assert not any(child.is_running() for child in children)
    assert socket_guard["SOCKET_LOG"].read_text()

    with closing(sqlite3.connect(project.state / "prefect/run/prefect.db")) as database:
        rows = database.execute("select name, state_name, run_count from task_run").fetchall()
        stored = "\n".join(database.iterdump())
    tasks = {name: (state, attempts) for name, state, attempts in rows}
    assert tasks["2026-03 ingest"] == ("Failed", 1)
    assert "2026-03 report" not in tasks and "NotReady" not in str(tasks)
    assert tasks["2026-04 validate"] == ("Completed", 2)
    assert tasks["2026-04 represent@leace"][0] == tasks["2026-04 publish"][0] == "Completed"
    assert "private remark" not in stored
    assert not (project.root / "theirs.db").exists()
    assert not (project.reports / "announced.json").exists()


@pytest.fixture
def served(project, socket_guard):
    # The sixth field is seconds.
    set_param(project, "schedule.cron", "* * * * * */30")
    process = start(project.root, "reaudit", "serve", "--port", 0, **socket_guard)
    try:
        first_line = process.stdout.readline()
        assert first_line.startswith("Serving"), first_line
        output = []
        threading.Thread(target=output.extend, args=[process.stdout], daemon=True).start()
        ui = re.search(r"http://\S+", first_line)[0]
        yield SimpleNamespace(process=process, ui=ui, api=f"{ui}/api", output=output)
    finally:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_the_schedule_audits_a_new_snapshot_and_announces_its_breach_once(
    project, served, tmp_path
):
    def completed(*, by_schedule):
        runs = ask(served.api, "/flow_runs/filter")
        runs = [run for run in runs if run["deployment_id"] and run["state_type"] == "COMPLETED"]
        return [run for run in runs if run["auto_scheduled"] == by_schedule]

    # The run that makes up for missed ones comes first, so only the schedule can find the file.
    wait_until(lambda: completed(by_schedule=False), pause=1)
    deliver(project, "2026-03", loans(3, ratio=0.4))
    wait_until((project.reports / "2026-03" / "report.html").exists)
    (event,) = wait_until(lambda: breach_events(served.api), pause=1)
    assert (event["payload"]["snapshot"], event["payload"]["group"]) == ("2026-03", "female")
    # Users' automations match on this.
    assert event["resource"]["prefect.resource.id"].startswith("reaudit.project.")
    assert wait_until(lambda: completed(by_schedule=True), pause=1)

    runs = len(completed(by_schedule=True))
    assert "already running" in shell(project.root, "reaudit", "serve", status=2)
    wait_until(lambda: len(completed(by_schedule=True)) > runs, pause=1)
    summaries = [artifact["data"] for artifact in ask(served.api, "/artifacts/filter")]
    assert sum("## 2026-03" in summary for summary in summaries) >= 2
    assert len(breach_events(served.api)) == 1

    gate = ("reaudit", "run", "--fail-on", "breach")
    shell(project.root, *gate, "--server", served.api, status=3, PREFECT_HOME=tmp_path / "home")
    assert any(not run["deployment_id"] for run in ask(served.api, "/flow_runs/filter"))

    assert b"<html" in build_opener(ProxyHandler({})).open(served.ui).read()
    keys = {artifact["key"] for artifact in ask(served.api, "/artifacts/filter")}
    assert keys == {f"reaudit-summary-{project.label}"}
    deliver(project, "2026-04", loans(4).head(0))
    wait_until(lambda: "FAILED" in str(ask(served.api, "/flow_runs/filter")), pause=1)
    # The next run starts only once the failed one has said all that it has to say.
    wait_until(lambda: "".join(served.output).count("Auditing 2026-04") > 1, pause=1)

    children = psutil.Process(served.process.pid).children()
    os.kill(served.process.pid, signal.SIGINT)
    assert served.process.wait(120) == 0
    assert not psutil.wait_procs(children, timeout=60)[1]
    output = "".join(served.output)
    assert "2026-04 stopped at ingest" in output and "Traceback" not in output, output


@pytest.mark.slow
def test_only_an_open_breach_fails_the_gate_and_only_when_asked(project):
    run = ("reaudit", "run", "--no-prefect")
    warm(project.root, *run, "--fail-on", "breach")
    deliver(project, "2026-03", loans(3, ratio=0.4))
    computed(project)
    warm(project.root, *run)
    shell(project.root, *run, "--fail-on", "breach", status=3)


def test_the_flow_audits_a_root_given_as_a_dot(tmp_path, socket_guard):
    project = new_project(tmp_path / "our audits", months=[3])
    script = """
from reaudit.base.project import Project
from reaudit.flows.server import prefect_server
with prefect_server(Project.find(), url=None) as ready:
    from reaudit.flows.flow import audit_flow
    ready()
    audit_flow(".")
    # Otherwise Prefect spends its exit on sending to a server that has stopped.
    from reaudit.flows.flow import APILogWorker, EventsWorker
    EventsWorker.drain_all()
    APILogWorker.drain_all()
"""
    shell(project.root, "python", "-c", script, **socket_guard)
    assert (project.reports / "2026-03" / "report.html").exists()


@pytest.mark.slow
def test_a_graph_that_publishes_nothing_is_an_error(project):
    (project.root / "dvc.yaml").write_text("stages: {}")
    assert "Run `reaudit refresh`" in shell(
        project.root, "reaudit", "run", "--no-prefect", status=2
    )
