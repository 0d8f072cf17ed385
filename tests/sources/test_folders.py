"""K3 to K5: a folder gives the same rows, or the same refusal, as a snapshot and through a pull."""

from datetime import date

import pytest
import servers
from pyarrow import fs
from small_projects import PARAMS, contents, loans

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.reading.account import Account
from reaudit.reading.folders import Folder
from reaudit.reading.parquet import origin_of
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params
from reaudit.sources.pulling import pull

ROWS = loans(1, rows=12).assign(branch=["north"] * 6 + ["south"] * 6, score=[0.7, 0.2, 0.9] * 4)
NORTH, SOUTH = (part.drop(columns="branch") for _, part in ROWS.groupby("branch"))
COLUMNS = PARAMS["columns"] | {"decision": {"name": "score", "at_least": 0.7}}
MONTH = "loans/year=2026/month=1"
PATTERN = "loans/year={year}/month={month}"


def csv(rows):
    return rows.to_csv(index=False).encode()


def parquet(rows):
    return rows.to_parquet(index=False)


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


def pulled(root, pattern=PATTERN, **feed):
    source = {"first": "2026-01", "rows": {"files": pattern, **feed}}
    params = parse_params({"columns": COLUMNS, "source": source}, source="params.yaml")
    (path,) = pull(Project(root), params, today=date(2026, 2, 2))
    return path


def audited(data):
    params = parse_params({"columns": COLUMNS}, source="params.yaml")
    frame = SnapshotReader(data, params.columns, params.ingest).frame()
    return frame.drop(columns="row").astype(object).to_dict("list")


FOLDERS = {
    "CSV under branch=": {"branch=north/a.csv": csv(NORTH), "branch=south/a.csv": csv(SOUTH)},
    "an empty part": {"a.csv": b"", "b.csv": csv(ROWS), "c.csv": csv(ROWS[:0]), "_SUCCESS": b""},
    "Parquet with no extension": {
        "branch=north/000000_0": parquet(NORTH),
        "branch=north/000001_0": b"",
        "branch=south/20260201_0001.abc": parquet(SOUTH),
    },
    "text with no extension": {"0000_part_00": csv(ROWS[:5]), "0001_part_00": csv(ROWS[5:])},
    "empty rows and notes under branch=": {
        "branch=north/a.csv": csv(NORTH) + b",,,,,\nSource: the north,,,,,\n",
        "branch=south/a.csv": csv(SOUTH.iloc[:, ::-1].rename(columns=str.upper)),
    },
    "floats of both widths": {
        "a.parquet": parquet(ROWS[:6].astype({"score": "float32"})),
        "b.parquet": parquet(ROWS[6:]),
    },
    "a finished Databricks job": {"a": parquet(ROWS), "_started_7": b"", "_committed_7": b"{}"},
}


@pytest.mark.parametrize("name", FOLDERS)
def test_a_folder_gives_its_rows_both_ways(tmp_path, name):
    """K5. The month's folder is month=1, as Spark names it."""
    lay_out(tmp_path / MONTH, FOLDERS[name])
    assert audited(tmp_path / MONTH) == audited(path := pulled(tmp_path)) == audited(ROWS)
    assert origin_of(path).source == MONTH


REFUSALS = {
    "loans/_delta_log/0.json": "a Delta Lake table",
    "loans/.hoodie/hoodie.properties": "a Hudi table",
    "loans/metadata/v1.metadata.json": "an Iceberg table",
    f"{MONTH}/_temporary/0/task/part-1.parquet": "still being written, as _temporary",
    "loans/_temporary/0/year=2026/month=1/part-1.parquet": "still being written, as _temporary",
    "loans/.spark-staging-1/part-1.parquet": "still being written",
    f"{MONTH}/_started_7": "still being written",
    f"{MONTH}/part-1.parquet.part": "still being written",
    f"{MONTH}/part-1.parquet._COPYING_": "still being written",
    f"{MONTH}/part-1.parquet": "part-1.parquet, it is not Parquet, or is cut short",
}


@pytest.mark.parametrize(("file", "cause"), REFUSALS.items(), ids=REFUSALS)
def test_a_logged_table_or_an_unfinished_export_is_refused_both_ways(tmp_path, file, cause):
    """K3 and K4."""
    lay_out(tmp_path, {f"{MONTH}/part-0.parquet": parquet(ROWS), file: b""})
    with pytest.raises(InputError, match=cause):
        audited(tmp_path / MONTH)
    for pattern in (PATTERN, f"{PATTERN}/*.parquet", "**/year={year}/month={month}"):
        with pytest.raises(InputError, match=cause):
            pulled(tmp_path, pattern)
    assert not contents(tmp_path / "data")


@pytest.mark.parametrize(
    ("log", "folder"),
    [
        ("t/metadata/00001-a.metadata.json", "t/data/day_month=2026-01"),
        ("t/.hoodie/a", "t/2026/2026-01"),
    ],
)
def test_a_log_is_found_above_folders_of_any_name(tmp_path, log, folder):
    """K3, in Iceberg's and Hudi's own layouts."""
    lay_out(tmp_path, {f"{folder}/a.parquet": parquet(ROWS), log: b""})
    with pytest.raises(InputError, match="rows that were replaced"):
        pulled(tmp_path, folder.replace("2026-01", "{period}") + "/*.parquet")


@pytest.mark.parametrize("rest", ["**/*.csv", "**.csv", "**/**/*.csv"])
def test_two_stars_match_every_depth_once(tmp_path, rest):
    """K4."""
    files = {"a.csv": csv(ROWS[:4]), "b/a.csv": csv(ROWS[4:8]), "b/c/a.csv": csv(ROWS[8:])}
    lay_out(tmp_path / "2026-01", files | {"b/log.txt": b"done"})
    assert audited(pulled(tmp_path, f"{{period}}/{rest}")) == audited(ROWS)


def test_another_months_unfinished_file_does_not_hold_this_one_back(tmp_path):
    lay_out(tmp_path / "drop", {"2026-01.csv": csv(ROWS), "2026-02.csv.part": b"id"})
    assert audited(pulled(tmp_path, "drop/{period}.csv")) == audited(ROWS)


def test_a_month_in_two_spellings_or_two_formats_is_refused(tmp_path):
    lay_out(tmp_path / MONTH, {"a.csv": csv(ROWS), "a.parquet": parquet(ROWS)})
    for way in (lambda: audited(tmp_path / MONTH), lambda: pulled(tmp_path)):
        with pytest.raises(InputError, match="different formats, and may hold the same rows"):
            way()
    lay_out(tmp_path, {"loans/year=2026/month=01/a.csv": csv(ROWS)})
    with pytest.raises(InputError, match=r"both .*month=01 and .*month=1 hold files"):
        pulled(tmp_path)


def test_a_link_to_a_missing_part_is_refused(tmp_path):
    lay_out(tmp_path / MONTH, {"a.csv": csv(ROWS)})
    (tmp_path / MONTH / "b.csv").symlink_to("gone.csv")
    with pytest.raises(InputError, match=r"b\.csv is no file"):
        audited(tmp_path / MONTH)


def test_a_snapshot_may_not_link_to_a_folder_that_its_hash_leaves_out(tmp_path):
    lay_out(tmp_path, {f"{MONTH}/a.csv": csv(NORTH), "elsewhere/a.csv": csv(SOUTH)})
    (tmp_path / MONTH / "south").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="hash would not cover"):
        audited(tmp_path / MONTH)


def test_keys_that_open_only_the_months_folder_still_list_it_with_a_note(tmp_path):
    class OneFolderOnly:
        def get_file_info(self, asked):
            if getattr(asked, "base_dir", "") != str(tmp_path / MONTH):
                raise OSError("AWS Error ACCESS_DENIED during HeadObject operation")
            return fs.LocalFileSystem().get_file_info(asked)

    lay_out(tmp_path / MONTH, {"a.csv": csv(ROWS)})
    assert list(Folder(OneFolderOnly(), str(tmp_path / MONTH)).parts(account := Account())) == [
        "a.csv"
    ]
    assert "could not be read" in account.notes[0]


@pytest.mark.slow
def test_a_bucket_follows_the_same_rules(tmp_path, monkeypatch):
    for name, value in servers.S3_KEYS.items():
        monkeypatch.setenv(name, value)
    with servers.s3() as server:

        def put(table, files):
            for name, content in files.items():
                with server.files.open_output_stream(f"exports/{table}/{name}") as file:
                    file.write(content)
            pattern = f"s3://exports/{table}/{PATTERN}/**/*.csv"
            return pulled(tmp_path / table, pattern, endpoint=server.endpoint)

        parts = {f"{MONTH}/{name}": rows for name, rows in FOLDERS["CSV under branch="].items()}
        assert audited(put("whole", parts | {f"{MONTH}/empty.csv": b""})) == audited(ROWS)
        refusals = [*list(REFUSALS.items())[:5], ("_delta_log/0.json", "Delta Lake")]
        for table, (file, cause) in enumerate(refusals):
            with pytest.raises(InputError, match=cause):
                put(str(table), parts | {file: b"{}"})
