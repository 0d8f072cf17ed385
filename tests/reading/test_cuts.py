"""K2: a cut on the wrong scale is refused, and one that treats everyone alike earns no pass."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from months import Months

from reaudit import audit
from reaudit.base.errors import InputError

SEX = {"protected": {"sex": {"reference": "M"}}}
PERCENTS = np.repeat([30, 50, 0, 35, 55], [50, 50, 2, 78, 20])
"""Under 40: 50 of 100 men, and 80 of 100 women."""
ROWS = pd.DataFrame(
    {"sex": np.repeat(["M", "F"], 100), "x": PERCENTS, "hired": ["yes", "no"] * 100}
)
USES = {
    "columns.decision": lambda cut: ({"decision": {"name": "x", "below": cut}}, {}),
    "columns.label": lambda cut: ({"label": {"name": "x", "at_least": cut}}, {}),
    "columns.stages.0": lambda cut: ({"stages": [{"name": "x", "at_least": cut}]}, {}),
    "columns.protected.x.bins": lambda cut: ({"protected": {"x": {"bins": [cut]}}}, {}),
    "ingest.keep.x": lambda cut: ({}, {"x": {"at_most": cut}}),
}


def decided(cut, **more):
    return SEX | {"decision": {"name": "x", "below": cut}} | more


def test_a_workbooks_percents_are_refused_at_40_and_a_breach_at_their_own_scale(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["sex", "x"])
    for row, (sex, percent) in enumerate(zip(ROWS["sex"], PERCENTS, strict=True), 2):
        book.active.append([sex, percent / 100])
        book.active.cell(row, 2).number_format = "0%"
    book.save(path := tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"a\.xlsx: .* at 40, .* from 0 to 0\.55, .* workbook"):
        audit(path, decided(40))
    found = audit(path, SEX | {"decision": {"name": "x", "at_least": 0.4}}).findings
    assert found[["value", "status"]].to_numpy().tolist() == [[pytest.approx(20 / 50), "breach"]]


@pytest.mark.parametrize("key", USES)
@pytest.mark.parametrize(
    ("values", "wrong", "right"),
    [(PERCENTS / 100, 40, 0.4), ([f"{percent}%" for percent in PERCENTS], 0.4, 40)],
    ids=["fractions", "percents"],
)
def test_every_kind_of_cut_is_refused_on_the_other_scale(read, key, values, wrong, right):
    """Two rows hold 0, so a cut at 0.4 does not put quite everyone on one side."""
    rows, (columns, keep) = ROWS.assign(x=values), USES[key](wrong)
    with pytest.raises(InputError, match=f"{key} cuts 'x' at {wrong}, .* different scales"):
        read(rows, columns, keep=keep)
    assert read(rows, columns, keep=keep, genuine={"x": [wrong]})[0]["row"]
    columns, keep = USES[key](right)
    assert len(read(rows, columns, keep=keep)[0]["row"]) == (130 if keep else 200)


def test_a_far_cut_is_refused_for_a_decision_but_not_for_a_label_or_a_bound(read):
    with pytest.raises(InputError, match="at 600, but its numbers run from 0 to 55"):
        read(ROWS, USES["columns.decision"](600)[0])
    assert set(read(ROWS, USES["columns.label"](600)[0])[0]["label"]) == {0}
    assert len(read(ROWS, keep={"x": {"at_least": 0.5, "at_most": 600}})[0]["row"]) == 198


def test_a_ratio_that_may_pass_1_is_not_taken_for_a_percent(read):
    keep = {"x": {"at_most": 1.5}}
    assert len(read(ROWS.assign(x=PERCENTS / 100), keep=keep)[0]["row"]) == 200


def test_a_filter_that_keeps_nobody_names_the_scale(read):
    with pytest.raises(InputError, match="different scales"):
        read(ROWS.assign(x=PERCENTS / 100), keep={"x": {"at_least": 40}})


def test_a_tolerance_in_points_is_refused_for_rates_that_are_fractions(read):
    rows = ROWS.assign(x=0.06 + PERCENTS / 2000)

    def priced(tolerance):
        return read(rows, {"amounts": {"x": {"better": "lower", "tolerance": tolerance}}})[0]

    with pytest.raises(InputError, match=r"tolerates a gap of 0\.05, .* different scales"):
        priced(0.05)
    assert priced(0.0005)["amount:x"] == rows["x"].tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"decision": {"name": "x", "below": 60}},
        {"decision": {"name": "x", "at_least": 60}},
        {"label": {"name": "x", "below": 60}},
        {"stages": [{"name": "x", "below": 60}, {"name": "hired", "favourable": ["yes"]}]},
    ],
    ids=["everyone", "no one", "a label", "a stage"],
)
def test_a_cut_that_treats_everyone_alike_earns_no_pass(columns):
    found = audit(pd.concat([ROWS] * 10), SEX | columns)
    assert found.verdict in ("not_assessable", "inconclusive")
    assert "This is not a pass" in found.headline[0] or "Not tested" in found.headline[0]
    assert "on the column's scale" in found.notes[0]


def test_a_recorded_decision_that_favours_everyone_is_cleared():
    columns = SEX | {"decision": {"name": "hired", "favourable": ["yes"]}}
    assert audit(ROWS.assign(hired="yes"), columns).verdict == "cleared"


def test_earlier_months_do_not_clear_a_month_in_which_the_cut_favours_everyone():
    months = Months(decided(40), policy={"windows": [1, 3]})
    fair = pd.DataFrame({"sex": ["M", "F"] * 600, "x": [30, 30, 30, 30, 50, 50] * 200})
    verdicts = [
        months.audit(rows, features=False)[0].verdict
        for rows in (fair, fair, fair.assign(x=fair["x"] - 15))
    ]
    assert verdicts == ["cleared", "cleared", "not_assessable"]


def test_a_small_month_in_which_everyone_passes_still_counts_over_all_months():
    """It can happen by chance, and to leave it out would lower every rate."""
    months = Months(decided(40), policy={"windows": [1]})
    for low in (30, 10, 30):
        rows = pd.DataFrame({"sex": ["M", "F"] * 40, "x": [low, low, low, low + 20] * 20})
        findings = months.audit(rows, features=False)[1]["findings"]
    (whole,) = findings[findings["window"] == "all"].itertuples()
    assert (whole.n, whole.rate) == (120, pytest.approx(80 / 120))


def test_one_row_typed_on_the_cuts_scale_does_not_make_the_cut_fit():
    fractions = np.append(PERCENTS[:-1] / 100, 55)
    with pytest.raises(InputError, match=r"cuts 'x' at 43, .* different scales"):
        audit(ROWS.assign(x=fractions), decided(43))
