import bz2
import gzip
import io
import lzma
import zipfile

import openpyxl
import pandas as pd
import pytest

from reaudit.base.errors import InputError
from reaudit.reading import limits
from reaudit.reading.names import snapshot_name

CLEAN = "sex,age,town,hired\nF,34,São Paulo,yes\nM,51.5,Leeds,no\nF,,Leeds,no\nM,29,York,yes\n"
EXPECTED = {
    "label": [1, 0, 0, 1],
    "group:sex": ["F", "M", "F", "M"],
    "protected:sex": ["F", "M", "F", "M"],
    "feature:age": [34, 51.5, None, 29],
    "feature:town": ["São Paulo", "Leeds", "Leeds", "York"],
}
FRAME = pd.read_csv(io.StringIO(CLEAN))


def cells(result):
    return {name: values for name, values in result[0].items() if name != "row"}


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if cell != cell else cell for cell in row])
    book.save(path)
    return path


TABLE = [list(FRAME), *FRAME.to_numpy().tolist()]
SAVED_OTHERWISE = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "title": "Hiring, by sex\n\n" + CLEAN,
    "title as wide as the table": "Hiring,,,\n,,,\n" + CLEAN,
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", " , "),
    "space before a quote": CLEAN.replace("York", ' "York"'),
    "header case": CLEAN.replace("sex", "SEX ").replace("hired", "Hired"),
    "value case": CLEAN.replace("M,29", "m,29").replace("York,yes", "York,Yes."),
    "decomposed accent": CLEAN.replace("ã", "a\u0303"),
    "empty rows": CLEAN.replace("F,,", "\n  \n,,,\nF,,") + ",,,\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "totals": CLEAN + "Total,114.5,,\n",
    "units": CLEAN.replace("hired\n", "hired\n,-,,\n"),
    "line break in a cell": CLEAN.replace("São Paulo", '"São\nPaulo"'),
}


@pytest.mark.parametrize("text", SAVED_OTHERWISE.values(), ids=SAVED_OTHERWISE)
def test_a_file_saved_otherwise_gives_the_clean_result(read, text):
    assert cells(read(text)) == EXPECTED


@pytest.mark.parametrize("form", ["empty rows", "line break in a cell", "totals", "spaces"])
def test_batch_boundaries_change_nothing(read, monkeypatch, form):
    whole = read(SAVED_OTHERWISE[form])
    for size in range(1, 60, 3):
        monkeypatch.setattr("reaudit.reading.delimited.BLOCK_CHARACTERS", size)
        assert read(SAVED_OTHERWISE[form]) == whole


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", gzip.compress(CLEAN.encode())),
        ("a.CSV.BZ2", bz2.compress(CLEAN.encode())),
        ("a.tsv.xz", lzma.compress(CLEAN.replace(",", "\t").encode())),
        ("a.zip", zipped(**{"a.csv": CLEAN, "__MACOSX/._a.csv": ""})),
        ("a.jsonl", FRAME.to_json(orient="records", lines=True).replace('"age":null,', "")),
        ("a.parquet", FRAME.to_parquet()),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_every_format_gives_the_same_rows(read, write, name, content):
    assert cells(read(write(content, name))) == EXPECTED
    assert snapshot_name(name) == "a"


@pytest.mark.parametrize("kind", ["str", "object", "category", "string[pyarrow]"])
def test_a_frame_is_read_like_a_file(read, small_batches, kind):
    assert cells(read(FRAME.astype(dict.fromkeys(["sex", "town", "hired"], kind)))) == EXPECTED


def test_a_partitioned_folder_gives_its_folder_names_as_values(read, tmp_path):
    FRAME.to_parquet(tmp_path / "parts", partition_cols=["town"], index=False)
    (tmp_path / "parts" / "_SUCCESS").touch()
    rows, _ = read(tmp_path / "parts")
    assert rows["feature:town"] == ["Leeds", "Leeds", "São Paulo", "York"]
    assert rows["feature:age"] == [51.5, None, 34, 29]


def test_a_workbook_is_read_from_the_sheet_with_the_named_columns(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=[["Title"], [], *TABLE])
    assert cells(read(path)) == EXPECTED
    path = workbook(tmp_path / "b.xlsx", may=TABLE[:2], june=TABLE)
    with pytest.raises(InputError, match=r"'may', 'june'.*ingest\.sheet"):
        read(path)
    assert cells(read(path, sheet="June")) == EXPECTED


def test_a_stray_far_cell_is_refused_before_it_fills_memory(read, tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", data=TABLE))
    book.active["XFD20000"] = "oops"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="reaches to XFD20000"):
        read(tmp_path / "a.xlsx")


def test_names_in_params_stand_for_a_header(read):
    body = CLEAN.partition("\n")[2]
    for text in (body, "|a remark\n" + body, CLEAN):
        assert cells(read(text, names=list(FRAME))) == EXPECTED
    assert read(" F  3 yes \nM 4 no\n", names=["sex", "n", "hired"])[0]["feature:n"] == [3, 4]
    with pytest.raises(InputError, match="lists 3 columns, but the first row has 4"):
        read(body, names=["sex", "age", "hired"])
    with pytest.raises(InputError, match=r"ingest\.names"):
        read(body)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(read, encoding):
    with pytest.raises(InputError, match=r"ingest\.encoding"):
        read(CLEAN.encode(encoding))
    assert cells(read(CLEAN.encode(encoding), encoding=encoding)) == EXPECTED


def test_a_repeated_header_is_read_once_only_if_its_values_agree(read):
    rows, account = read("sex,n,n,hired\nF,1,1,yes\nM,2,2,no\n")
    assert rows["feature:n"] == [1, 2]
    assert "repeats 'n'" in account.notes[0]
    with pytest.raises(InputError, match="two columns are called 'n'"):
        read("sex,n,n,hired\nF,1,1,yes\nM,2,3,no\n")


DAMAGED = {
    "no rows": ("a.csv", "sex,hired\n", "0 rows"),
    "nothing": ("a.csv", "", "empty"),
    "cut short": ("a.csv", CLEAN + "F,3", "line 6 has 2 fields, not 4"),
    "ragged": ("a.csv", CLEAN.replace("Leeds,no\nF", "Leeds,UK,no\nF"), "line 3 has 5 fields"),
    "open quote": ("a.csv", 'sex,hired,x\nF,yes,"a\nM,no,b\nF,no,c\n', "quote on line 2"),
    "two open quotes": ("a.csv", 'sex,x,hired\nF,"a,yes\nM,b,no\nF,"c,no\n', "quote on line 2"),
    "half a gzip": ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "cut short"),
    "not a zip": ("a.zip", CLEAN, "damaged"),
    "two in a zip": ("a.zip", zipped(a=CLEAN, b=CLEAN), "one file"),
    "half a parquet": ("a.parquet", FRAME.to_parquet()[:-20], "cut short"),
    "not a workbook": ("a.xlsx", CLEAN, "not a workbook"),
    "json array": ("a.json", FRAME.to_json(orient="records"), "line 1"),
    "too wide": ("a.csv", "sex,hired" + ",x" * 2000 + "\n", "2,002 columns"),
    "endless line": ("a.csv", "x" * 4_000_001, "a line passes the limit"),
}


@pytest.mark.parametrize(("name", "content", "cause"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_file_is_refused_by_name_and_cause(read, write, name, content, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(write(content, name))
    assert name in str(caught.value)


def test_a_file_that_unpacks_beyond_reason_is_refused(read, write, monkeypatch):
    monkeypatch.setattr(limits, "FREELY_UNPACKED_BYTES", 100_000)
    path = write(gzip.compress(b"sex,hired\n" + b"F,yes\n" * 200_000), "a.csv.gz")
    with pytest.raises(InputError, match="200 times its size"):
        read(path)


def test_only_format_extensions_leave_a_snapshots_name():
    assert snapshot_name("data/2026.03.csv") == "2026.03"
    assert snapshot_name("census-income.test.gz") == "census-income.test"
