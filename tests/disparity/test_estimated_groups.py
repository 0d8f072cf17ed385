"""Groups that are known only as probabilities."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from months import DECIDED, Months, figure, people, said

from reaudit import InputError, audit
from reaudit.stats.sums import cell_sums
from reaudit.stats.unmixing import Membership, Unmixing

LIKELY = DECIDED | {"protected": {"group": {"reference": "A", "columns": {"A": "a", "B": "b"}}}}


def mixed(rows, ratio, seed, rate=0.7):
    """Each is in B with the probability given, and decided on by their true group alone."""
    random = np.random.default_rng(seed)
    b = random.beta(0.35, 0.9, rows)
    is_b = random.random(rows) < b
    decided = random.random(rows) < rate * np.where(is_b, ratio, 1)
    return pd.DataFrame({"a": 1 - b, "b": b, "is_b": is_b, "decided": decided.astype(int)})


def test_a_hand_worked_mixture():
    # Rates of 0.8 and 0.4 give 0.7 among people a quarter in B, and 0.5 at three quarters.
    rows = people(**{"0.25": (700, 1000), "0.75": (500, 1000)})
    b = rows.pop("group").astype(float)
    groups = audit(rows.assign(a=1 - b, b=b), LIKELY).groups
    expected = {"favourable_rate": 0.4, "impact_ratio": 0.5, "weighted_impact_ratio": 0.55 / 0.65}
    for metric, value in expected.items():
        assert figure(groups, group="B", metric=metric)["value"] == pytest.approx(value)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_rates_are_least_squares_and_no_surer_than_its_robust_errors(is_weighted):
    rows = mixed(4000, 0.6, 0).assign(w=lambda r: 1.0 + is_weighted * (r.index % 3) / 2)
    peer = sm.WLS(rows["decided"], rows[["a", "b"]], rows["w"]).fit(cov_type="HC0")
    groups = audit(rows, LIKELY | {"weight": "w"}).groups
    for group in "AB":
        rate = figure(groups, group=group, metric="favourable_rate")
        assert rate["value"] == pytest.approx(peer.params[group.lower()], abs=1e-6)
        assert 1 <= (rate["high"] - rate["low"]) / 3.92 / peer.bse[group.lower()] < 1.3


def test_probabilities_of_0_and_1_give_the_plain_sums():
    random = np.random.default_rng(0)
    group, outcome, weight = (
        random.integers(3, size=300),
        random.integers(2, size=300),
        random.random(300),
    )
    chance = np.eye(3)[group].T
    people = Membership(chance, np.broadcast_to(chance.mean(axis=1, keepdims=True), chance.shape))
    sums = Unmixing(people, weight).sums(np.eye(2)[outcome].T)
    np.testing.assert_allclose(sums, cell_sums((group, outcome), (4, 2), weight), atol=1e-9)


def test_probabilities_of_0_and_1_give_the_plain_audit():
    rows = people(A=(300, 400), B=(100, 200))
    b = (rows["group"] == "B") * 1.0
    pd.testing.assert_frame_equal(
        audit(rows.assign(a=1 - b, b=b), LIKELY).findings, audit(rows, DECIDED).findings
    )


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize("more", [{}, {"weight": "w"}, {"strata": ["job"]}])
def test_probabilities_of_0_and_1_give_the_recorded_raw_figures_of_amounts_too(scale, more):
    random, rows = np.random.default_rng(0), people(A=(600, 800), B=(200, 400))
    b = (rows["group"] == "B") * 1.0
    rows = rows.assign(
        pay=random.lognormal(10 - 0.1 * b, 0.3).round(),
        w=random.integers(1, 4, len(rows)),
        job=random.integers(2, size=len(rows)),
    )
    more = more | {"amounts": {"pay": {"better": "higher", "scale": scale}}}
    raw = "metric in ('favourable_rate', 'impact_ratio', 'mean', 'mean_gap') and group != ''"
    ours, recorded = (
        audit(frame, columns | more)
        .groups.query(raw)
        .set_index(["subject", "stratum", "group", "metric"])
        .sort_index()
        for frame, columns in ((rows.assign(a=1 - b, b=b), LIKELY), (rows, DECIDED))
    )
    assert {"mean_gap", "impact_ratio"} <= set(ours.index.get_level_values("metric"))
    figures = ["n", "value", "low", "high"]
    pd.testing.assert_frame_equal(ours[figures], recorded[figures], rtol=1e-3)


@pytest.mark.parametrize(("ratio", "rate"), [(0.65, 0.7), (0.5, 0.1), (0.8, 0.97)])
@pytest.mark.slow
def test_the_interval_covers_the_truth_and_no_breach_is_cleared(ratio, rate):
    results = [audit(mixed(2000, ratio, seed, rate), LIKELY) for seed in range(60)]
    limits = pd.DataFrame([figure(r.groups, group="B", metric="impact_ratio") for r in results])
    assert ((limits["low"] <= ratio) & (ratio <= limits["high"])).mean() >= 0.92
    assert limits["value"].mean() == pytest.approx(ratio, abs=0.05)
    assert ratio == 0.8 or "cleared" not in {result.verdict for result in results}


def test_the_page_says_that_it_is_an_estimate_and_does_not_clear_on_the_weighted_ratio():
    result = audit(mixed(20_000, 0.65, 0), LIKELY)
    assert figure(result.groups, group="B", metric="weighted_impact_ratio")["low"] > 0.8
    screen = said(result)
    assert result.verdict == "action" and result.local_law_144.empty
    assert "decision: an estimated 4" in screen and "estimated from your probabilities" in screen


def test_outcomes_that_do_not_follow_the_probabilities_are_not_cleared():
    """B is harmed only where it is unlikely, so a true ratio under 0.8 reads as far above it."""
    rows = mixed(40_000, 1, 0)
    is_harmed = rows["is_b"] & (rows["b"] < 0.5)
    rows["decided"] *= ~is_harmed | (np.random.default_rng(1).random(len(rows)) < 0.35)
    rates, result = rows.groupby("is_b")["decided"].mean(), audit(rows, LIKELY)
    assert rates[True] / rates[False] < 0.8 and result.verdict != "cleared"
    assert "do not follow your probabilities" in said(result)
    for seed in range(5):
        assert "do not follow" not in said(audit(mixed(40_000, 0.6, seed), LIKELY))


def test_equal_groups_are_cleared():
    assert audit(mixed(5000, 1, 0), LIKELY).verdict == "cleared"


@pytest.mark.parametrize("spread", [0, 0.01])
def test_probabilities_that_tell_nobody_apart_clear_nobody(spread):
    rows = mixed(20_000, 0.5, 0)
    b = 0.3 + spread * np.random.default_rng(1).random(len(rows))
    result = audit(rows.assign(a=1 - b, b=b), LIKELY)
    assert result.verdict == "not_assessable"
    assert result.groups.query("metric == 'impact_ratio'")["value"].isna().all()


def test_a_large_group_that_cannot_be_assessed_withholds_the_pass():
    rows = mixed(8000, 1, 0)
    c = 0.06 * np.random.default_rng(1).random(len(rows))
    rows[["a", "b"]] *= 1 - c[:, None]
    result = audit(rows, LIKELY)
    assert figure(result.findings, group="B")["status"] == "cleared"
    assert result.verdict == "inconclusive"
    assert "too weak to assess Other groups" in said(result)
    assert audit(rows, LIKELY, policy={"assumed": ["told_apart"]}).verdict == "cleared"


def test_percents_one_column_and_parts_of_any_size_give_the_same_ratio(monkeypatch):
    rows = mixed(3000, 0.6, 0)
    expected = figure(audit(rows, LIKELY).findings, group="B")[["value", "low"]].tolist()
    monkeypatch.setattr("reaudit.reading.table.BATCH_ROWS", 170)
    alone = DECIDED | {"protected": {"group": {"columns": {"B": "b"}, "rest": "A"}}}
    percents = rows.assign(**{c: rows[c].map("{:.4%}".format) for c in "ab"})
    for result in (
        audit(percents, LIKELY),
        audit(
            rows, alone | {"protected": {"group": alone["protected"]["group"] | {"reference": "A"}}}
        ),
    ):
        found = figure(result.findings, group="B")[["value", "low"]].tolist()
        assert found == pytest.approx(expected, abs=1e-5)


def test_blank_rows_are_counted_apart_and_a_sum_over_1_is_refused():
    rows = mixed(1000, 1, 0)
    rows.loc[:99, ["a", "b"]] = np.nan
    counts = audit(rows, LIKELY).counts
    assert (counts["n"].sum(), counts.query("group == ''")["n"].sum()) == (1000, 100)
    rows.loc[500, ["a", "b"]] = 0.7
    with pytest.raises(InputError, match=r"row 501 .* add up to 1\.4"):
        audit(rows, LIKELY)


def test_strata_intersections_and_error_rates_recover_their_truths():
    rows, random = mixed(120_000, 1, 0), np.random.default_rng(1)
    sex, repaid = (
        random.choice(["F", "M", "Unknown"], len(rows)),
        random.random(len(rows)) < 0.8 - 0.3 * rows["is_b"],
    )
    chance = np.where(repaid, 0.8, 0.3) * np.where(rows["is_b"] & (sex == "F"), 0.5, 1)
    rows = rows.assign(
        sex=sex, job=rows.index % 2, repaid=repaid, decided=random.random(len(rows)) < chance
    )
    columns = LIKELY | {
        "label": {"name": "repaid", "favourable": [1]},
        "protected": LIKELY["protected"] | {"sex": {"reference": "M"}},
        "intersections": [["group", "sex"]],
        "strata": ["job"],
    }
    ours = audit(rows, columns).groups.query("subject == 'decision' and group != ''")
    known = rows.assign(group=np.where(rows["is_b"], "B", "A"))
    truth = audit(
        known, columns | {"protected": columns["protected"] | DECIDED["protected"]}
    ).groups
    both = ours.merge(
        truth, on=["subject", "stratum", "attribute", "group", "metric"], suffixes=("", "_known")
    )
    both = both[both["attribute"] != "sex"]
    assert {"B × F", "A × M"} <= set(both["group"]) and "B × Unknown" not in set(both["group"])
    assert {"true_positive_rate_ratio", "adjusted_impact_ratio", "precision"} <= set(both["metric"])
    assert both["value_known"].between(both["low"], both["high"]).mean() > 0.97


def test_noise_in_a_tiny_group_does_not_stop_months_from_pooling():
    tiny = {"group": {"reference": "A", "columns": {"A": "a", "B": "b", "C": "c"}}}
    months = Months(DECIDED | {"protected": tiny}, policy={"windows": [2]})
    for seed in range(2):
        rows = mixed(3000, 0.6, seed)
        c = 0.01 * np.random.default_rng(seed + 9).random(len(rows)) + 0.0005 * rows["decided"]
        _, tables = months.audit(rows.assign(a=rows["a"] * (1 - c), b=rows["b"] * (1 - c), c=c))
    assert figure(tables["findings"], group="B", window="2")["status"] == "breach"


def test_months_pool_open_a_finding_show_change_and_close_it():
    months = Months(LIKELY)
    tables = [months.audit(mixed(1500, 0.62, seed))[1] for seed in range(6)]
    findings = tables[-1]["findings"]
    alone, pooled, lasting = (figure(findings, group="B", window=w) for w in ("", "3", "all"))
    assert pooled["high"] - pooled["low"] < 0.65 * (alone["high"] - alone["low"])
    assert (pooled["status"], lasting["status"]) == ("breach", "breach")
    assert not tables[-1]["changes"]["changed"].any()
    review, after = months.audit(mixed(20_000, 1, 9))
    assert figure(after["changes"], against="previous")["changed"]
    assert review.verdict == "cleared" and len(review.closed) == 1


@pytest.mark.slow
def test_a_group_on_the_floor_seldom_draws_a_lasting_breach():
    alarms = 0
    for lender in range(8):
        months = Months(LIKELY, policy={"always_valid": "only"})
        reviews = [months.audit(mixed(600, 0.8, 10 * lender + month))[0] for month in range(5)]
        alarms += any(review.open_findings for review in reviews)
    assert alarms <= 1
