"""Formats and quirks of real exports: each gives the values as written, or names the cause."""

import gzip
import sqlite3
import zipfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.reading.names import snapshot_name
from reaudit.records.inbox import Inbox

COLUMNS = {
    "sex": ["F", "M", "F", "M"],
    "age": [34, 51.5, None, 0],
    "town": ["São Paulo", "Leeds", "Leeds", "York"],
    "hired": ["yes", "no", "no", "yes"],
}
FRAME = pd.DataFrame(COLUMNS)
CLEAN = FRAME.to_csv(index=False)
SAS = Path(__file__).with_name("samples") / "hires.sas7bdat.gz"


def spark_csv(path):
    path.mkdir()
    (path / "_SUCCESS").touch()
    (path / "part-0.csv").write_text(FRAME[:1].to_csv(index=False))
    (path / "part-1.csv").touch()
    FRAME[1:].iloc[:, ::-1].to_csv(path / "part-2.csv.gz", index=False)


def stored_as(kind):
    table = pa.table(FRAME)
    kinds = [(f.name, f.type if f.name == "age" else kind) for f in table.schema]
    return lambda path: pq.write_table(table.cast(pa.schema(kinds)), path)


WRITERS = {
    "2026-03.sas7bdat": lambda path: path.write_bytes(gzip.decompress(SAS.read_bytes())),
    "2026-03.xpt": lambda path: pyreadstat.write_xport(FRAME, path, file_format_version=5),
    "2026-03.dta": lambda path: FRAME.astype({"sex": "category"}).to_stata(
        path, write_index=False, version=118
    ),
    "2026-03.sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "2026-03.feather": FRAME.to_feather,
    "2026-03.parquet.gzip": lambda path: FRAME.to_parquet(path, compression="gzip"),
    "2026-03.snappy.parquet": stored_as(pa.binary()),
    "2026-03.pq": stored_as(pa.string_view()),
    "2026-03": spark_csv,
    "2026-03.csv": spark_csv,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_clean_files_rows_and_its_months_name(read, tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert snapshot_name(name) == "2026-03"
    assert read(tmp_path / name)[0] == read(CLEAN)[0]
    keep = {"town": {"none_of": ["York"]}}
    assert read(tmp_path / name, keep=keep)[0]["group:sex"] == ["F", "M", "F"]


@pytest.mark.parametrize("name", list(WRITERS)[:5])
def test_one_that_is_cut_short_is_refused(read, tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match=r"cannot be read|cut short"):
        read(path)


def test_a_month_published_under_its_codecs_name_keeps_that_name(tmp_path):
    project = Project(tmp_path)
    project.snapshots.mkdir(parents=True)
    (project.reports / "2026-02.snappy").mkdir(parents=True)
    for month in ("02", "03"):
        (project.snapshots / f"2026-{month}.snappy.parquet").touch()
    assert Inbox(project).names == ["2026-02.snappy", "2026-03"]


def test_a_folder_of_text_parts_gets_its_folders_values_and_refuses_unlike_parts(read, tmp_path):
    for sex, part in FRAME.groupby("sex"):
        (folder := tmp_path / "month" / f"sex={sex}").mkdir(parents=True)
        part.drop(columns="sex").to_csv(folder / "part-0.csv", index=False)
    assert read(tmp_path / "month")[0]["group:sex"] == ["F", "F", "M", "M"]
    (folder / "part-1.csv").write_text("40,Leeds,yes\n")
    with pytest.raises(InputError, match=r"parts differ .* sex=M/part-1\.csv"):
        read(tmp_path / "month")


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/a", "Hudi"),
    ],
)
def test_a_table_that_keeps_replaced_rows_is_refused_by_name(read, tmp_path, log, kind):
    (tmp_path / "month" / log).parent.mkdir(parents=True)
    (tmp_path / "month" / log).touch()
    FRAME.to_parquet(tmp_path / "month" / "part-0.parquet")
    with pytest.raises(InputError, match=kind):
        read(tmp_path / "month")


def sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        FRAME.to_sql("hires", database)


@pytest.mark.parametrize(
    ("writer", "cause"),
    [(sqlite, "SQLite"), (FRAME.to_parquet, "Parquet. Give"), (FRAME.to_pickle, "pickle")],
)
def test_a_format_that_is_not_read_is_named(read, tmp_path, writer, cause):
    writer(tmp_path / "2026-03.db")
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "2026-03.db")


def test_sparks_last_day_stays_in_the_year_9999(read, tmp_path):
    ends = pa.array([datetime(9999, 12, 31), datetime(1970, 1, 2)] * 2, pa.timestamp("us"))
    table = pa.table(FRAME).append_column("end", ends)
    path = tmp_path / "a.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    last = (datetime(9999, 12, 31) - datetime(1970, 1, 1)).days
    assert read(path)[0]["feature:end"] == [last, 1, last, 1]


def test_text_in_bytes_is_text_in_a_frame_and_at_a_fixed_width(read, tmp_path):
    sexes = [sex.encode() for sex in COLUMNS["sex"]]
    table = pa.table(FRAME).set_column(0, "sex", pa.array(sexes, pa.binary(1)))
    pq.write_table(table, tmp_path / "a.parquet")
    for data in (tmp_path / "a.parquet", FRAME.assign(sex=sexes)):
        assert read(data)[0]["group:sex"] == COLUMNS["sex"]


def test_a_space_inside_quotes_stays_and_one_before_them_goes(read):
    rows, _ = read('sex,said,hired\nF,"he said, ""hi""",yes\nM, "a, b",no\n')
    assert rows["feature:said"] == ['he said, "hi"', "a, b"]


def sheet_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.mark.parametrize("skip_lines", [0, 1])
def test_a_cell_merged_down_is_the_value_of_each_row(read, tmp_path, skip_lines):
    rows = [["F", "yes"], [None, "no"], [None, "no"], ["M", "yes"], [None, "no"]]
    book = sheet_of([[], *([None, *row] for row in [["sex", "hired"], *rows])])
    book.active.merge_cells("B3:B5")
    book.save(tmp_path / "a.xlsx")
    found, account = read(tmp_path / "a.xlsx", skip_lines=skip_lines)
    assert found["group:sex"] == ["F", "F", "F", "M", None]
    assert "Merged cells gave their value to 2 cells" in account.notes[0]


@pytest.mark.parametrize(
    ("stored", "is_read"), [("<v />", False), ("<v>0</v>", False), ("<v>2</v>", True)]
)
def test_a_formula_is_read_only_if_its_result_is_stored(read, tmp_path, stored, is_read):
    rows = [["sex", "sum", "hired"], ["F", "=1+1", "yes"], ["M", "=1+1", "no"]]
    sheet_of(rows).save(tmp_path / "draft.xlsx")
    path = tmp_path / "a.xlsx"
    with zipfile.ZipFile(tmp_path / "draft.xlsx") as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            text = old.read(name).decode().replace("<v></v>", "<v />").replace("<v/>", "<v />")
            new.writestr(name, text.replace("<v />", stored))
    assert read(path, {"ignore": ["sum"]})[0]["label"] == [1, 0]
    if is_read:
        assert read(path)[0]["feature:sum"] == [2, 2]
    else:
        with pytest.raises(InputError, match="'sum' holds formulas with no stored result"):
            read(path)


def test_limits_are_those_that_the_docs_state(read, tmp_path):
    book = sheet_of([["sex", "hired"], ["F", "yes"]])
    book.active.cell(1_000_000, 120, "stray")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="limit of 100,000,000 cells"):
        read(tmp_path / "a.xlsx")
    top = "sex,hired,x\n" + "F,yes,a\n" * 50
    for length in (4_000_001, 9_000_000):
        with pytest.raises(InputError, match="limit of 4,000,000 characters"):
            read(f"{top}M,no,{'x' * (length - 5)}\nF,no,b\n")
    assert len(read(f"{top}M,no,{'x' * 3_999_995}\n", {"ignore": ["x"]})[0]["row"]) == 51


FOOTERS = {
    "bare totals": ("\n\nTotal funded in class 1: 123456\nTotal funded in class 2: 0\n", 2),
    "with a comma": ("Total funded: 1,234\n", 1),
    "a count": ("\n(4 rows affected)", 1),
    "below a gap": ("\nFor internal use only\n", 1),
    "as wide as the table": (",,,\nSource: payroll,,,\n* provisional,,,\n", 2),
}


@pytest.mark.parametrize(("footer", "lines"), FOOTERS.values(), ids=FOOTERS)
def test_notes_below_the_table_are_counted_as_left_out(read, footer, lines):
    rows, account = read(CLEAN + footer)
    assert rows == read(CLEAN)[0]
    assert account.excluded["a note below the table"] == lines


@pytest.mark.parametrize(
    "end", ["F", "Mary Ann", "\nF,3", "F,3\n\nTotal: 5\n", "Total: 5\nF,3,a,no\n"]
)
def test_a_row_that_is_cut_short_is_no_note(read, end):
    with pytest.raises(InputError, match="not 4"):
        read(CLEAN + end)
