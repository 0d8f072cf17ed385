"""Pulls from an S3-compatible server on loopback, and from a folder."""

import gzip
from datetime import date

import pandas as pd
import pytest
import servers
from small_projects import contents, loans, new_project, shell

from reaudit.base.errors import InputError
from reaudit.reading.parquet import origin_of
from reaudit.settings.loading import load_params
from reaudit.sources import bucket
from reaudit.sources.pulling import pull

SNAPSHOT = "data/snapshots/2026-01.parquet"


def from_folder(folder, files, pattern="drop/{period}/*"):
    project = new_project(folder, source={"first": "2026-01", "rows": {"files": pattern}})
    for name, content in files.items():
        (folder / "drop" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "drop" / name).write_bytes(content)
    return project


def pulled(project):
    (path,) = pull(project, load_params(project.params), today=date(2026, 2, 2))
    return path


def check(project, path, status=0):
    return shell(project.root, "reaudit", "check", path, "--format", "csv", status=status)


@pytest.mark.slow
def test_a_spark_export_in_a_bucket_becomes_one_snapshot(tmp_path):
    with servers.s3() as server:
        files = {"files": "s3://exports/y={year}/m={month}", "endpoint": server.endpoint}
        project = new_project(tmp_path, source={"first": "2026-01", "rows": files})
        for month in (1, 2):
            top = f"exports/y=2026/m=0{month}"
            loans(month).to_parquet(top, filesystem=server.files, partition_cols=["sex"])
            server.files.open_output_stream(f"{top}/_SUCCESS").close()
        output = shell(tmp_path, "reaudit", "pull", "2026-01", **servers.S3_KEYS)
        assert output == f"Pulled {SNAPSHOT}: 400 rows\n"
        absent = shell(tmp_path, "reaudit", "pull", "2026-03", status=2, **servers.S3_KEYS)
        assert "s3://exports/y=2026/m=03 gave no rows" in absent
    frame = pd.read_parquet(tmp_path / SNAPSHOT).set_index("id").sort_index()
    pd.testing.assert_frame_equal(frame, loans(1).set_index("id").sort_index(), check_like=True)
    assert origin_of(tmp_path / SNAPSHOT).source == "s3://exports/y=2026/m=01"

    down = shell(tmp_path, "reaudit", "pull", "2026-02", status=2, **servers.S3_KEYS)
    assert "could not be copied" in down and "The next run tries again" in down
    assert list(contents(project.snapshots)) == ["2026-01.parquet"]
    secret = servers.S3_KEYS["AWS_SECRET_ACCESS_KEY"]
    assert secret not in down and secret.encode() not in b"".join(contents(tmp_path).values())


@pytest.mark.slow
def test_text_parts_as_people_save_them_give_the_clean_audit(tmp_path):
    rows = loans(1, ratio=0.6).assign(branch="007")
    north = f"Loans, north\n{rows[:150].to_csv(index=False)}\nTotal,,,,,,\n"
    south = rows[150:].iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False, sep="\t")
    files = {
        "2026-01/north.csv": north.encode(),
        "2026-01/south.tsv.gz": gzip.compress(south.encode()),
        "2026-01/README.md": b"One file for each branch.",
        "clean.csv": rows.to_csv(index=False).encode(),
    }
    project = from_folder(tmp_path, files)
    path = pulled(project)
    assert check(project, path) == check(project, "drop/clean.csv")
    assert set(pd.read_parquet(path)["branch"]) == {"007"}
    assert origin_of(path).notes == [
        "1 line above the table: passed over as a title.",
        "1 row left out: a row of totals.",
    ]


@pytest.mark.slow
def test_an_unclear_decimal_mark_stays_unclear(tmp_path):
    text = "id;sex;repaid;score\n" + "".join(f"{n};male;yes;1.{n}\n" for n in range(100, 200))
    project = from_folder(tmp_path, {"2026-01.csv": text.encode()}, "drop/{year}-{month}.csv")
    assert "ingest.decimal" in check(project, pulled(project), status=2)


def test_parts_with_other_columns_are_refused(tmp_path):
    parts = {"2026-01/a.csv": loans(1), "2026-01/b.csv": loans(2).drop(columns="debt")}
    project = from_folder(tmp_path, {n: rows.to_csv().encode() for n, rows in parts.items()})
    with pytest.raises(InputError, match=r"in the columns 'debt': compare a\.csv with b\.csv"):
        pulled(project)
    assert not contents(project.root / "data")


def test_an_export_that_is_still_arriving_is_not_frozen(tmp_path, monkeypatch):
    project = from_folder(tmp_path, {"2026-01/a.csv": loans(1).to_csv().encode()})
    arrive = (tmp_path / "drop/2026-01/b.csv").touch
    monkeypatch.setattr(bucket.shutil, "copyfileobj", lambda *arguments: arrive())
    with pytest.raises(InputError, match="changed while it was copied"):
        pulled(project)


def test_a_delta_table_is_refused_and_not_pulled_with_its_replaced_rows(tmp_path):
    files = {"2026-01/part-0.parquet": loans(1).to_parquet(), "2026-01/_delta_log/0.json": b"{}"}
    with pytest.raises(InputError, match="Delta Lake"):
        pulled(from_folder(tmp_path, files))
