"""Race from names and ZIP codes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from census_people import RACES, applicants, inferring, table
from months import figure, said

from reaudit import InputError, audit
from reaudit.reading.bisg import Population
from reaudit.reading.census_tables import census_table, positions
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params

OTHER = "ALL OTHER NAMES"


def found_as(clue, text):
    (at,) = positions(clue, pa.array([text]))
    return census_table(clue).keys[at].as_py() if at >= 0 else None


@pytest.mark.parametrize(
    ("clue", "listed", "spellings"),
    [
        ("surname", "MUNOZ", ["Muñoz", " muñoz ", "Mun\u0303oz", "Muñoz Jr.", "MUNOZ, III"]),
        ("surname", "OBRIEN", ["O'Brien", "O’Brien", "o brien"]),
        ("surname", "DELACRUZ", ["de la Cruz", "De La Cruz Sr"]),
        ("surname", "NGUYEN", ["Nguyễn", "Nguyen-Qzxqzx", "Qzxqzx-Nguyen", "Nguyen Kowalski"]),
        ("surname", "GARCIA", ["Maria Garcia", "Dr. Maria E. Garcia Jr.", "Garcia, Maria"]),
        ("first_name", "MARIA", ["Maria Garcia", "Garcia, Maria E."]),
        ("surname", "SORENSEN", ["Sørensen"]),
        ("surname", "TRUE", ["True"]),
        ("surname", OTHER, ["Qzxqzx"]),
        ("surname", None, ["", "N/A", "Unknown", "?", "X", "nan", "NULL", "None"]),
        ("first_name", "JOSE", ["José", "Jose A.", "Mr. José", "J. Jose Qzxqzx"]),
        ("first_name", "JOHN", ["John A"]),
        ("first_name", "MARYANN", ["Mary Ann", "Mary-Ann"]),
        ("first_name", None, ["J.", "J", "nan"]),
        (
            "zip",
            "02139",
            ["02139", "2139", "2139.0", "02139-4307", "021394307", "21394307", " 02139 4307"],
        ),
        ("zip", "00601", ["601", "6011234"]),
        ("zip", None, ["", "SW1A 1AA", "00000", "021394", "99999"]),
    ],
)
def test_a_cell_is_found_however_it_is_typed(clue, listed, spellings):
    assert [found_as(clue, text) for text in spellings] == [listed] * len(spellings)


def probabilities(tilt, **clues):
    found = {clue: positions(clue, pa.array([text])) for clue, text in clues.items()}
    population = Population.national([clue for clue in clues if clue != "zip"])
    population.parameters[: len(tilt)] = np.log(tilt)
    return population.membership(found).chance[:, 0]


def test_a_hand_worked_case_of_bisg_and_bifsg():
    # As the tables print them: White, Black, Hispanic, Asian, American Indian, two or more.
    smith = np.array([70.9, 23.11, 2.4, 0.5, 0.89, 2.19])
    michael = np.array([79.02, 7.89, 7.79, 1.91, 0.53, 2.86])
    adults_of_99929 = np.array([1140, 0, 48, 23, 274, 173])
    adults, surnames, first_names = (
        table(c).sum().to_numpy() for c in ("zip", "surname", "first_name")
    )
    bisg = smith * adults_of_99929 / adults
    bifsg = bisg * michael / first_names
    # The textbook formula takes the mix of races from the table of surnames.
    textbook = surnames / adults
    ours = probabilities(textbook, surname="Smith", zip="99929")
    np.testing.assert_allclose(ours, bisg / bisg.sum(), atol=5e-4)
    ours = probabilities(textbook, surname="Smith", zip="99929", first_name="Michael")
    np.testing.assert_allclose(ours, bifsg / bifsg.sum(), atol=5e-4)
    np.testing.assert_allclose(
        probabilities(textbook, surname="Smith"), smith / smith.sum(), atol=5e-4
    )


SOUTH = {"region": "3", "mix": [0.5, 0.35, 0.1, 0.03, 0.005, 0.015]}


@pytest.mark.parametrize(
    ("clues", "mess"),
    [
        ((), SOUTH),
        (("surname", "first_name"), SOUTH | {"typos": 0.15}),
        (("surname",), SOUTH | {"unlisted": 0}),
    ],
)
def test_the_files_own_mix_and_its_true_ratio_are_found(clues, mess):
    rows = applicants(150_000, 0.65, 0, **mess)
    result = audit(rows.drop(columns="race"), inferring(*clues))
    ratio = figure(result.groups, group="Black", metric="impact_ratio")
    assert ratio["low"] < 0.65 < ratio["high"] < ratio["low"] + 0.1
    # Surnames alone cannot tell a shift of names from a shift of the mix, which the error reflects.
    error = figure(result.groups, group="Black", metric="calibration_error")["value"]
    allowed = error if clues == ("surname",) else 0.03
    assert ratio["n"] == pytest.approx((rows["race"] == "Black").sum(), rel=allowed)
    assert result.verdict == "action" and set(result.counts["group"]) - {""} == set(RACES)


def test_a_wide_file_read_in_other_batches_gives_each_row_its_own_probabilities(monkeypatch):
    rows = applicants(900, 0.65, 0).assign(
        **{f"x{n}": n for n in range(9)}, keep=lambda r: r.index % 7
    )
    params = parse_params(
        {"columns": inferring(), "ingest": {"keep": {"keep": {"none_of": [0]}}}}, source="test"
    )

    def read():
        return pa.concat_tables(SnapshotReader(rows, params.columns, params.ingest))[
            "probability:race"
        ].to_pylist()

    whole = read()
    monkeypatch.setattr("reaudit.reading.table.BATCH_CELLS", 1000)
    assert read() == whole


def test_a_zip_area_with_no_adults_says_nothing():
    empty = table("zip").index[table("zip").sum(axis=1) == 0]
    assert len(empty) and {found_as("zip", code) for code in empty} == {None}


def estimated_shares(rows, columns):
    groups = audit(rows, columns).groups.query("metric == 'estimated_share'")
    return groups.set_index("group")["value"]


@pytest.mark.parametrize("written", ["{first_name} {surname}", "{surname}, {first_name}"])
def test_a_column_of_full_names_gives_the_mix_that_surnames_do(written):
    rows = applicants(4000, 1, 0, unlisted=0, **SOUTH)
    full = rows.assign(surname=[written.format(**row).title() for row in rows.to_dict("records")])
    clean, messy = (estimated_shares(own, inferring("surname", "zip")) for own in (rows, full))
    assert (clean - messy).abs().max() < 0.01


def test_surnames_that_are_the_text_nan_count_as_blanks():
    rows, columns = applicants(4000, 1, 0, **SOUTH), inferring("surname", "zip")
    blank, text = (
        estimated_shares(rows.assign(surname=rows["surname"].mask(rows.index < 800, cell)), columns)
        for cell in (None, "nan")
    )
    pd.testing.assert_series_equal(blank, text)
    assert text["Asian or Pacific Islander"] < 0.05


def test_first_names_given_as_surnames_are_refused():
    rows = applicants(400, 1, 0)
    with pytest.raises(InputError, match="more usual as a first name"):
        audit(rows.assign(surname=rows["first_name"]), inferring("surname", "zip"))


def test_an_implausible_mix_is_not_accepted_silently():
    rows = applicants(2000, 1, 0, mix=[0.3, 0.05, 0.05, 0.6, 0, 0], region="3", moved=1)
    assert "The estimate may be wrong" in " ".join(audit(rows, inferring()).headline)
    assert "may be wrong" not in said(audit(applicants(2000, 1, 0, **SOUTH), inferring()))


def test_match_rates_are_told_and_a_wrong_column_is_refused():
    rows = applicants(400, 1, 0, unlisted=0)
    rows.loc[:199, "zip"] = None
    rows.loc[:39, "surname"] = "Qzxqzx"
    rows.loc[:9, ["surname", "first_name"]] = None
    result = audit(rows, inferring())
    assert "In 90.0% of rows, 'surname'" in result.notes[0]
    assert "In 50.0% of rows, 'zip'" in result.notes[-1] and "That is few" in result.notes[-1]
    assert result.counts.query("group == ''")["n"].sum() == 10
    with pytest.raises(InputError, match=r"'surname' holds a surname .* only 0 of 400"):
        audit(rows.assign(surname=pd.Series(rows.index).map("id{}xq".format)), inferring())


def test_copies_of_a_clue_are_not_default_features():
    rows = applicants(300, 1, 0).drop(columns=["race", "chance"])
    rows = rows.assign(
        mailing=rows["zip"].astype(int),
        home="1 Main St " + rows["zip"],
        bisg_black=0.2,
        months_at_address=rows.index % 90,
    )
    params = parse_params({"columns": inferring("surname", "zip")}, source="test")
    frame = SnapshotReader(rows, params.columns, params.ingest).frame()
    assert [name for name in frame if "feature" in name] == ["feature:months_at_address"]

    own = inferring() | {"protected": {"race": {"columns": {"Black": "bisg_black"}, "rest": "X"}}}
    params = parse_params({"columns": own}, source="test")
    frame = SnapshotReader(rows, params.columns, params.ingest).frame()
    assert not {"feature:surname", "feature:first_name", "feature:zip"} & set(frame)


def test_each_month_that_models_learn_from_gets_its_own_estimate():
    params = parse_params({"columns": inferring()}, source="test")
    newest = SnapshotReader(applicants(500, 1, 0), params.columns, params.ingest)
    rows = applicants(500, 1, 1, **SOUTH)
    alone, earlier = (
        pa.concat_tables(SnapshotReader(rows, params.columns, params.ingest, like=like))
        for like in (None, newest)
    )
    assert earlier["probability:race"].equals(alone["probability:race"])


@pytest.mark.parametrize("role", ["features", "strata"])
def test_a_clue_can_have_no_role_that_would_publish_it(role):
    with pytest.raises(InputError, match="'zip' is under both"):
        parse_params({"columns": inferring(**{role: ["zip"]})}, source="test")
