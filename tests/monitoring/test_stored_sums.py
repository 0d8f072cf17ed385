"""The sums that are published for later months hold no one person's amount."""

import numpy as np
import pandas as pd
import pytest
from months import Months, figure

from reaudit import audit

LONE = 61_237.0
COLUMNS = {
    "amounts": {"salary": {"better": "higher"}},
    "protected": {"sex": {"reference": "male"}, "race": {"reference": "A"}},
    "intersections": [["sex", "race"]],
    "strata": ["job"],
    "controls": ["years"],
    "person": "person",
}


def staff(seed=0, size=600):
    random = np.random.default_rng(seed)
    choices = {"sex": ["female", "male"], "race": ["A", "B"], "job": ["ops", "sales"]}
    rows = pd.DataFrame({name: random.choice(values, size) for name, values in choices.items()})
    rows["years"], rows["person"] = (
        random.integers(20, size=size),
        [f"{seed}-{n}" for n in range(size)],
    )
    return rows.assign(salary=random.normal(50_000 + 500 * rows["years"], 8000).round())


def with_lone(rows, salary=LONE, times=1, **cells):
    lone = rows[:1].assign(salary=salary, person="lone", **cells)
    return pd.concat([rows, *[lone] * times], ignore_index=True)


@pytest.mark.parametrize("times", [1, 12])
@pytest.mark.parametrize(
    "cells", [{"sex": "other"}, {"sex": None}, {"sex": "Unknown"}, {"job": "chief"}, {"job": None}]
)
@pytest.mark.slow
def test_a_lone_persons_amount_is_neither_stored_nor_found_by_subtraction(cells, times):
    result = audit(with_lone(staff(), times=times, **cells), COLUMNS)
    sums = result.amount_sums
    assert sums["total"].isna().any()
    totals = sums.groupby(["attribute", sums["stratum"] != ""])["total"].sum().to_numpy()
    differences = (totals[:, None] - totals).ravel() / times
    stored = [t.select_dtypes("float").to_numpy().ravel() for t in (sums, result.like_for_like)]
    assert not np.isclose(np.concatenate([differences, *stored]), LONE, rtol=1e-3).any()


@pytest.mark.slow
def test_what_subtraction_gives_is_off_by_about_the_spread_of_pay():
    errors = []
    for seed in range(15):
        columns = COLUMNS | {"controls": [], "strata": [], "intersections": []}
        totals = audit(with_lone(staff(seed), sex="other"), columns).amount_sums.groupby(
            "attribute"
        )
        errors.append(totals["total"].sum().diff().abs().iloc[1] - LONE)
    assert np.std(errors) > 8500 / 5


@pytest.mark.slow
def test_stored_sums_are_exact_where_no_cell_is_small_and_close_where_one_is():
    rows, months = staff(), Months(COLUMNS)
    sums = audit(rows, COLUMNS).amount_sums.query("attribute == 'sex' and stratum == ''")
    assert sums["total"].tolist() == rows.groupby("sex")["salary"].sum().tolist()
    key = {"attribute": "sex", "group": "female", "window": ""}
    first = months.audit(with_lone(rows, sex="other"))[1]["findings"]
    history = months.audit(staff(1))[1]["history"].query("snapshot == 'm1'")
    for metric in ("mean_gap", "like_for_like_gap"):
        then, now = (figure(table, **key, metric=metric) for table in (first, history))
        assert now["value"] == pytest.approx(then["value"], abs=(then["high"] - then["low"]) / 50)
    assert history.query("group == 'other'")["value"].isna().all()


def test_the_gaps_like_for_like_do_not_undo_the_rounding():
    rows = with_lone(staff(), race="C")
    result = audit(rows, COLUMNS | {"strata": []})
    means = rows.groupby("race")["salary"].mean()
    stored = figure(result.like_for_like, attribute="race", group="B")["raw_gap"]
    assert 1e-6 < abs(stored - (means["B"] - means["A"])) < 2 * 8500 / 250


def test_the_one_bonus_in_a_group_is_not_stored_as_its_total():
    rows = staff().assign(salary=lambda rows: rows["salary"] * (rows["sex"] == "male"))
    result = audit(with_lone(rows, sex="female"), COLUMNS | {"strata": [], "intersections": []})
    assert np.isnan(figure(result.amount_sums, group="female")["total"])
    assert np.isnan(figure(result.like_for_like, group="female")["rate"])
