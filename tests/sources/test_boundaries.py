"""K6: each row is pulled into one month, and into the right one."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
import yaml
from servers import PASSWORD
from small_projects import PARAMS, blocks, contents

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params
from reaudit.sources.pulling import pull

pytestmark = pytest.mark.xdist_group("postgres")

DOCS = Path(__file__).resolve().parents[2] / "docs/reference/stack.md"
HOURS = pd.date_range("2026-01-30", "2026-04-03", freq="h", tz="UTC")
"""New York's clocks change on 8 March."""


def pulled(root, query, **feed):
    source = {"first": "2026-02", "rows": {"query": query, **feed}}
    params = parse_params(PARAMS | {"source": source}, source="params.yaml")
    return pull(Project(root), params, today=date(2026, 4, 3))


def hours_in(paths):
    return [sorted(pd.read_parquet(path)["n"]) for path in paths]


def hours_by_month(zone):
    months = HOURS.tz_convert(zone).month
    return [[n for n, month in enumerate(months) if month == wanted] for wanted in (2, 3)]


@pytest.fixture(scope="module")
def applications(postgres):
    postgres.connection.execute(
        f"""CREATE TABLE applications AS
        SELECT n, decided, decided AT TIME ZONE 'UTC' AS utc, CAST(0.7 AS real) AS score, 'F' AS sex
        FROM generate_series(0, {len(HOURS) - 1}) n,
        LATERAL (SELECT timestamptz '{HOURS[0]}' + n * interval '1 hour' AS decided) t"""
    )
    return {"database": postgres.url, "password_variable": "LOANS_PASSWORD"}


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("LOANS_PASSWORD", PASSWORD)


@pytest.mark.slow
@pytest.mark.parametrize("connection_zone", ["UTC", "Asia/Tokyo"])
@pytest.mark.parametrize("column", ["decided", "(utc AT TIME ZONE 'UTC')"])
def test_the_docs_query_cuts_months_at_local_midnight(
    applications, tmp_path, monkeypatch, connection_zone, column
):
    monkeypatch.setenv("PGTZ", connection_zone)
    (block,) = (block for block in blocks(DOCS, "yaml") if "AT TIME ZONE" in block)
    query = yaml.safe_load(block)["source"]["rows"]["query"].replace("decided", column)
    assert hours_in(pulled(tmp_path, query, **applications)) == hours_by_month("America/New_York")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("decided >= :start AT TIME ZONE 'EST' AND decided < :end AT TIME ZONE 'EST'", "wrong"),
        ("decided >= CAST(:start AS date) AT TIME ZONE 'EST' AND decided < :end", "wrong period"),
        ("decided >= :start AND decided < timezone('EST', :end)", "wrong period"),
        ("utc >= :start AND CAST(utc AS date) <= CAST(:end AS date)", "two periods"),
        ("utc BETWEEN CAST(:start AS timestamp) AND CAST(:end AS timestamp)", "two periods"),
        ("utc >= :start AND :end >= date_trunc('month', utc)", "two periods"),
        ("utc >= :start AND utc < :end + 1", "two periods"),
        ("utc > :start AND utc < :end", "never be audited"),
        ("utc >= :start AND utc <= CAST(:end AS date) - 1", "never be audited"),
    ],
)
def test_a_query_that_misplaces_rows_stores_nothing(applications, tmp_path, condition, cause):
    with pytest.raises(InputError, match=cause):
        pulled(tmp_path, f"SELECT n FROM applications WHERE {condition}", **applications)
    assert not contents(tmp_path / "data")


@pytest.mark.slow
@pytest.mark.parametrize(
    "condition",
    [
        "CAST(utc AS date) >= :start AND CAST(utc AS date) <= CAST(:end AS date) - 1",
        "date_trunc('month', utc) >= :start AND date_trunc('month', utc) < :end",
        "utc >= :start AND utc < :end AND 31 / (:end - :start) > 0",
    ],
)
def test_other_right_spellings_are_accepted(applications, tmp_path, condition):
    paths = pulled(tmp_path, f"SELECT n FROM applications WHERE {condition}", **applications)
    assert hours_in(paths) == hours_by_month("UTC")


@pytest.mark.slow
def test_a_real_on_the_cut_is_at_least_the_cut(applications, tmp_path):
    """K1. A cast to double precision keeps the error of 4 bytes, and is refused."""
    columns = {"decision": {"name": "score", "at_least": 0.7}, "protected": ["sex"]}
    params = parse_params({"columns": columns}, source="params.yaml")

    def decisions(folder, score):
        query = f"SELECT sex, {score} FROM applications WHERE utc >= :start AND utc < :end"
        february, _ = pulled(tmp_path / folder, query, **applications)
        return SnapshotReader(february, params.columns, params.ingest).frame()["decision"].tolist()

    assert decisions("real", "score") == [1] * 28 * 24
    with pytest.raises(InputError, match="4-byte float"):
        decisions("double", "CAST(score AS double precision)")


def test_a_roster_may_overlap_and_decisions_may_not(tmp_path):
    with closing(sqlite3.connect(tmp_path / "staff.db")) as database:
        spans = {"n": [0, 1], "hired": ["2020-01-01", "2026-03-01"], "until": "2030-01-01"}
        pd.DataFrame(spans).to_sql("staff", database)
    feed, staff = {"database": "sqlite:///staff.db"}, "SELECT n FROM staff WHERE"
    with pytest.raises(InputError, match="both 2026-03-01, so those rows would count in two"):
        pulled(tmp_path, f"{staff} hired >= :start AND hired <= date(:end)", **feed)
    roster = pulled(tmp_path, f"{staff} hired < :end AND until >= :start", **feed)
    assert hours_in(roster) == [[0], [0, 1]]
