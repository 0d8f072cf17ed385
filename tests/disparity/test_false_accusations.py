"""Files with no true gap in which a breach must not be confirmed, each with its relatives."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from blind_rules import COLUMNS, applicants, hard_limits, interactions
from months import DECIDED, Months, figure, people, said

from reaudit import InputError, audit

GAP = "like_for_like_gap"
BY_SEX = {"protected": {"sex": {"reference": "male"}}}
PAID = BY_SEX | {"amounts": {"salary": {"better": "higher", "scale": "log"}}}
APPROVED = BY_SEX | {"decision": {"name": "approved", "favourable": [1]}}


def in_jobs(jobs, size, *, gap=0.0, seed=0):
    """Women gather in the jobs that pay less, and have fewer years."""
    random = np.random.default_rng(seed)
    level, code = random.normal(size=jobs), random.permutation(jobs) + 1000
    job, site = random.integers(jobs, size=size), random.integers(40, size=size)
    is_woman = random.random(size) < 1 / (1 + np.exp(level[job] + (site % 2 - 0.5)))
    years = random.gamma(4, np.where(is_woman, 2, 3)).round()
    pay = 0.3 * level[job] + 0.1 * (site % 2) + 0.15 * np.log1p(years) + gap * is_woman
    return pd.DataFrame(
        {
            "sex": np.where(is_woman, "female", "male"),
            "job": [f"J{number}" for number in code[job]],
            "position": code[job],
            "site": [f"S{number}" for number in site],
            "years": years,
            "salary": (40_000 * np.exp(pay + random.normal(0, 0.05, size))).round(),
            "approved": (random.random(size) < 1 / (1 + np.exp(-1.5 * level[job]))) * 1,
        }
    )


@pytest.mark.parametrize(("jobs", "size"), [(60, 500), (400, 4000), (3000, 20_000)])
@pytest.mark.parametrize("gap", [0, -0.1])
@pytest.mark.slow
def test_controls_with_many_values_are_used_in_full(jobs, size, gap):
    result = audit(in_jobs(jobs, size, gap=gap), PAID | {"controls": ["job", "site", "years"]})
    row = result.like_for_like.iloc[0]
    assert row["raw_gap"] < gap - 0.2 and row["error"] < 0.02
    assert row["value"] == pytest.approx(gap, abs=3 * row["error"])
    status = figure(result.findings, metric=GAP, group="female")["status"]
    assert (status == "breach") == bool(gap)


def test_the_regression_absorbs_them_as_statsmodels_does():
    rows = in_jobs(60, 1500, gap=-0.03)
    line = smf.ols("np.log(salary) ~ C(sex, Treatment('male')) + job + site + years", rows).fit()
    groups = audit(rows, PAID | {"controls": ["job", "site", "years"]}).groups
    ours = figure(groups, metric="regression_gap")[["value", "low", "high"]].tolist()
    assert ours == pytest.approx([line.params.iloc[1], *line.conf_int().iloc[1]], rel=1e-4)


def test_with_one_wide_control_the_gap_is_that_within_its_values_worked_by_hand():
    rows = in_jobs(50, 600)
    means = (
        np.log(rows["salary"]).groupby([rows["job"], rows["sex"]]).agg(["mean", "size"]).unstack()
    )
    means = means.dropna()
    by_hand = np.average(
        means["mean"]["female"] - means["mean"]["male"], weights=means["size"]["female"]
    )
    row = audit(rows, PAID | {"controls": ["job"]}).like_for_like.iloc[0]
    assert row["n"] == means["size"]["female"].sum()
    assert row["value"] == pytest.approx(by_hand, abs=row["error"] / 2)


def test_a_decision_that_follows_one_of_many_jobs_is_no_breach():
    result = audit(in_jobs(400, 8000), APPROVED | {"controls": ["job"]})
    finding = figure(result.findings, metric=GAP, group="female")
    assert finding["low"] < 0 < finding["high"] and result.like_for_like["raw_gap"].item() < -0.15


@pytest.mark.parametrize("jobs", [15, 400])
def test_a_number_that_looks_like_a_code_is_used_as_one_and_draws_a_question(jobs):
    rows, columns = in_jobs(jobs, 4000), PAID | {"controls": ["position", "site", "years"]}
    result = audit(rows, columns)
    assert abs(result.like_for_like["value"].item()) < 0.01
    assert re.findall(r"numbers in (\w+) look like codes", said(result)) == ["position"]
    for kind in ("category", "number"):
        settled = audit(rows, columns, ingest={"types": {"position": kind}})
        assert "like codes" not in said(settled)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_whole_numbers_that_are_quantities_draw_no_question(seed):
    rows = applicants(3000, seed, hard_limits).round({"debt": 0, "ltv": 0})
    assert set(audit(rows, COLUMNS).drivers["note"]) == {""}


@pytest.mark.parametrize(
    ("values", "cell"),
    [
        ([*range(30_000, 30_599), "see note"], "row 600 of 'x' holds 'see note'"),
        (pd.date_range("2001-01-13", periods=600).strftime("%d/%m/%Y"), "holds '13/01/2001'"),
        ([*pd.date_range("2001-01-13", periods=599).strftime("%Y-%m-%d"), "tbc"], "holds 'tbc'"),
    ],
)
def test_a_control_is_not_turned_into_categories_by_cells_that_cannot_be_read(values, cell):
    with pytest.raises(InputError, match=cell):
        audit(in_jobs(5, 600).assign(x=list(map(str, values))), PAID | {"controls": ["x"]})


@pytest.mark.parametrize(("market", "surcharge"), [(0.5, 0), (-0.5, 0.2)])
def test_prices_that_move_with_the_market_are_compared_month_by_month(market, surcharge):
    random = np.random.default_rng(0)
    months = Months(BY_SEX | {"amounts": {"rate": {"better": "lower", "tolerance": 0.05}}})
    for month in range(3):
        is_woman = np.arange(1500) < 300 * (month + 1)
        rate = 6 + market * month + surcharge * is_woman + random.normal(0, 0.2, 1500)
        rows = pd.DataFrame({"sex": np.where(is_woman, "female", "male"), "rate": rate})
        review, tables = months.audit(rows)
    assert figure(tables["findings"], window="3")["value"] == pytest.approx(surcharge, abs=0.015)
    assert review.verdict == ("action" if surcharge else "cleared")


def test_rates_are_not_pooled_where_the_mix_and_the_overall_rate_both_moved():
    months = Months(policy={"windows": [2]})
    months.audit(people(A=(1620, 1800), B=(180, 200)))
    review, tables = months.audit(people(A=(160, 400), B=(640, 1600)))
    assert "pooling would mislead" in figure(tables["findings"], window="2")["note"]
    assert review.verdict == "cleared"


def test_a_refusal_after_a_skipped_stage_is_a_refusal():
    def paths(sex, referred, screened):
        rows = [(None, "yes"), *[(None, "no")] * 4] * referred
        rows += [*[("yes", "yes")] * 2, *[("yes", "no")] * 3, *[("no", None)] * 5] * screened
        return pd.DataFrame(rows, columns=["screen", "hired"]).assign(sex=sex)

    stages = [{"name": name, "favourable": ["yes"]} for name in ("screen", "hired")]
    rows = pd.concat([paths("male", 200, 100), paths("female", 20, 190)])
    result = audit(rows, BY_SEX | {"stages": stages})
    assert result.verdict == "cleared" and result.findings["value"].tolist() == [1, 1, 1]
    assert figure(result.groups, group="male", metric="skipped_rows")["n"] == 1000
    assert "In 1,100 rows, 'screen' has no result" in " ".join(result.notes)


@pytest.mark.slow
def test_under_the_sequential_test_alone_one_months_gap_is_a_warning():
    rows, columns = applicants(3000, 1, gap=0.06), COLUMNS | {"amounts": {}}
    finding = figure(audit(rows, columns).findings, metric=GAP, group="B")
    assert finding["status"] == "breach"
    months = Months(columns, policy={"always_valid": "only"})
    finding = figure(months.audit(rows)[1]["findings"], metric=GAP, group="B", window="")
    assert (finding["status"], finding["withheld_by"]) == ("warning", "always_valid")
    for seed in (2, 3, 4):
        findings = months.audit(applicants(3000, seed, gap=0.06))[1]["findings"]
    assert figure(findings, metric=GAP, window="all")["status"] == "breach"


def test_average_pay_in_a_table_of_counts_is_not_tested_unless_it_is_everyones_own():
    rows = pd.DataFrame({"sex": ["female", "male"] * 2, "n": 50, "salary": [90, 100, 91, 101]})
    result = audit(rows, PAID | {"count": "n"})
    assert result.verdict == "not_assessable" and "how the amounts vary" in result.headline[0]
    gap = figure(result.groups, group="female", metric="mean_gap")
    assert gap["value"] == pytest.approx(90.5 / 100.5 - 1) and np.isnan(gap["low"])
    assert result.amount_sums.empty and "median" not in set(result.groups["metric"])
    assert (
        audit(rows, PAID | {"count": "n"}, policy={"assumed": ["own_amounts"]}).verdict == "action"
    )


def test_repeats_count_within_each_comparison():
    once = people(A=(30, 60), B=(14, 60)).assign(person=lambda rows: rows.index, pay=range(120))
    rows = pd.concat([once.assign(job=job) for job in "abcd"], ignore_index=True)
    columns = DECIDED | {"strata": ["job"], "amounts": {"pay": {"better": "lower"}}}
    columns["stages"] = [columns["decision"]]
    plain, named = (
        audit(rows, columns | more, policy={"within_strata": True}).findings
        for more in ({}, {"person": "person"})
    )
    within, alone = named["stratum"] != "", audit(once, columns | {"strata": []}).findings
    assert named.loc[within, "p_breach"].tolist() == pytest.approx(
        plain["p_breach"][within].tolist()
    )
    assert named.loc[~within, "p_breach"].tolist() == pytest.approx(
        alone["p_breach"].tolist(), rel=1e-3
    )


def test_one_groups_repeats_widen_that_group():
    rows = people(A=(700, 1000), B=(25, 50)).assign(id=lambda rows: rows.index)
    repeated = rows.loc[rows.index.repeat(np.where(rows["group"] == "B", 3, 1))]
    once, thrice = (audit(r, DECIDED | {"id": "id"}) for r in (rows, repeated))
    assert thrice.findings["high"].item() == pytest.approx(once.findings["high"].item())
    assert "Ids repeat" in said(thrice)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_a_gap_is_called_significant_exactly_when_its_interval_excludes_parity(seed):
    random, size = np.random.default_rng(seed), 1500
    group = random.integers(6, size=size)
    rows = pd.DataFrame({"group": np.array(list("ABCDEF"))[group]})
    rows["decided"] = (random.random(size) < 0.8 - 0.04 * group) * 1
    rows["pay"] = random.lognormal(-0.025 * group, 0.3)
    columns = DECIDED | {"amounts": {"pay": {"better": "higher", "scale": "log"}}}
    findings = audit(rows, columns).findings.query("withheld_by == ''")
    is_ratio = findings["metric"] == "impact_ratio"
    excludes = findings["high"] < is_ratio * 1
    assert (findings["real_gap"] <= excludes).all() and (findings["real_gap"] == excludes)[
        ~is_ratio
    ].all()
    assert findings.query("status in ('breach', 'warning')")["real_gap"].all()


@pytest.mark.parametrize("site", ["text", "number"])
@pytest.mark.parametrize(("lean", "gap"), [(-1, 0), (1, -0.07)])
def test_pay_that_is_set_for_each_job_at_each_site_is_compared_within_the_pair(site, lean, gap):
    random, size = np.random.default_rng(0), 4000
    job, place = random.integers(100, size=size), random.integers(3, size=size)
    level = random.normal(size=(100, 3))[job, place]
    is_woman = random.random(size) < 1 / (1 + np.exp(-lean * level))
    rows = pd.DataFrame(
        {"sex": np.where(is_woman, "female", "male"), "job": [f"J{j}" for j in job]}
    )
    rows["site"] = np.array(list("xyz"))[place] if site == "text" else place
    rows["salary"] = 40_000 * np.exp(0.1 * level + gap * is_woman + random.normal(0, 0.05, size))
    result = audit(rows, PAID | {"controls": ["job", "site"]})
    assert result.like_for_like["value"].item() == pytest.approx(gap, abs=0.008)


def test_codes_with_a_decimal_point_are_codes_too():
    rows = in_jobs(400, 4000).assign(position=lambda rows: rows["position"] / 100)
    result = audit(rows, PAID | {"controls": ["position", "site", "years"]})
    assert abs(result.like_for_like["value"].item()) < 0.01


@pytest.mark.parametrize("seed", [1084, 1096])
@pytest.mark.slow
def test_a_few_heavily_weighted_people_do_not_put_the_reference_in_breach(seed):
    findings = audit(applicants(5000, seed, interactions), COLUMNS | {"amounts": {}}).findings
    assert "breach" not in set(findings.query(f"metric == '{GAP}'")["status"])
