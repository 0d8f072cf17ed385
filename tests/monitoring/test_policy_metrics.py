"""Findings, reliability, change and wording follow whatever the policy judges."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate
from months import COMPAS, DECIDED, Months, figure, people, said
from statsmodels.stats.proportion import test_proportions_2indep as two_proportions

from reaudit import InputError, audit
from reaudit.base.metrics import METRICS, Metric
from reaudit.base.outcomes import DECISION, LABEL, Outcome

APPROVED = DECIDED | {"decision": DECIDED["decision"] | {"words": "approved"}}
LABELLED = APPROVED | {"label": {"name": "truth", "favourable": [1], "words": "good payers"}}
UNNAMED = APPROVED | {"protected": {"group": {}}}
ADVERSE = {"metrics": ["adverse_ratio"]}


def applicants(deserving_b, others_b):
    """Of 1,000 deserving and 1,000 other people in A, 900 and 100 are approved."""
    deserving = people(A=(900, 1000), B=(deserving_b, 1000)).assign(truth=1)
    return pd.concat([deserving, people(A=(100, 1000), B=(others_b, 1000)).assign(truth=0)])


def test_change_is_tracked_for_what_the_policy_judges():
    months = Months(LABELLED, policy={"metrics": ["true_positive_rate_ratio"]})
    months.audit(applicants(900, 100))
    _, tables = months.audit(applicants(500, 500))
    change = figure(tables["changes"], subject="decision", metric="true_positive_rate_ratio")
    assert change[["before", "after", "changed"]].tolist() == [1, pytest.approx(5 / 9), True]
    assert tables["history"]["value"].tolist() == pytest.approx([1, 5 / 9])
    assert "50% against 90% in m2" in said(months) and "it is new" in said(months)
    assert "widened significantly: the ratio went from 1.00 (m1) to 0.56 (m2)" in said(months)


def test_no_change_is_claimed_only_for_a_metric_that_could_be_compared():
    months = Months(LABELLED, policy={"metrics": ["impact_ratio", "true_positive_rate_ratio"]})
    months.audit(applicants(900, 100))
    months.audit(applicants(900, 100).assign(truth=None))
    text = said(months)
    assert "No gap that could be compared has changed significantly since m1." in text
    assert "Not tested by group: the share who were approved among those who were good" in text
    assert "1 group could be assessed on some measures only." in text


def test_a_new_metric_is_one_entry(monkeypatch):
    refused = Outcome(DECISION.column, favourable=False, among=LABEL)
    name = "false_negative_rate_ratio"
    monkeypatch.setitem(METRICS, name, Metric(name, refused, worse="higher"))
    months = Months(LABELLED, policy={"metrics": [name], "windows": [], "assumed": ["reference"]})
    assert months.audit(applicants(930, 100))[0].verdict == "cleared"
    _, tables = months.audit(applicants(700, 100))
    finding = figure(tables["findings"], metric=name)
    assert finding[["value", "status", "limit", "open_since"]].tolist() == [3, "breach", 1.25, "m2"]
    assert figure(tables["groups"], metric=name, group="B")["value"] == 3
    assert figure(tables["changes"], metric=name)[["before", "after"]].tolist() == [0.7, 3]
    assert len(tables["reliability"].query("metric == @name")) == 2
    text = said(months)
    assert months.brief.headline[1].startswith(
        "Of those who were good payers, people whose group is B were more likely than those whose "
        "group is A not to be approved: 30% against 10% in m2; with no gap, about 200 more of the "
        "1,000 people in the first group would have been approved."
    )
    assert "the highest that your policy allows is 1.25" in text
    assert "significantly: the ratio went from 0.70 (m1) to 3.00 (m2)" in text
    assert len(months.audit(applicants(930, 100))[0].closed) == 1


def test_an_unknown_metric_is_refused_with_the_choices():
    with pytest.raises(InputError, match=r"policy\.metrics.*Did you mean 'adverse_ratio'"):
        audit(people(A=(1, 2)), DECIDED, policy={"metrics": ["adverse"]})


def test_boston_denials(public_data):
    rows = pd.read_csv(public_data / "boston-hmda" / "boston_hmda.csv")
    columns = {"decision": {"name": "deny", "favourable": ["no"]}, "protected": ["afam"]}
    result = audit(rows, columns, policy=ADVERSE)
    for table in (result.groups, result.findings):
        found = figure(table, metric="adverse_ratio", group="yes")
        assert found["value"] == pytest.approx((96 / 339) / (189 / 2041))
    assert (round(found["value"], 2), found["status"], found["reference"]) == (3.06, "breach", "no")


@pytest.mark.parametrize(
    ("reference", "group", "status", "words"),
    [
        ((950, 1000), (880, 1000), "breach", "Action needed"),
        ((900, 1000), (865, 1000), "warning", "the highest that your policy allows is 1.25"),
        (
            (36, 40),
            (35, 40),
            "inconclusive",
            "could be chance. Your policy's limit is 1.25.",
        ),
        ((700, 1000), (700, 1000), "cleared", "Cleared"),
        ((700, 1000), (40, 40), "cleared", "Look closer"),
        ((500, 500), (400, 500), "breach", "Action needed"),
        ((500, 500), (500, 500), "not_assessable", "Not assessable"),
    ],
)
def test_higher_is_worse(reference, group, status, words):
    result = audit(people(A=reference, B=group), APPROVED, policy=ADVERSE)
    assert figure(result.findings, group="B")["status"] == status
    assert words in said(result)


def test_a_reference_that_nobody_is_refused_in_hides_no_breach():
    result = audit(people(A=(500, 500), B=(400, 500)), UNNAMED, policy=ADVERSE)
    finding = figure(result.findings, group="B")
    assert np.isinf(finding[["value", "high"]].tolist()).all() and "infinite" in finding["note"]
    assert 10 < finding["low"] < 100 and finding["people_short"] == 100
    assert "not to be approved: 20.0% against 0.0%" in str(result)
    assert "share is infinitely higher" in str(result)


def test_the_ceiling_is_its_own_limit():
    rows = people(A=(950, 1000), B=(880, 1000))
    policy = {"metrics": ["impact_ratio", "adverse_ratio"]}
    for ceiling, status in ((1.25, "breach"), (4, "cleared")):
        findings = audit(rows, APPROVED, policy=policy | {"ceiling": ceiling}).findings
        assert findings[["status", "limit"]].to_numpy().tolist() == [
            ["cleared", 0.8],
            [status, ceiling],
        ]


def test_the_breach_test_agrees_with_statsmodels():
    finding = audit(people(A=(900, 1000), B=(430, 500)), APPROVED, policy=ADVERSE).findings
    score = {"value": 1.25, "compare": "ratio", "method": "score", "correction": False}
    expected = two_proportions(70, 500, 100, 1000, alternative="larger", **score).pvalue
    assert finding["p_breach"].item() == pytest.approx(expected)


@pytest.mark.parametrize("columns", [APPROVED, UNNAMED])
@pytest.mark.parametrize("seed", range(6))
def test_limits_agree_with_statuses_against_a_ceiling(seed, columns):
    random = np.random.default_rng(seed)
    sizes = random.integers(30, 900, 8)
    approved = random.binomial(sizes, random.choice([0.5, 0.6, 0.8, 0.9, 0.99], 8))
    rows = people(**dict(zip("ABCDEFGH", zip(approved, sizes, strict=True), strict=True)))
    policy = ADVERSE | {"assumed": ["reference"]}
    findings = audit(rows, columns, policy=policy).findings.query("status != 'not_assessable'")
    assert len(findings) >= 6
    assert ((findings["low"] > 1.25) == (findings["status"] == "breach")).all()
    assert ((findings["high"] < 1.25) == (findings["status"] == "cleared")).all()
    assert findings["value"].between(findings["low"], findings["high"]).all()


def test_stated_power_against_a_ceiling_is_near_the_normal_approximation():
    # log(1.5625 / 1.25) / sqrt(0.531 / (0.469 × 400) + 0.7 / (0.3 × 400)) − 1.645 = 0.75, so 77 %.
    reliability = audit(people(A=(280, 400), B=(280, 400)), APPROVED, policy=ADVERSE).reliability
    assert figure(reliability, true_ratio=1.5625)["value"] == pytest.approx(0.77, abs=0.04)
    assert figure(reliability, figure="false_breach")["value"] < 0.002
    refusing = audit(people(A=(40, 400), B=(40, 400)), APPROVED, policy=ADVERSE).reliability
    assert "power" not in set(refusing["figure"])


def test_the_false_positive_rate_ratio_agrees_with_fairlearn(public_data):
    rows = pd.read_csv(public_data / "compas" / "compas-scores-two-years.csv")
    result = audit(rows, COMPAS, policy={"metrics": ["false_positive_rate_ratio"]})
    rates = MetricFrame(
        metrics=false_positive_rate,
        y_true=1 - rows["two_year_recid"],
        y_pred=(rows["decile_score"] < 5).astype(int),
        sensitive_features=rows["race"],
    ).by_group
    finding = figure(result.findings, group="African-American")
    assert finding["value"] == pytest.approx(rates["African-American"] / rates["Caucasian"])
    assert result.headline[1].startswith("Of those who were charged again")
    assert "to be rated low risk: 28% against 48%" in result.headline[1]
