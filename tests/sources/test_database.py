"""Pulls from a real PostgreSQL, and from SQLite."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import date

import pandas as pd
import pytest
from servers import PASSWORD, free_port
from small_projects import (
    PARAMS,
    computed,
    contents,
    deliver,
    loans,
    new_project,
    published,
    set_param,
    shell,
    start,
    wait_until,
)

from reaudit.base.errors import InputError
from reaudit.settings.loading import load_params
from reaudit.sources.pulling import pull

pytestmark = pytest.mark.xdist_group("postgres")

PERIOD = "WHERE decided >= :start AND decided < :end"
MARCH = date(2026, 3, 2)
SERIES = "FROM generate_series(1, 5000) AS n, CAST(:start AS date) AS decided WHERE decided < :end"


def pulled(project, only=None, today=MARCH):
    paths = pull(project, load_params(project.params), only, today)
    return [path.relative_to(project.root / "data").as_posix() for path in paths]


def from_postgres(folder, postgres, query, **feed):
    rows = {"database": postgres.url, "password_variable": "LOANS_PASSWORD", "query": query}
    return new_project(folder, source={"first": "2026-02", "rows": rows | feed})


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("LOANS_PASSWORD", PASSWORD)


@pytest.fixture
def lender(tmp_path):
    """A project on a SQLite file, whose rows lie on each month's first and last moments."""
    rows = {"database": "sqlite:///loans.db", "query": f"SELECT * FROM loans {PERIOD};"}
    project = new_project(tmp_path, source={"first": "2026-01", "rows": rows})
    with closing(sqlite3.connect(tmp_path / "loans.db")) as database:
        for month, last in {1: 31, 2: 28, 3: 31}.items():
            days = [f"2026-0{month}-01", f"2026-0{month}-{last} 23:59:59"] * 200
            loans(month).assign(decided=days).to_sql("loans", database, if_exists="append")
    return project


def test_each_finished_period_is_pulled_once_with_exactly_its_rows(lender):
    assert pulled(lender, today=date(2026, 3, 1)) == ["snapshots/2026-01.parquet"]
    assert pulled(lender) == ["snapshots/2026-02.parquet"]
    assert pulled(lender) == []
    for month in (1, 2):
        frame = pd.read_parquet(lender.snapshots / f"2026-0{month}.parquet")
        pd.testing.assert_frame_equal(frame[list(loans(month))], loans(month))
    with pytest.raises(InputError, match="2026-03 has not ended"):
        pulled(lender, "2026-03")


def test_a_period_that_was_delivered_by_hand_or_skipped_is_left_alone(lender):
    deliver(lender, "loans_Jan-2026", loans(1))
    set_param(lender, "source.skip", ["2026-2"])
    assert pulled(lender) == []


def test_an_empty_period_is_an_error_that_stops_no_other(lender):
    set_param(lender, "source.first", "2025-12")
    with pytest.raises(InputError, match=r"2025-12 was not pulled .* no rows.* source\.skip"):
        pulled(lender)
    assert sorted(contents(lender.snapshots)) == ["2026-01.parquet", "2026-02.parquet"]


@pytest.mark.slow
def test_late_labels_follow_and_the_record_names_both_queries(lender, capsys):
    rows, labels = (f"SELECT {names} FROM loans {PERIOD}" for names in ("id, sex, score", "*"))
    set_param(lender, "source.rows.query", rows)
    set_param(lender, "source.labels", {"query": labels, "wait_days": 60})
    assert pulled(lender, today=date(2026, 2, 2)) == ["snapshots/2026-01.parquet"]
    computed(lender)
    assert list(published(lender, "2026-01", "record.json")["origins"]) == ["rows"]

    # Rows that were deleted after their audit come back only on request.
    (lender.snapshots / "2026-01.parquet").unlink()
    set_param(lender, "source.skip", ["2026-02", "2026-03"])
    assert pulled(lender, today=date(2026, 4, 2)) == []
    assert "The labels of 2026-01 are due, but its snapshot is not here" in capsys.readouterr().out
    both = ["snapshots/2026-01.parquet", "labels/2026-01.parquet"]
    assert pulled(lender, "2026-01", today=date(2026, 4, 2)) == both
    computed(lender)
    origins = published(lender, "2026-01", "record.json")["origins"]
    assert [origin["query"] for origin in origins.values()] == [rows, labels]
    assert (origins["rows"]["start"], origins["rows"]["end"]) == ("2026-01-01", "2026-02-01")
    page = (lender.reports / "2026-01" / "report.html").read_text()
    assert "SELECT id, sex, score FROM loans WHERE decided &gt;= :start" in page


@pytest.mark.slow
def test_a_missing_sqlite_file_is_not_created(lender):
    (lender.root / "loans.db").unlink()
    assert "no database file" in shell(lender.root, "reaudit", "pull", status=2)
    assert not (lender.root / "loans.db").exists()


@pytest.mark.slow
def test_a_databases_types_give_the_audit_of_its_export(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr("reaudit.sources.database.BATCH_CELLS", 10_000)
    columns = """
        md5(n::text)::uuid AS id, CASE WHEN n % 2 = 0 THEN 'female' ELSE 'male' END::char(8) AS sex,
        CASE WHEN n > 3000 THEN n % 3 > 0 END AS repaid, (n % 7)::numeric / n * 900 AS score,
        n * 1.5::money::numeric AS amount, decided + n * interval '1 min' AS at, NULL AS void,
        json_build_object('n', n) AS extra, 123456789012345678 + n AS account, ARRAY[n] AS list,
        CASE WHEN n = 4000 THEN 'NaN' ELSE n::numeric END AS odd, n * interval '1 day' AS term
    """
    project = from_postgres(tmp_path, postgres, f"SELECT {columns} {SERIES}")
    pulled(project)
    query = f"SELECT {columns} FROM generate_series(1, 5000) n, CAST('2026-02-01' AS date) decided"
    with postgres.connection.cursor().copy(f"COPY ({query}) TO STDOUT CSV HEADER") as export:
        (tmp_path / "export.csv").write_bytes(b"".join(export))

    roles = PARAMS["columns"] | {"label": {"name": "repaid", "favourable": ["t", "true"]}}
    set_param(project, "columns", roles)
    ours, theirs = (
        shell(tmp_path, "reaudit", "check", path, "--format", "csv")
        for path in (project.snapshots / "2026-02.parquet", "export.csv")
    )
    assert ours == theirs and "impact_ratio" in ours
    frame, export = pd.read_parquet(project.snapshots), pd.read_csv(tmp_path / "export.csv")
    assert frame[["id", "account"]].equals(export[["id", "account"]])
    computed(project)


@pytest.mark.slow
def test_nothing_is_written_to_the_database(postgres, tmp_path):
    postgres.connection.execute("CREATE SEQUENCE tickets")
    project = from_postgres(tmp_path, postgres, f"SELECT nextval('tickets') {SERIES}")
    with pytest.raises(InputError, match="read-only transaction"):
        pulled(project)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("feed", "variable", "cause"),
    [
        ({}, "wrong-" + PASSWORD, "password authentication failed"),
        ({}, "", "LOANS_PASSWORD, which password_variable names, is not set"),
        ({"query": f"SELECT * FROM absent {PERIOD}"}, PASSWORD, '"absent" does not exist'),
        ({"query": f"SELECT n, n {SERIES}"}, PASSWORD, "two columns are called 'n'"),
        ({"database": "oracle://auditor@127.0.0.1/x"}, PASSWORD, "driver for oracle is not"),
        ({"database": f"postgres://auditor@127.0.0.1:{free_port()}"}, PASSWORD, "no connection"),
    ],
    ids=["password", "unset", "table", "twins", "driver", "down"],
)
def test_a_fault_is_named_and_the_password_is_not(postgres, tmp_path, feed, variable, cause):
    project = from_postgres(tmp_path, postgres, **({"query": f"SELECT n {SERIES}"} | feed))
    output = shell(tmp_path, "reaudit", "pull", "2026-02", status=2, LOANS_PASSWORD=variable)
    assert cause in output and "2026-02 was not pulled" in output
    assert PASSWORD not in output and not contents(project.snapshots)


@pytest.fixture
def stalled(postgres, tmp_path):
    """A project whose query waits at its 4,000th row, for as long as the test holds a lock."""
    wait = "CASE WHEN n = 4000 THEN pg_advisory_xact_lock(7)::text END AS waited"
    postgres.connection.execute("SELECT pg_advisory_lock(7)")
    yield from_postgres(tmp_path, postgres, f"SELECT n, {wait} {SERIES}")
    postgres.connection.execute("SELECT pg_advisory_unlock_all()")


def waiting_backend(postgres):
    query = "SELECT pid FROM pg_locks WHERE NOT granted"
    return wait_until(lambda: postgres.connection.execute(query).fetchone(), seconds=60)


def catches_up(postgres, project):
    assert contents(project.snapshots) == {}
    postgres.connection.execute("SELECT pg_advisory_unlock_all()")
    assert pulled(project) == ["snapshots/2026-02.parquet"]
    assert pd.read_parquet(project.snapshots)["n"].tolist() == list(range(1, 5001))
    return not contents(project.work)


@pytest.mark.slow
def test_a_pull_killed_midway_leaves_no_snapshot(postgres, stalled):
    process = start(stalled.root, "reaudit", "pull", "2026-02")
    waiting_backend(postgres)
    assert contents(stalled.work), "the first batch is on disk"
    process.kill()
    process.communicate()
    assert catches_up(postgres, stalled)


@pytest.mark.slow
def test_a_lost_connection_leaves_no_snapshot(postgres, stalled):
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(pulled, stalled)
        postgres.connection.execute("SELECT pg_terminate_backend(%s)", waiting_backend(postgres))
        with pytest.raises(OSError, match=r"was lost: .* The next run tries again"):
            run.result()
    assert catches_up(postgres, stalled)
