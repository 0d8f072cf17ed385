"""J1: no amount of a few people can be read from the published tables, even by subtraction."""

import numpy as np
import pandas as pd
import pytest
import yaml
from months import Months, figure, said
from published_values import planted_in

from reaudit.base.published import TABLES
from reaudit.base.tables import to_csv
from reaudit.disclosure.months import stored_table
from reaudit.disclosure.stored import Redactor

LONE, SPREAD = 61_237.0, 8_500
PLAIN = {
    "amounts": {"salary": {"better": "higher"}},
    "protected": {"sex": {"reference": "male"}, "race": {"reference": "A"}},
    "strata": ["job"],
    "person": "person",
}
FULL = PLAIN | {"intersections": [["sex", "race"]], "controls": ["years"]}
WOMEN = {"attribute": "sex", "group": "female", "window": "", "stratum": ""}


def staff(seed=0, size=600, gap=0):
    random = np.random.default_rng(seed)
    choices = {"sex": ["female", "male"], "race": ["A", "B"], "job": ["ops", "sales"]}
    rows = pd.DataFrame({name: random.choice(values, size) for name, values in choices.items()})
    rows["years"] = random.integers(20, size=size)
    rows["person"] = [f"{seed}-{n}" for n in range(size)]
    pay = random.normal(50_000 + 500 * rows["years"] + gap * (rows["sex"] == "female"), 8000)
    return rows.assign(salary=pay.round())


def with_lone(rows, salary=LONE, times=1, **cells):
    lone = rows[:1].assign(salary=salary, person="lone", **cells)
    return pd.concat([rows, *[lone] * times], ignore_index=True)


def publish(rows, columns=PLAIN, months=None, **sections):
    """The published tables and the exact ones, by name."""
    months = months or Months(columns, **sections)
    _, exact = months.audit(rows, features=False)
    return {name: t for name, t in months.published.items() if name in TABLES}, exact


def text_of(tables):
    return "\n".join(map(to_csv, tables.values()))


def differences(tables):
    """Between the totals that each breakdown of the staff adds up to, from two of the tables."""
    means = tables["groups"].query("metric == 'mean'")
    found = []
    for table in (tables["amount_sums"], means.assign(total=means["value"] * means["n"])):
        totals = table.groupby(["attribute", table["stratum"] != ""])["total"].sum().to_numpy()
        found += list((totals[:, None] - totals).ravel())
    return np.array(found)


@pytest.mark.parametrize(
    ("cells", "times", "columns"),
    [
        ({"sex": "other"}, 1, PLAIN),
        ({"job": "chief"}, 12, PLAIN),
        *(
            pytest.param(cells, times, FULL, marks=pytest.mark.slow)
            for cells in ({"sex": "other"}, {"sex": None}, {"sex": "Unknown"}, {"job": None})
            for times in (1, 12)
        ),
    ],
)
def test_a_lone_persons_amount_is_neither_published_nor_found_by_subtraction(cells, times, columns):
    shown, exact = publish(with_lone(staff(), times=times, **cells), columns)
    assert planted_in(text_of({"sums": exact["amount_sums"]}), [LONE * times])
    assert planted_in(text_of(shown), [LONE, LONE * times, LONE**2]) == []
    assert not np.isclose(differences(shown) / times, LONE, rtol=1e-3).any()


@pytest.mark.slow
@pytest.mark.parametrize("salary", [LONE, 1_000_000])
def test_subtraction_misses_by_more_than_the_spread_of_pay_and_by_more_for_an_outlier(salary):
    errors = []
    for seed in range(12):
        rows = with_lone(staff(seed), salary * (1 + seed / 50), job="chief", sex="male")
        men = publish(rows)[0]["amount_sums"].query("group == 'male'")
        whole = men["stratum"] == ""
        errors.append(
            men["total"][whole].sum() - men["total"][~whole].sum() - rows["salary"].iloc[-1]
        )
    assert np.sqrt(np.mean(np.square(errors))) > max(2 * SPREAD, salary / 20)


def test_figures_are_exact_where_no_cell_is_small():
    rows = staff()
    shown, exact = publish(rows)
    sums = shown["amount_sums"].query("attribute == 'sex' and stratum == ''")
    assert sums["total"].tolist() == rows.groupby("sex")["salary"].sum().tolist()
    pd.testing.assert_frame_equal(shown["findings"], exact["findings"])


@pytest.mark.parametrize("scale", ["linear", pytest.param("log", marks=pytest.mark.slow)])
def test_rounded_figures_stay_close_and_bear_out_their_statuses(scale):
    columns = FULL | {"amounts": {"salary": {"better": "higher", "scale": scale}}}
    months, rows = Months(columns, policy={"within_strata": True}), staff(gap=-4000)
    shown, exact = publish(with_lone(rows, sex="other"), months=months)
    new, old = (t["findings"].dropna(subset="low").query("n >= 10") for t in (shown, exact))
    assert len(new) > 20 and new["status"].tolist() == old["status"].tolist()
    assert (new["value"] != old["value"]).all()
    is_whole = old["attribute"].isin(["sex", "race"]) & (old["stratum"] == "")
    error = (old["high"] - old["low"]) / 4
    assert ((new["value"] - old["value"]).abs() <= error * np.where(is_whole, 0.1, 0.5)).all()
    for name in ("value", "low", "high"):
        assert (new[name] < new["limit"]).equals(old[name] < old["limit"])
        assert (new[name] < 0).equals(old[name] < 0)
    assert "The figures for salary are rounded" in said(months)

    later = publish(staff(1), months=months)[0]["history"].query("snapshot == 'm1'")
    for metric in ("mean_gap", "like_for_like_gap"):
        then = figure(old, **WOMEN, metric=metric)
        now = figure(later, attribute="sex", group="female", metric=metric)
        assert now["value"] == pytest.approx(then["value"], abs=(then["high"] - then["low"]) / 50)
    assert later.query("group == 'other'")["value"].isna().all()


@pytest.mark.parametrize("unit", [1, 500])
def test_a_median_and_its_limits_are_nobodys_pay(unit):
    rows = staff(size=301).assign(salary=lambda rows: (rows["salary"] / unit).round() * unit)
    groups = publish(rows)[0]["groups"]
    medians = groups.query("metric == 'median'")
    assert len(medians) == 12
    assert not medians[["value", "low", "high"]].isin(set(rows["salary"])).any(axis=None)
    shown = medians.query("attribute == 'sex' and stratum == ''").set_index("group")["value"]
    assert shown.tolist() == pytest.approx(rows.groupby("sex")["salary"].median(), rel=0.004)
    gap = figure(groups, **WOMEN, metric="median_gap")["value"]
    assert gap == shown["female"] - shown["male"]


def test_a_median_that_many_share_is_given_as_it_is():
    rows = staff().assign(salary=lambda rows: 40_000 + 5000 * (rows["years"] // 7))
    assert figure(publish(rows)[0]["groups"], **WOMEN, metric="median")["value"] == 45_000


def bonuses(seed, women):
    """Half of the men have a bonus, and this many women."""
    rows = staff(seed)
    is_woman = rows["sex"] == "female"
    has_one = np.where(is_woman, is_woman.cumsum() <= women, rows["years"] < 10)
    return rows.assign(salary=rows["salary"] * has_one)


def test_the_one_bonus_in_a_group_is_rounded_away_and_the_gap_is_still_given():
    months, rows = Months(FULL | {"strata": [], "intersections": []}), bonuses(0, women=0)
    shown, exact = publish(with_lone(rows, sex="female"), months=months)
    sums = figure(shown["amount_sums"], group="female")
    assert sums["total"] == 0
    assert np.sqrt(sums["squares_by_weight"]) != pytest.approx(LONE, rel=0.5)
    new, old = (figure(t["findings"], **WOMEN, metric="mean_gap") for t in (shown, exact))
    assert (new["status"], new["rate"]) == ("breach", 0)
    assert new["value"] == pytest.approx(old["value"], rel=0.02)
    other = publish(
        with_lone(rows, LONE * 1.3, sex="female"), FULL | {"strata": [], "intersections": []}
    )
    pd.testing.assert_series_equal(figure(other[0]["amount_sums"], group="female"), sums)


def test_months_with_few_bonuses_still_count_in_a_window():
    months = Months(PLAIN | {"strata": []})
    for seed, women in enumerate([5, 5, 200]):
        shown, _ = publish(bonuses(seed, women), months=months)
    pooled = figure(shown["findings"], group="female", window="3")
    assert pooled["status"] == "breach" and pooled["n"] > 850


def test_a_breach_in_the_rows_of_a_few_people_is_reported_without_a_figure():
    rows, months = staff(), Months(PLAIN | {"strata": []})
    few = rows[:8].assign(sex="other", salary=lambda few: few["salary"] / 5)
    shown, _ = publish(pd.concat([rows[8:], *[few] * 5]), months=months)
    finding = figure(shown["findings"], group="other")
    assert finding["status"] == "breach" and finding[["value", "rate", "low"]].isna().all()
    text = said(months)
    assert text.startswith("Action needed") and "–" not in text
    assert "lower for people whose sex is other than" in text and "figures are withheld" in text


def test_on_a_pay_scale_the_rounding_does_not_shrink_with_the_spread():
    rows = staff(size=200).assign(salary=15.25)
    published = [
        publish(with_lone(rows, pay, sex="other"))[0]["amount_sums"].drop(columns="note")
        for pay in (15.3, 15.5, 15.6)
    ]
    pd.testing.assert_frame_equal(published[0], published[1])
    pd.testing.assert_frame_equal(published[0], published[2])


def test_the_report_says_when_a_window_lacks_a_month_of_a_small_group():
    months = Months(PLAIN | {"strata": []}, policy={"windows": [2]})
    for seed, people in enumerate([8, 40]):
        rows = staff(seed)
        rows.loc[: people - 1, "sex"] = "other"
        publish(rows, months=months)
    assert "In m1, the amounts of some small groups were withheld" in said(months)


@pytest.mark.parametrize("person", ["person", None])
def test_a_new_hire_is_not_found_by_subtracting_last_months_total(person):
    months, rows = Months(PLAIN | {"person": person}), staff()
    before, after = (
        publish(month, months=months)[0]["amount_sums"].query(
            "stratum == '' and attribute == 'sex'"
        )
        for month in (rows, with_lone(rows))
    )
    assert after["total"].sum() - before["total"].sum() != pytest.approx(LONE, rel=0.01)


def test_a_window_does_not_give_away_this_months_small_cell():
    months = Months(PLAIN | {"strata": []}, policy={"windows": [2]})
    first = staff()
    first.loc[:39, "sex"] = "other"
    publish(first, months=months)
    second = staff(1)
    second.loc[:1, "sex"] = "other"
    shown, _ = publish(second, months=months)
    alone, pooled = (figure(shown["findings"], group="other", window=w) for w in ("", "2"))
    assert np.isnan(alone["value"]) and pooled["n"] == 42
    recovered = 42 * pooled["rate"] - first["salary"][:40].sum()
    assert abs(recovered - second["salary"][:2].sum()) > 100 and pooled["rate"] % 100 == 0


def test_a_small_groups_score_is_withheld_and_its_neighbours_are_rounded():
    rows = with_lone(staff(), sex="other")
    columns = {"decision": {"name": "salary", "at_least": 55_000}, "protected": PLAIN["protected"]}
    shown, _ = publish(rows, columns | {"label": {"name": "job", "favourable": ["ops"]}})
    means = shown["groups"].query("metric == 'mean_score'")
    assert np.isnan(figure(means, group="other")["value"])
    assert set(shown["calibration"]["group"]) == {"female", "male", "A", "B"}
    totals = (means["value"] * means["n"]).groupby(means["attribute"]).sum()
    assert totals["race"] == pytest.approx(rows["salary"].sum())
    assert totals["race"] - totals["sex"] != pytest.approx(LONE, rel=0.01)


@pytest.mark.parametrize("times", [1, 12])
def test_a_stratum_of_one_person_is_not_named_unless_an_earlier_month_named_it(times):
    months = Months(PLAIN)
    shown, _ = publish(with_lone(staff(), times=times, job="chief taster"), months=months)
    assert "chief taster" not in text_of(shown)
    assert set(shown["counts"]["stratum"]) == {
        "",
        "job=ops",
        "job=sales",
        "job=(small stratum 1 of m1)",
    }
    shown, _ = publish(with_lone(staff(1).query("job == 'ops'"), job="sales"), months=months)
    assert set(shown["counts"]["stratum"]) == {"", "job=ops", "job=sales"}


def test_suppress_below_1_publishes_everything():
    rows = with_lone(staff(), sex="other", job="chief")
    shown, exact = publish(rows, report={"suppress_below": 1})
    for name in ("groups", "amount_sums", "findings", "counts"):
        pd.testing.assert_frame_equal(shown[name], exact[name])


def test_a_windows_figures_stay_close_where_the_reference_is_small_this_month():
    months = Months(PLAIN | {"strata": []}, policy={"windows": [2]})
    publish(staff(), months=months)
    rows = staff(1)
    shown, exact = publish(rows.drop(rows.index[rows["sex"] == "male"][3:]), months=months)
    new, old = (figure(t["findings"], group="female", window="2") for t in (shown, exact))
    assert new["limit"] == pytest.approx(old["limit"], rel=0.002)
    assert new["value"] == pytest.approx(old["value"], abs=(old["high"] - old["low"]) / 8)


def test_older_months_of_the_same_people_are_rounded_too():
    months, rows = Months(PLAIN, report={"suppress_below": 1}), staff()
    for month in (rows, with_lone(rows)):
        publish(month, months=months)

    def newcomer(history):
        before, after = (
            stored_table(month.files, "amount_sums").query("stratum == '' and attribute == 'sex'")
            for month in history.months
        )
        return after["total"].sum() - before["total"].sum()

    assert newcomer(months.history) == LONE
    assert newcomer(Redactor(10, months.params).history(months.history)) != pytest.approx(
        LONE, rel=0.01
    )


def test_rounding_does_not_hide_a_breach_that_only_a_window_can_show():
    """25 women a month pay 0.07 more, where rates hardly vary and the tolerance is 0.05."""
    columns = PLAIN | {"amounts": {"salary": {"better": "lower", "tolerance": 0.05}}}
    months = Months(columns)
    for seed in range(3):
        rows = staff(seed, 425).assign(sex=["female"] * 25 + ["male"] * 400)
        noise = np.random.default_rng(seed).normal(0, 0.002, len(rows))
        rows["salary"] = 6.25 + 0.07 * (rows["sex"] == "female") + noise
        shown, _ = publish(with_lone(rows, 6.32, job="chief"), months=months)
    pooled = figure(shown["findings"], group="female", window="3")
    assert pooled["status"] == "breach" and pooled["low"] <= 0.07 <= pooled["high"]


def test_an_extreme_earner_does_not_coarsen_the_regression_that_allows_for_him():
    rows = with_lone(staff(gap=-4000), 5_000_000, job="chief", sex="male")
    shown, exact = publish(rows, FULL | {"controls": ["years", "job"], "strata": []})
    new, old = (t["groups"].query("metric == 'regression_gap'") for t in (shown, exact))
    assert ((new["value"] - old["value"]).abs() <= (old["high"] - old["low"]) / 16).all()
    assert ((new["low"] <= old["low"]) & (new["high"] >= old["high"])).all()


@pytest.mark.slow
def test_a_groups_total_less_its_published_strata_never_comes_within_a_tenth():
    withheld = 0
    for seed in range(12):
        salary = 300_000 + 7919 * seed
        shown, _ = publish(with_lone(staff(seed, 280), salary, job="chief", sex="male"))
        means = (
            shown["groups"].query("metric == 'mean'").assign(total=lambda t: t["value"] * t["n"])
        )
        for table in (shown["amount_sums"], means):
            men = table.query("group == 'male'")
            whole, parts = men[men["stratum"] == ""], men[men["stratum"] != ""]
            assert whole["total"].item() - parts["total"].sum() != pytest.approx(salary, rel=0.1)
        withheld += parts.query("n > 10")["total"].isna().sum()
    assert 0 < withheld < 12


@pytest.mark.slow
def test_the_shared_case_gives_neither_salary(public_data):
    folder = public_data.parent / "cases" / "J1"
    if not folder.exists():
        pytest.skip(f"{folder} is absent")
    columns = yaml.safe_load((folder / "params.yaml").read_bytes())["columns"]
    rows = pd.read_csv(folder / "rows.csv")
    lone = rows.groupby(["sex", "job"])["salary"].filter(lambda cell: len(cell) == 1).tolist()
    shown, _ = publish(rows, columns)
    assert len(lone) == 2 and planted_in(text_of(shown), lone) == []
    assert not np.isclose(differences(shown)[:, None], lone, rtol=0.1).any()
