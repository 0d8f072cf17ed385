import numpy as np
import pandas as pd
import pytest
from months import DECIDED, figure, people
from scipy.stats import fisher_exact
from statsmodels.stats.multitest import multipletests

from reaudit import audit
from reaudit.stats.holm import holm
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import Limit, warning_p

UNNAMED = {**DECIDED, "protected": {"group": {}}}


@pytest.mark.parametrize(
    ("reference", "group", "status", "verdict"),
    [
        ((700, 1000), (400, 1000), "breach", "action"),
        ((140, 200), (106, 200), "warning", "warning"),
        ((28, 40), (24, 40), "inconclusive", "inconclusive"),
        ((700, 1000), (680, 1000), "cleared", "cleared"),
        ((700, 1000), (0, 29), "not_assessable", "not_assessable"),
        ((20, 29), (0, 1000), "not_assessable", "not_assessable"),
        ((7500, 10_000), (6000, 10_000), "inconclusive", "inconclusive"),
    ],
)
def test_the_five_statuses(reference, group, status, verdict):
    result = audit(people(A=reference, B=group), DECIDED)
    finding = figure(result.findings, group="B")
    assert (finding["status"], result.verdict) == (status, verdict)
    assert bool(finding["open_since"]) == (status == "breach")
    assert finding["rows_needed"] == max(30 - group[1], 0)


def test_more_comparisons_need_more_evidence():
    alone = people(A=(700, 1000), B=(524, 1000))
    crowded = pd.concat([alone, people(**{f"C{i}": (35, 50) for i in range(9)})])
    assert figure(audit(alone, DECIDED).findings, group="B")["status"] == "breach"
    assert figure(audit(crowded, DECIDED).findings, group="B")["status"] == "warning"


def test_a_small_group_stays_out_of_the_headline():
    result = audit(people(A=(700, 1000), B=(690, 1000), Tiny=(0, 12)), DECIDED)
    assert result.verdict == "cleared"
    assert "Tiny" not in " ".join(result.headline)
    assert result.headline[-1].startswith("1 group could not be assessed.")


def test_an_attribute_that_cannot_be_assessed_keeps_the_audit_from_clearing():
    rows = people(A=(700, 1000), B=(690, 1000)).assign(sex=None)
    columns = {**DECIDED, "protected": {"group": {}, "sex": {}}}
    assert audit(rows, columns).verdict == "inconclusive"


def test_without_a_named_reference_a_group_must_clear_every_other():
    rows = people(A=(7010, 10_000), B=(21, 30), C=(6000, 10_000))
    assert figure(audit(rows, DECIDED).findings, group="C")["status"] == "cleared"
    assert figure(audit(rows, UNNAMED).findings, group="C")["status"] == "inconclusive"


def test_the_policy_can_judge_error_rates_and_strata():
    deserving = people(A=(450, 500), B=(250, 500)).assign(truth=1, job="x")
    others = people(A=(50, 500), B=(250, 500)).assign(truth=0, job="y")
    columns = {**DECIDED, "label": {"name": "truth", "favourable": [1]}, "strata": ["job"]}
    policy = {"metrics": ["impact_ratio", "true_positive_rate_ratio"], "within_strata": True}
    findings = audit(pd.concat([deserving, others]), columns, policy=policy).findings
    assert findings.set_index(["metric", "stratum"])["status"].to_dict() == {
        ("impact_ratio", ""): "cleared",
        ("true_positive_rate_ratio", ""): "breach",
        ("impact_ratio", "job=x"): "breach",
        ("impact_ratio", "job=y"): "cleared",
        ("true_positive_rate_ratio", "job=x"): "breach",
        ("true_positive_rate_ratio", "job=y"): "not_assessable",
    }


@pytest.mark.parametrize("columns", [DECIDED, UNNAMED])
@pytest.mark.parametrize("seed", range(6))
def test_limits_agree_with_statuses(seed, columns):
    random = np.random.default_rng(seed)
    sizes = random.integers(30, 600, 8)
    groups = zip(random.binomial(sizes, random.uniform(0.35, 0.75, 8)), sizes, strict=True)
    rows = people(**dict(zip("ABCDEFGH", groups, strict=True)))
    findings = audit(rows, columns, policy={"assumed": ["reference"]}).findings
    assert findings["value"].between(findings["low"], findings["high"]).all()
    assert len(findings) == 7
    assert ((findings["high"] < 0.8) == (findings["status"] == "breach")).all()
    assert ((findings["low"] > 0.8) == (findings["status"] == "cleared")).all()


def test_holm_agrees_with_statsmodels(monkeypatch):
    # It collects garbage on every call, which is slow with torch loaded.
    monkeypatch.setattr("gc.collect", lambda: 0)
    for p in np.random.default_rng(0).random((50, 6)) ** 4:
        assert (holm(p, 0.05)[0] == multipletests(p, 0.05, "holm")[0]).all()


@pytest.mark.parametrize(
    ("hits", "limit", "side"), [(12, Limit(0.8, 1), "less"), (33, Limit(1.25, -1), "greater")]
)
def test_the_warning_is_fishers_test(hits, limit, side):
    p = warning_p(Proportion.of_counts([hits], [40]), Proportion.of_counts(48, 80), limit)
    assert p.item() == pytest.approx(fisher_exact([[hits, 40 - hits], [48, 32]], side).pvalue)


def test_stated_power_is_near_the_normal_approximation():
    # log(0.8 / 0.64) / sqrt(0.552 / (0.448 × 200) + 0.3 / (0.7 × 200)) − 1.645 = 0.80, so 79 %.
    reliability = audit(people(A=(140, 200), B=(140, 200)), DECIDED).reliability
    assert figure(reliability, true_ratio=0.64)["value"] == pytest.approx(0.79, abs=0.04)
    assert figure(reliability, figure="false_breach")["value"] < 0.002


def test_picking_the_highest_group_as_reference_does_not_inflate_false_alarms():
    rows = people(**{f"G{index}": (12, 40) for index in range(12)})
    alarms = figure(audit(rows, UNNAMED).reliability, figure="false_breach_or_warning")
    assert 0.005 < alarms["value"] <= 0.05
