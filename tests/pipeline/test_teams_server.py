"""A team's own Prefect server, with a password, behind a proxy."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import pytest
import servers
from small_projects import (
    commit_all,
    computed,
    contents,
    deliver,
    environment,
    loans,
    new_project,
    published,
    shell,
    start,
    wait_until,
)

from reaudit.base.calendar import Period
from reaudit.base.environment import NO_TELEMETRY
from reaudit.records.hashing import digest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("team")]

LOGIN = "team:open-sesame"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("prefect"), servers.free_port()
    command = ["prefect", "server", "start", "--host", servers.LOOPBACK, "--port", port, "--no-ui"]
    settings = {"PREFECT_HOME": home, "PREFECT_SERVER_API_AUTH_STRING": LOGIN, **NO_TELEMETRY}
    api = f"http://{servers.LOOPBACK}:{port}/api"
    with (
        servers.guarded(home) as guard,
        servers.running(command, port, cwd=home, env=environment(**settings, **guard)),
        httpx.Client(base_url=api, auth=tuple(LOGIN.split(":")), trust_env=False) as client,
    ):

        def ask(path, body=None):
            return client.post(path, json=body or {}, timeout=60).raise_for_status().json()

        def breaches(name):
            about = {"id": [f"reaudit.project.{name}"]}
            events = ask("/events/filter", {"filter": {"resource": about}})["events"]
            return [event for event in events if event["event"] == "reaudit.breach.opened"]

        def stored():
            with closing(sqlite3.connect(home / "prefect.db")) as database:
                return "\n".join(database.iterdump())

        yield SimpleNamespace(port=port, api=api, ask=ask, breaches=breaches, stored=stored)


@pytest.fixture
def client(server, tmp_path, socket_guard):
    """The variables of someone who uses that server."""
    login = {"PREFECT_API_URL": server.api, "PREFECT_API_AUTH_STRING": LOGIN}
    return socket_guard | NO_TELEMETRY | login | {"PREFECT_HOME": tmp_path / "home"}


def last_finished_month():
    day = datetime.now(UTC).date() - timedelta(days=1)
    return Period.named(f"{day.replace(day=1) - timedelta(days=1):%Y-%m}")


def test_from_the_database_to_one_alert_though_the_first_delivery_fails(
    server, client, postgres, tmp_path
):
    month, query = last_finished_month(), "SELECT * FROM book WHERE day >= :start AND day < :end"
    rows = {"database": postgres.url, "password_variable": "LOANS_PASSWORD", "query": query}
    source = {"first": month.name, "rows": rows}
    # The sixth field is seconds.
    project = new_project(tmp_path / "loans", source=source, schedule={"cron": "* * * * * */20"})
    types = "id text, sex text, income numeric, debt float, repaid text, score numeric, day date"
    postgres.connection.execute(f"CREATE TABLE book ({types})")
    with postgres.connection.cursor().copy("COPY book FROM STDIN") as copy:
        for row in loans(1, ratio=0.4).assign(day=month.start).itertuples(index=False):
            copy.write_row(row)

    def ended(state):
        runs = {"flow_runs": {"state": {"type": {"any_": [state]}}}}
        return server.ask("/flow_runs/filter", runs | {"work_pools": {"name": {"any_": ["p"]}}})

    # Prefect's worker cannot start a run without WebSockets.
    with (
        servers.proxy_to(server.port, websockets=True) as proxy,
        (tmp_path / "worker.log").open("w+") as log,
    ):
        proxy.losing, client = True, client | {"PREFECT_API_URL": proxy.api}
        command = ("prefect", "worker", "start", "--type", "process", "--pool", "p", "--limit", 1)
        variables = {"LOANS_PASSWORD": servers.PASSWORD, "PREFECT_WORKER_QUERY_SECONDS": 2}
        worker = start(tmp_path, *command, output=log, **client, **variables)
        try:
            wait_until(lambda: server.ask("/work_pools/filter"), pause=1)
            shell(project.root, "reaudit", "deployment", "--pool", "p")
            shell(project.root, "prefect", "--no-prompt", "deploy", "--all", **client)

            failed = wait_until(lambda: ended("FAILED") or ended("CRASHED"), pause=1)
            assert "the alert: announce stopped" in failed[0]["state"]["message"]
            assert published(project, month.name, "record.json")["rows_read"] == 400
            assert proxy.lost and not server.breaches(project.label)
            proxy.losing = False
            wait_until(lambda: len(ended("COMPLETED")) >= 2, pause=1)
        finally:
            servers.stop_tree(worker)

    (event,) = server.breaches(project.label)
    assert (event["payload"]["snapshot"], event["payload"]["group"]) == (month.name, "female")
    assert "deployment" in [related["prefect.resource.role"] for related in event["related"]]
    assert proxy.passed == 1
    assert servers.PASSWORD.encode() not in b"".join(contents(tmp_path).values())
    assert servers.PASSWORD not in server.stored() and "person-1-" not in server.stored()


FLOW = "from reaudit.flows.flow import audit_flow; audit_flow('.', name='fresh')"


def test_a_fresh_checkout_for_each_run_announces_once_with_no_websockets(server, client, tmp_path):
    month = last_finished_month().name
    loans(1, ratio=0.4).to_csv(tmp_path / f"{month}.csv", index=False)
    source = {"first": month, "rows": {"files": str(tmp_path / "{period}.csv")}}
    commit_all(new_project(tmp_path / "origin", source=source).root)

    def run_in_a_clone(origin, name, **variables):
        shell(tmp_path, "git", "clone", "--quiet", origin, name)
        return shell(tmp_path / name, "python", "-c", FLOW, **client | variables)

    with servers.proxy_to(server.port, websockets=False) as proxy:
        assert "Pulled" in run_in_a_clone("origin", "first", PREFECT_API_URL=proxy.api)
    assert len(server.breaches("fresh")) == 1
    commit_all(tmp_path / "first")
    assert "no new period is due" in run_in_a_clone("first", "second")
    # Even if the memory is lost, the server knows the event by its id.
    (tmp_path / "second/reports/announced.json").unlink()
    shell(tmp_path / "second", "python", "-c", FLOW, **client)
    assert len(server.breaches("fresh")) == 1
    assert contents(tmp_path / "second/reports") == contents(tmp_path / "first/reports")


def test_a_profiles_password_works_and_no_cell_reaches_the_server(server, client, project):
    home, run = client["PREFECT_HOME"], ("reaudit", "run")
    settings = {name: client.pop(name) for name in ("PREFECT_API_URL", "PREFECT_API_AUTH_STRING")}
    refused = shell(project.root, *run, "--server", server.api, status=2, **client)
    assert "refused the login (401)" in refused

    profile = "".join(f'{name} = "{value}"\n' for name, value in settings.items())
    (home / "profiles.toml").write_text(f'active = "team"\n[profiles.team]\n{profile}')
    deliver(project, "2026-03", loans(3).replace({"repaid": {"no": "pending"}}))
    chatty = {"PREFECT_LOGGING_LOG_PRINTS": "true", "PREFECT_RESULTS_PERSIST_BY_DEFAULT": "true"}
    output = shell(project.root, *run, status=2, PREFECT_PROFILE="team", **client, **chatty)
    assert "'pending'" in output
    assert "2026-03: ingest stopped" in server.stored() and "'pending'" not in server.stored()
    assert not (home / "storage").exists()
    keys = {artifact["key"] for artifact in server.ask("/artifacts/filter")}
    assert f"reaudit-summary-{project.label}" in keys and "reaudit-summary" not in keys


def test_what_an_earlier_release_announced_is_not_sent_again(server, client, project):
    deliver(project, "2026-03", loans(3, ratio=0.4))
    computed(project)
    (breach,) = published(project, "2026-03", "summary.json")["new_breaches"]
    names = [breach[key] for key in ("subject", "attribute", "group", "metric")]
    (home := project.state / "prefect/given").mkdir(parents=True)
    sent = [digest([project.label, "2026-03", *names])]
    (home / "reaudit-announced.json").write_text(json.dumps(sent))
    shell(project.root, "reaudit", "run", **client)
    assert server.breaches(project.label) == []
    assert "female" in (project.reports / "announced.json").read_text()


def test_a_prefect_yaml_of_the_teams_is_not_replaced(tmp_path):
    project = new_project(tmp_path)
    (tmp_path / "prefect.yaml").write_text("name: ours")
    assert "--out" in shell(project.root, "reaudit", "deployment", "--pool", "p", status=2)
    assert (tmp_path / "prefect.yaml").read_text() == "name: ours"
