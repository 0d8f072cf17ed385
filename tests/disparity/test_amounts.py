"""Prices and pay."""

import numpy as np
import pandas as pd
import pytest
from months import Months, figure, said
from scipy import stats
from statsmodels.stats.weightstats import DescrStatsW

from reaudit import InputError, audit


def paid(gap, rows=400, seed=0):
    random, is_woman = np.random.default_rng(seed), np.arange(rows) % 2 == 0
    pay = np.exp(random.normal(10.5, 0.15, rows)) * (1 + gap * is_woman)
    return pd.DataFrame({"sex": np.where(is_woman, "F", "M"), "pay": pay.round(2)})


def roles(reference="M", **amount):
    pay = {"better": "higher", "scale": "log"} | amount
    return {"amounts": {"pay": pay}, "protected": {"sex": {"reference": reference}}}


def test_means_medians_and_gaps_agree_with_scipy_and_pandas():
    rows = paid(-0.1)
    women, men = (rows.loc[rows["sex"] == sex, "pay"] for sex in "FM")
    linear, log = (audit(rows, roles(scale=scale)).groups for scale in ("linear", "log"))
    welch = stats.ttest_ind(women, men, equal_var=False).confidence_interval()
    gap = figure(linear, group="F", metric="mean_gap")[["value", "low", "high"]].tolist()
    assert gap == pytest.approx([women.mean() - men.mean(), *welch])
    expected = {
        "mean": women.mean(),
        "median": women.median(),
        "mean_gap": women.mean() / men.mean() - 1,
        "median_gap": women.median() / men.median() - 1,
    }
    for metric, value in expected.items():
        assert figure(log, subject="pay", group="F", metric=metric)["value"] == pytest.approx(value)


def test_weighted_means_and_medians_agree_with_statsmodels():
    rows = paid(-0.1).assign(w=lambda rows: 1 + rows.index % 5)
    women = rows[rows["sex"] == "F"]
    peer, groups = (
        DescrStatsW(women["pay"], women["w"]),
        audit(rows, roles() | {"weight": "w"}).groups,
    )
    assert figure(groups, group="F", metric="mean")["value"] == pytest.approx(peer.mean)
    assert figure(groups, group="F", metric="median")["value"] == pytest.approx(
        peer.quantile(0.5).item()
    )


def test_quartile_shares_and_categories_of_worker_by_hand():
    rows = pd.DataFrame(
        {"sex": list("FFFMFMMM"), "pay": [1, 2, 3, 4, 5, 6, 6, 8], "job": list("aaaabbbb")}
    )
    rows.loc[4, "pay"] = 6
    groups = audit(rows, roles(scale="linear") | {"strata": ["job"]}).groups
    shares = [figure(groups, group="F", metric=f"quartile_{n}_share")["value"] for n in range(1, 5)]
    assert shares == pytest.approx([1, 1 / 2, 1 / 3, 1 / 6])
    assert figure(groups, group="F", metric="mean_gap", stratum="job=a")["value"] == -2


@pytest.mark.parametrize(
    ("gap", "rows", "status"),
    [
        (-0.15, 400, "breach"),
        (-0.056, 400, "warning"),
        (-0.04, 64, "inconclusive"),
        (0, 2000, "cleared"),
        (-0.5, 40, "not_assessable"),
    ],
)
def test_each_status_whichever_way_is_better(gap, rows, status):
    frame = paid(0, rows)
    women = frame["sex"] == "F"
    frame.loc[women, "pay"] *= (
        (1 + gap) * frame.loc[~women, "pay"].mean() / frame.loc[women, "pay"].mean()
    )
    mirrored = roles(
        better="lower", scale="linear", tolerance=0.05 * frame.loc[~women, "pay"].mean()
    )
    for data, columns in ((frame, roles()), (frame.assign(pay=-frame["pay"]), mirrored)):
        row = figure(audit(data, columns).findings, group="F")
        assert row["status"] == status
        assert status == "not_assessable" or row["low"] < row["value"] < row["high"]


@pytest.mark.slow
def test_a_gap_on_the_tolerance_is_seldom_a_breach_and_seldom_cleared():
    statuses = [
        audit(paid(-0.05, 200, seed), roles()).findings["status"].item() for seed in range(60)
    ]
    assert max(statuses.count("breach"), statuses.count("cleared")) <= 6


def test_equal_amounts_are_cleared_and_many_of_unknown_group_withhold_the_pass():
    rows = paid(0, 2000)
    assert audit(rows.assign(pay=0.1), roles()).verdict == "cleared"
    rows.loc[:199, "sex"] = "Prefer not to say"
    result = audit(rows, roles())
    withholding = result.premises.query("withholds == 'pass'")["premise"].tolist()
    assert (result.verdict, withholding) == ("inconclusive", ["left_out"])
    assert "have no known sex. A pass on an amount allows at most 5%" in said(result)


def test_months_pool_by_their_gaps_and_a_finding_opens_moves_and_closes():
    months, frames = Months(roles()), [paid(-0.2, 40, seed) for seed in range(3)]
    for frame in frames:
        review, tables = months.audit(frame)
    pooled = figure(tables["findings"], window="3")
    means = [frame.groupby("sex")["pay"].mean() for frame in frames]
    assert pooled["value"] == pytest.approx(stats.gmean([m["F"] / m["M"] for m in means]) - 1)
    whole = audit(pd.concat(frames), roles()).findings.loc[0, ["value", "low", "high"]]
    assert pooled[whole.index].tolist() == pytest.approx(whole.tolist(), abs=0.005)
    assert review.verdict == "action"
    months.audit(paid(-0.2, 400, 3))
    for seed in (4, 5, 6):
        review, tables = months.audit(paid(0, 4000, seed))
        if seed == 4:
            assert "gap in the average pay has narrowed significantly: the gap went from −" in said(
                months
            )
    assert review.verdict == "cleared"
    assert figure(tables["changes"], against="trend")["after"] > -0.05
    assert len(tables["history"].query("window == ''")) == 7


def test_a_finding_closes_once_its_group_has_become_the_reference():
    months = Months(roles(None), policy={"windows": []})
    assert months.audit(paid(-0.2))[0].verdict == "action"
    review, _ = months.audit(paid(0.015, 4000))
    assert [finding.group for finding in review.closed] == ["F"]


@pytest.mark.parametrize(
    ("value", "cause"), [(0, "above 0"), (9_999_999, "holds 9999999"), ("n/k", "'n/k'")]
)
def test_an_amount_that_is_none_is_quoted(value, cause):
    rows = paid(0).astype(object)
    rows.loc[3, "pay"] = value
    with pytest.raises(InputError, match=cause):
        audit(rows, roles())
