"""K1: a float of fewer than 8 bytes gives what the same rows give as CSV."""

import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from reaudit import audit
from reaudit.base.errors import InputError
from reaudit.reading.floats import untruncated
from reaudit.reading.snapshot import SnapshotReader
from reaudit.reading.splitting import split_by_month
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest

ROWS = pd.DataFrame(
    {
        "id": [1.0, 2, 3, 4, 5, 6],
        "sex": list("FMFMFM"),
        "score": [0.7, 0.69, 0.9, np.nan, 0.7, 0.7],
        "share": [0.7, 0.3, 0.9, 0.1, 0.7, 0.7],
        "debt": [0.3, 0.1, 0.3, 0.2, 0.4, 0.1],
        "rate": [6.1, 5.9, 7.3, 6.6, 6.2, np.nan],
        "plan": [1.1, 1.2, 1.1, 1.2, 1.1, 1.1],
    }
)
NUMBERS = list(ROWS.select_dtypes("number"))
CUT = {"label": None, "decision": {"name": "score", "at_least": 0.7}}
EVERY_USE = CUT | {
    "protected": {"sex": {}, "share": {"bins": [0.7, 0.9]}},
    "amounts": {"rate": {"better": "lower"}},
    "controls": ["debt"],
    "strata": ["plan"],
    "id": "id",
}
KEEP = {"debt": {"at_least": 0.1, "at_most": 0.3}}


def stored_as(kind, rows=ROWS):
    return rows.astype(dict.fromkeys(rows.select_dtypes("number"), kind))


def written(name, write):
    def make(folder):
        write(folder / name)
        return folder / name

    return make


def two_parts(path):
    path.mkdir()
    stored_as("float32")[:3].to_parquet(path / "a.parquet", index=False)
    ROWS[3:].to_parquet(path / "b.parquet", index=False)


def scalars(_):
    columns = {n: pd.Series(list(ROWS[n].to_numpy("f4")), dtype=object) for n in NUMBERS}
    return ROWS.assign(**columns)


FORMS = {
    "Stata": written("a.dta", lambda path: stored_as("f4").to_stata(path, write_index=False)),
    "Parquet": written("a.parquet", stored_as("float32").to_parquet),
    "Parquet of 2 bytes": written("a.parquet", stored_as("float16").to_parquet),
    "Feather": written("a.feather", stored_as("float32").to_feather),
    "parts of both widths": written("parts", two_parts),
    "a frame": lambda _: stored_as("float32"),
    "a frame of 2 bytes": lambda _: stored_as("float16"),
    "a nullable frame": lambda _: stored_as("Float32"),
    "categories": lambda _: stored_as("category", stored_as("float32")),
    "NumPy's scalars": scalars,
}


@pytest.mark.parametrize("form", FORMS)
def test_cuts_bins_filters_amounts_and_ids_are_those_of_the_csv(read, tmp_path, form):
    rows, _ = read(FORMS[form](tmp_path), EVERY_USE, keep=KEEP)
    assert rows == read(ROWS.to_csv(index=False), EVERY_USE, keep=KEEP)[0]
    assert rows["decision"] == [1, 0, 1, None, 1]
    assert rows["amount:rate"] == [6.1, 5.9, 7.3, 6.6, None]


def test_men_exactly_on_the_cut_are_approved_in_a_stata_file(tmp_path):
    """Half the men score 0.7. Without them, the ratio would be 1 and cleared."""
    scores = np.repeat([0.7, 0.9, 0.2, 0.9, 0.2], [200, 200, 100, 200, 300])
    frame = pd.DataFrame({"sex": np.repeat(["male", "female"], 500), "score": scores.astype("f4")})
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    found = audit(tmp_path / "a.dta", CUT | {"protected": {"sex": {"reference": "male"}}}).findings
    assert found[["value", "status"]].to_numpy().tolist() == [[pytest.approx(0.5), "breach"]]


def test_a_joined_file_is_cut_alike(tmp_path):
    stored_as("f4")[["id", "score"]].fillna(np.float32(0.1)).to_stata(tmp_path / "d.dta")

    columns = Columns.model_validate(CUT | {"protected": ["sex"], "id": "id"})
    reader = SnapshotReader(ROWS[["id", "sex"]], columns, Ingest(), decisions=tmp_path / "d.dta")
    frame = reader.frame()
    assert frame["decision"].tolist() == [1, 0, 1, 0, 1, 1]
    assert frame["score"].tolist() == [0.7, 0.69, 0.9, 0.1, 0.7, 0.7]


def test_a_split_keeps_the_numbers_of_parts_of_both_widths(tmp_path):
    (folder := tmp_path / "parts").mkdir()
    dated = ROWS.assign(day="2026-01-05")
    dated[:3].to_parquet(folder / "a.parquet", index=False)
    stored_as("f4", dated)[3:].to_parquet(folder / "b.parquet", index=False)
    split_by_month(folder, "day", tmp_path / "out", Ingest())
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out"),
        dated,
        check_exact=True,
        check_dtype=False,
        check_categorical=False,
    )


def test_a_sas_number_of_length_4_is_read_as_written(read, tmp_path):
    """The file is written with 8 bytes, and the number is then cut to its first 4, as SAS does."""
    rows = ROWS[["score", "sex"]].dropna()
    pyreadstat.write_xport(rows, path := tmp_path / "a.xpt", file_format_version=5)
    whole = bytearray(path.read_bytes())
    score, start = whole.index(b"score") - 8, whole.index(b"OBS     HEADER") + 60
    struct.pack_into(">h", whole, score + 4, 4)
    struct.pack_into(">i", whole, score + 140 + 84, 4)
    records = [whole[at : at + 9] for at in range(start, start + 9 * len(rows), 9)]
    path.write_bytes(whole[:start] + b"".join(r[:4] + r[8:] for r in records).ljust(80))
    assert pyreadstat.read_xport(path)[0]["score"][0] < 0.7
    assert read(path, CUT)[0]["score"] == rows["score"].tolist()


@pytest.mark.parametrize(("length", "digits"), [(3, 3), (4, 5), (6, 10)])
def test_doubles_without_their_last_bytes_are_restored(length, digits):
    drawn = np.random.default_rng(0).normal(0, 9, 2000)
    numbers = np.array([*(float(f"{number:.{digits}g}") for number in drawn), 0, np.nan])
    lost = np.uint64(8 * (8 - length))
    stored = (numbers.view(np.uint64) >> lost << lost).view(float)
    np.testing.assert_array_equal(untruncated(stored, length), numbers)


def test_a_long_code_for_no_value_is_found_although_4_bytes_round_it(read):
    incomes = np.array([99_999_999, 20_000, 30_000, 40_000], "f4")
    frame = pd.DataFrame({"sex": list("FMFM"), "pay": incomes})
    columns = {"label": None, "amounts": {"pay": {"better": "higher"}}}
    with pytest.raises(InputError, match="holds 100000000 in 1 row, apart from"):
        read(frame, columns)
    assert read(frame, columns, missing=[99_999_999])[0]["amount:pay"][:2] == [None, 20_000]
    assert read(frame, columns, keep={"pay": {"none_of": [99_999_999]}})[0]["row"] == [2, 3, 4]


@pytest.mark.parametrize(("kind", "first"), [("float32", 2**24), ("float64", 2**53)])
def test_ids_that_a_float_has_merged_are_refused(read, tmp_path, kind, first):
    ids = pa.array((first + np.arange(6)).astype(kind))
    pq.write_table(pa.table(ROWS).set_column(0, "id", ids), tmp_path / "a.parquet")
    with pytest.raises(InputError, match=r"row 1 of 'id' .* cannot hold an id of that length"):
        read(tmp_path / "a.parquet", CUT | {"id": "id"})


@pytest.mark.parametrize("digits", [8, 17])
@pytest.mark.parametrize(
    ("columns", "keep", "cut"),
    [
        ({}, {}, "0.7 in columns.decision"),
        ({"protected": {"share": {"bins": [0.7]}}}, {}, "0.7 in columns.protected.share.bins"),
        ({}, {"debt": {"at_most": 0.3}}, "0.3 in ingest.keep.debt"),
    ],
)
def test_floats_that_another_program_widened_are_refused(read, columns, keep, cut, digits):
    """Stata's own CSV export writes 8 digits, and a driver's plain cast gives 17."""
    rows = stored_as(float, stored_as("f4"))
    rows = rows.assign(score=ROWS["score"]) if columns else rows
    text = rows.to_csv(index=False, float_format=f"%.{digits}g")
    with pytest.raises(InputError, match=f"how a 4-byte float stores .* other side of the {cut}"):
        read(text, CUT | columns, keep=keep)
