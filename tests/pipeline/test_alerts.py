"""Findings first, and alerts that reach a mock on loopback exactly once."""

import email
import json
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from small_projects import (
    computed,
    deliver,
    loans,
    new_project,
    page_text,
    published,
    set_param,
    shell,
    warm,
)

from reaudit.tasks import alerts

VARIABLE = "REAUDIT_ALERT_URL"
SETTINGS = {"models": {"enabled": False}, "alerts": {"url_variable": VARIABLE}}


@pytest.fixture
def mock(monkeypatch):
    """Its `refusals` holds how many requests each path will still refuse."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            is_refused = server.refusals.get(self.path, 0) > 0
            server.refusals[self.path] = server.refusals.get(self.path, 0) - 1
            server.accepted += [] if is_refused else [(self.path, body)]
            self.send_response(500 if is_refused else 200)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.refusals, server.accepted = {}, []
    server.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(alerts, "RETRY_DELAYS", (0, 0))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()


def test_an_alert_arrives_once_at_each_address_whatever_fails_first(tmp_path, mock, monkeypatch):
    project = new_project(tmp_path, **SETTINGS)
    deliver(project, "2026-01", loans(1, ratio=0.3))
    assert f"{VARIABLE}, which is not set" in warm(tmp_path, "reaudit", "run", status=2)
    assert "models are switched off" in page_text(project, "2026-01")

    monkeypatch.setenv(VARIABLE, f"{mock.url}/flaky {mock.url}/secret-down")
    mock.refusals = {"/flaky": 1, "/secret-down": 3}
    said = warm(tmp_path, "reaudit", "run", status=2)
    assert "address 2 (http) did not accept" in said and "secret" not in said
    deliver(project, "2026-02", loans(2, ratio=0.3))
    for _ in range(2):
        warm(tmp_path, "reaudit", "run")
    assert [path for path, _ in mock.accepted] == ["/flaky", "/secret-down"]
    (problem,) = published(project, "2026-01", "summary.json")["problems"]
    report = project.reports / "2026-01" / "report.html"
    assert mock.accepted[0][1]["message"] == f"{problem['sentence']}\n\nReport: {report}"
    assert (
        "person-" not in str(mock.accepted)
        and "secret" not in (project.reports / "alerted.json").read_text()
    )


@pytest.mark.slow
def test_an_alert_arrives_by_e_mail(tmp_path, monkeypatch):
    received = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            self.wfile.write(b"220 ready\r\n")
            for line in self.rfile:
                if line.upper().startswith(b"DATA"):
                    self.wfile.write(b"354 go on\r\n")
                    received.append(b"".join(iter(self.rfile.readline, b".\r\n")))
                self.wfile.write(b"250 ok\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        addresses = "from=audit@example.com&to=team@example.com"
        monkeypatch.setenv(VARIABLE, f"mailto://127.0.0.1:{server.server_address[1]}?{addresses}")
        deliver(new_project(tmp_path, **SETTINGS), "2026-01", loans(1, ratio=0.3))
        warm(tmp_path, "reaudit", "run")
    (mail,) = map(email.message_from_bytes, received)
    assert b"were less likely" in mail.get_payload(decode=True)


@pytest.mark.slow
def test_alerts_set_up_later_tell_of_what_is_still_open_and_work_under_dvc(tmp_path, mock):
    project = new_project(tmp_path, models={"enabled": False})
    for month in (1, 2):
        deliver(project, f"2026-0{month}", loans(month, ratio=0.3))
    computed(project)
    set_param(
        project, "alerts", {"url_variable": VARIABLE, "reports_url": "https://audits.example/r/"}
    )
    shell(tmp_path, "dvc", "repro", **{VARIABLE: mock.url + "/hook", "no_proxy": "127.0.0.1"})
    ((_, body),) = mock.accepted
    assert body["message"].endswith("https://audits.example/r/2026-02/report.html")


@pytest.mark.slow
def test_the_verdict_comes_before_any_model_and_no_server_starts(tmp_path):
    project = new_project(tmp_path)
    deliver(project, "2026-01", loans(1, ratio=0.3))
    said = shell(tmp_path, "reaudit", "run")
    verdict = published(project, "2026-01", "summary.json")["headline"][0]
    assert said.index(verdict) < said.index("normalize: ran") and "Prefect" not in said
    assert said.splitlines()[-1] == str(project.reports / "2026-01" / "report.html")


@pytest.mark.slow
def test_one_file_of_labels_serves_every_month(tmp_path):
    project, months = new_project(tmp_path, models={"enabled": False}), [loans(1), loans(2)]
    for number, rows in enumerate(months, 1):
        deliver(project, f"2026-0{number}", rows.drop(columns="repaid"))
    labels = "".join(
        rows[["id", "repaid"]][:300].to_csv(index=False, header=False) for rows in months
    )
    (project.labels / "all.csv").write_text("id,repaid\n" + labels)
    computed(project)
    assert all(
        "300 labels came from a separate file" in page_text(project, f"2026-0{n}") for n in (1, 2)
    )
    (project.labels / "all.csv").write_text("id,repaid\n" + labels.replace("person", "Person"))
    assert "letter case" in warm(
        tmp_path, "reaudit", "check", "data/snapshots/2026-01.csv", status=2
    )


@pytest.mark.slow
def test_a_problem_is_sent_again_when_its_acceptance_ends(tmp_path, mock, monkeypatch):
    monkeypatch.setenv(VARIABLE, mock.url + "/hook")
    project, sent = new_project(tmp_path, **SETTINGS), []
    for month, ratio in enumerate((0.6, 0.6, 0.1, 0.1), 1):
        deliver(project, f"2026-0{month}", loans(month, ratio=ratio, rows=3000))
        warm(tmp_path, "reaudit", "run")
        sent.append(len(mock.accepted))
        project.responses.write_text(
            "- {attribute: sex, group: female, response: accepted, reason: r, owner: o, "
            "until: 2026-12}"
        )
    assert sent == [1, 1, 2, 2]


@pytest.mark.slow
def test_a_group_that_is_spelled_anew_is_still_open_and_not_sent_again(tmp_path, mock, monkeypatch):
    monkeypatch.setenv(VARIABLE, mock.url + "/hook")
    project = new_project(tmp_path, **SETTINGS)
    deliver(project, "2026-01", loans(1, ratio=0.3))
    deliver(project, "2026-02", loans(2, ratio=0.3).replace({"female": "FEMALE"}))
    warm(tmp_path, "reaudit", "run")
    assert published(project, "2026-02", "summary.json")["open_findings"][0]["group"] == "FEMALE"
    ((_, body),) = mock.accepted
    assert "no longer open" not in body["message"]


@pytest.mark.slow
def test_an_alert_from_a_restated_month_says_that_the_latest_is_stale(tmp_path, mock, monkeypatch):
    monkeypatch.setenv(VARIABLE, mock.url + "/hook")
    project = new_project(tmp_path, [1, 2], **SETTINGS)
    warm(tmp_path, "reaudit", "run")
    deliver(project, "2026-01", loans(1, ratio=0.3))
    warm(tmp_path, "reaudit", "run")
    ((_, body),) = mock.accepted
    assert "The audit of 2026-02 was made before this was found" in body["message"]


@pytest.mark.slow
def test_a_renamed_group_keeps_its_alert_and_its_acceptance(tmp_path, mock, monkeypatch):
    monkeypatch.setenv(VARIABLE, mock.url + "/hook")
    project = new_project(tmp_path, **SETTINGS)
    deliver(project, "2026-01", loans(1, ratio=0.5, rows=2000))
    warm(tmp_path, "reaudit", "run")
    project.responses.write_text(
        "- {attribute: sex, group: female, response: accepted, reason: r, owner: o, until: 2026-12}"
    )
    warm(tmp_path, "reaudit", "run")
    set_param(project, "columns.protected.sex.merge", {"F": ["female"]})
    deliver(project, "2026-02", loans(2, ratio=0.5, rows=2000))
    gate = "--fail-on", "breach"
    warm(tmp_path, "reaudit", "check", "data/snapshots/2026-02.csv", *gate)
    assert "New in" not in warm(tmp_path, "reaudit", "run", *gate)
    for month in ("2026-01", "2026-02"):
        assert "a breach for" not in shell(tmp_path, "reaudit", "run", month, "--restate", *gate)
        (finding,) = published(project, month, "summary.json")["open_findings"]
        assert (finding["group"], finding["response"]) == ("F", "accepted")
    set_param(project, "columns.protected.sex.merge", {"Women": ["female"]})
    assert "add 'F' to the list of 'Women'" in warm(tmp_path, "reaudit", "run", status=2)
    set_param(project, "columns.protected.sex.merge", {"Women": ["female", "F"]})
    warm(tmp_path, "reaudit", "run", *gate)
    assert len(published(project, "2026-02", "summary.json")["problems"]) == 1
    assert len(mock.accepted) == 1
