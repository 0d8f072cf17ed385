"""K7: a labelled number in a Stata or SPSS file is a number, and a code keeps its label."""

import pandas as pd
import pyreadstat
import pytest

from reaudit.base.errors import InputError

AGES = [20, 30, 45, 61, 62, 85]
BINNED = {"protected": {"x": {"bins": [62]}}}
PAID = {"amounts": {"x": {"better": "higher"}}}


@pytest.fixture(params=["dta", "sav"])
def labelled(request, tmp_path):
    def labelled(values, labels):
        frame = pd.DataFrame({"x": values, "sex": "F", "hired": "yes"})
        path = tmp_path / f"a.{request.param}"
        write = getattr(pyreadstat, f"write_{request.param}")
        write(frame, path, variable_value_labels={"x": labels})
        return path

    return labelled


def test_a_top_coded_age_is_binned(read, labelled):
    rows, account = read(labelled([*AGES, 90, None], {90: "90 or older"}), BINNED)
    assert rows["protected:x"] == [*AGES, 90, None]
    assert rows["group:x"] == ["under 62"] * 4 + ["62 and over"] * 3 + [None]
    assert "without the value labels '90 or older'" in account.notes[0]


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0, 1, 2, 3, 5], {0: "None"}),
        ([1, 2, 3, 4, 5], {1: "poor", 5: "excellent"}),
        ([20_000, 31_000.5, 40_000, 250_000], {250_000: "$250,000 or more"}),
        ([0, 1, 2, 3], {0: "Under one year", 1: "1", 2: "2", 3: "3"}),
    ],
)
def test_labels_that_remark_on_a_number_are_left_off(read, labelled, values, labels):
    assert read(labelled(values, labels), PAID)[0]["amount:x"] == values


def test_a_non_answer_among_ages_is_not_an_old_person(read, labelled):
    rows, _ = read(labelled([*AGES, 90, 91], {90: "90 or older", 91: "Refused"}), BINNED)
    assert rows["group:x"][-2:] == ["62 and over", "Refused"]


@pytest.mark.parametrize(("code", "label"), [(97, "NIU"), (0, "No score"), (97, "97. NIU")])
def test_a_label_that_may_mean_no_value_is_refused_until_params_settle_it(
    read, labelled, code, label
):
    path = labelled([*AGES, code], {code: label})
    with pytest.raises(InputError, match=f"row 7 of 'x' holds '{label}'"):
        read(path, PAID)
    for marker in (label, code):
        assert read(path, PAID, missing_in={"x": [marker]})[0]["amount:x"] == [*AGES, None]
    assert read(path, PAID, genuine={"x": [code]})[0]["amount:x"] == [*AGES, code]


def test_codes_keep_their_labels_even_if_one_has_none(read, labelled):
    path = labelled([1, 2, 3, 1, None], {1: "White", 2: "Black", 4: "Asian"})
    rows, _ = read(path, {"protected": ["x"]})
    assert rows["group:x"] == ["White", "Black", "3", "White", None]


@pytest.mark.parametrize("labels", [{1: "White", 2: "Black"}, {4: "Asian"}])
def test_codes_keep_their_labels_even_if_most_have_none(read, labelled, labels):
    rows, _ = read(labelled(range(1, 8), labels), {"protected": ["x"]})
    assert rows["group:x"] == [labels.get(code, str(code)) for code in range(1, 8)]


def test_codes_of_bands_are_not_binned_as_ages(read, labelled):
    with pytest.raises(InputError, match="that is a band"):
        read(labelled([1, 2, 3], {1: "18-24", 2: "25-61", 3: "62+"}), BINNED)


def test_params_can_say_which_it_is(read, labelled):
    path = labelled([1, 2, 3, 4], {1: "north"})
    assert read(path, types={"x": "category"})[0]["feature:x"] == ["north", "2", "3", "4"]
    assert read(path, keep={"x": {"none_of": ["north"]}})[0]["row"] == [2, 3, 4]
    path = labelled([1, 2], {1: "junior", 2: "senior"})
    assert read(path, types={"x": "number"})[0]["feature:x"] == [1, 2]
