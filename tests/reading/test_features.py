import datetime
import decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reaudit.base.errors import InputError
from reaudit.reading.features import read_features
from reaudit.settings.ingest import Ingest
from reaudit.settings.protected import Protected


@pytest.fixture
def feature(read):
    """Reads one feature's cells from a file, as (values or None if left out, account)."""

    def feature(values, name="x", separator=",", columns=None, **ingest):
        data = pd.DataFrame({"sex": "F", "hired": "yes", name: values})
        rows, account = read(data.to_csv(index=False, sep=separator), columns, **ingest)
        return rows.get(f"feature:{name}"), account

    return feature


@pytest.mark.parametrize(
    ("written", "settings", "meant"),
    [
        (["1e3", "+2", "−3.5", " .5"], {}, [1000, 2, -3.5, 0.5]),
        (["1", "NA", "?", ""], {}, [1, None, None, None]),
        (["1", "999", "999.0"], {"missing_in": {"X": [999]}}, [1, None, None]),
        (["1", "Exempt"], {"missing": ["exempt"]}, [1, None]),
        (["1.234,5", "12,5", "1 234"], {"decimal": ","}, [1234.5, 12.5, 1234]),
        (["1,234.5", "1,234", "1.234"], {"decimal": "."}, [1234.5, 1234, 1.234]),
        (["01", "1", "10"], {}, ["01", "1", "10"]),
        (["1", "2"], {"types": {"x": "category"}}, ["1", "2"]),
        (["01", "2"], {"types": {"x": "number"}}, [1, 2]),
        (["None", "NA", "Some"], {}, ["None", "NA", "Some"]),
        (["1970-01-02", "1970/01/03", "1970-01-01T12:00:00+05:00"], {}, [1, 2, 0.5]),
        (["01/02/1970", ""], {"date_format": "%d/%m/%Y"}, [31, None]),
        (["2 Jan 1970"], {"date_format": "%d %b %Y"}, [1]),
        (["19700105"], {"date_format": "%Y%m%d", "types": {"x": "date"}}, [4]),
    ],
)
def test_cells_mean_what_was_written(feature, written, settings, meant):
    values, account = feature(written, **settings)
    assert values == meant
    assert not account.warnings


@pytest.mark.parametrize(
    ("written", "separator"),
    [(["1,234", "5"], ","), (["12,5", "3.5"], ";"), (["1.234", "980"], ";"), (["1,234"], ";")],
)
def test_an_unclear_number_is_never_guessed(feature, written, separator):
    with pytest.raises(InputError, match=r"row 1 of 'x'.*ingest\.decimal"):
        feature(written, separator=separator)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["12,5", "3", "1,234", "1.234"], [12.5, 3, 1.234, 1234]),
        (["0,125", "NA"], [0.125, None]),
        (["1,234.5", "1,234"], [1234.5, 1234]),
    ],
)
def test_commas_that_can_mean_only_one_thing_are_read_with_a_note(feature, written, meant):
    values, account = feature(written, separator=";")
    assert values == meant
    assert "written with commas" in account.notes[0]


def test_plain_decimals_beside_semicolons_need_no_setting(feature, read):
    assert read("sex;hired;x;y\nF;yes;93.994;1.1\n")[0]["feature:x"] == [93.994]
    assert feature(["4.857", "1.1", "0.634"], separator=";")[0] == [4.857, 1.1, 0.634]


def test_a_point_is_not_a_decimal_mark_once_the_comma_is(feature):
    with pytest.raises(InputError, match=r"row 2 of 'x' holds '1\.5'"):
        feature(["1,5", "1.5"], decimal=",", types={"x": "number"})


def test_stray_text_is_named_by_row_however_late_it_comes(feature, small_batches):
    values, account = feature([*"0123456789" * 3, "about 7"])
    assert values[-2:] == ["9", "about 7"]
    assert "first in row 31" in account.warnings[0]
    assert "about 7" not in account.warnings[0]


def test_a_column_that_starts_blank_is_typed_by_its_later_rows(feature, small_batches):
    assert feature([""] * 30 + ["2.5"])[0][-2:] == [None, 2.5]


def test_a_day_or_month_first_date_is_left_out_with_the_remedy(feature):
    values, account = feature(["01/02/2026", "03/04/2026"])
    assert values is None
    assert "ingest.date_format" in account.warnings[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [("caseID", list(range(30))), ("remark", [f"note {n}" for n in range(30)]), ("", range(30))],
)
def test_an_identifier_is_no_default_feature(feature, name, values):
    name = name or "Unnamed: 0"
    read, account = feature(values, name)
    assert read is None
    assert "identifier or free text" in account.warnings[0]
    assert len(feature(values, name, columns={"features": [name]})[0]) == 30


def test_a_number_that_never_repeats_is_still_a_feature(feature):
    assert feature(range(30), "income")[0] == list(range(30))


def test_stored_types_are_read_as_they_are(read):
    data = pd.DataFrame(
        {
            "sex": pd.cut([20, 50], [0, 30, 60]),
            "hired": ["yes", "no"],
            "day": [datetime.date(1970, 1, 3), None],
            "at": pd.to_datetime(["1970-01-02 00:00", None]).tz_localize("Asia/Tokyo"),
            "sum": pd.array([decimal.Decimal("1.250"), None], pd.ArrowDtype(pa.decimal128(5, 3))),
            "count": pd.array([7, None], "Int64"),
            "tags": pd.array([[1], [2]], pd.ArrowDtype(pa.list_(pa.int8()))),
        }
    )
    rows, account = read(data, decimal=",")
    assert rows["group:sex"] == ["(0, 30]", "(30, 60]"]
    firsts = [rows[f"feature:{name}"] for name in ("day", "at", "sum", "count")]
    assert firsts == [[2, None], [1, None], [1.25, None], [7, None]]
    assert "'tags' is not used" in account.warnings[0]


def test_a_uuid_can_be_the_id_and_stored_bytes_can_be_text(read, tmp_path):
    ids = pa.array([bytes(16), b"\xff" * 16], pa.binary(16)).cast(pa.uuid())
    columns = {"key": ids, "sex": [b"F", b"M"], "hired": ["yes", "no"], "photo": [b"\xff", b""]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    rows, account = read(tmp_path / "a.parquet", {"id": "key"})
    assert (rows["id"], rows["group:sex"]) == (["00" * 16, "ff" * 16], ["F", "M"])
    assert "'photo' is not used" in account.warnings[0]


def test_infinity_is_refused_unless_it_is_declared_missing(read):
    data = pd.DataFrame({"sex": "F", "hired": "yes", "x": [1, float("inf")]})
    with pytest.raises(InputError, match="row 2 of 'x'"):
        read(data)
    assert read(data, missing=["inf"])[0]["feature:x"] == [1, None]


def test_a_mistyped_ignore_does_not_let_a_column_in(feature):
    with pytest.raises(InputError, match="Did you mean 'outcome_date'"):
        feature([1, 2], "outcome_date", columns={"ignore": ["outcome_dat"]})


def test_a_row_to_predict_on_is_read_alike_alone_and_among_others(write):
    types = {"feature:code": "category", "feature:n": "number", "feature:day": "number"}
    header, rows = "code,N,day,age\n", ["7,,1970-01-09,30\n", "x,2.5,,61\n"]

    def read(text):
        groups = {"age": Protected(bins=[40])}
        tables = read_features(write(text), types, Ingest(), groups=groups or (), protected=groups)
        return pa.concat_tables(tables).drop_columns("row").to_pylist()

    together = read(header + "".join(rows))
    assert together == [read(header + row)[0] for row in rows]
    assert list(together[0].values()) == ["7", None, 8, "under 40"]
    with pytest.raises(InputError, match="no column 'day'"):
        read("code,n,age\n1,2,3\n")


def test_a_control_that_is_wholly_blank_is_refused_unless_its_type_is_given(read):
    text, columns = "sex,hired,grade\nF,yes,\nM,no,\n", {"controls": ["grade"]}
    with pytest.raises(InputError, match="the control 'grade' is blank in every row"):
        read(text, columns)
    rows, account = read(text, columns, types={"grade": "number"})
    assert rows["control:grade"] == [None, None]
    assert "explains nothing" in account.warnings[0]
