"""Findings, reliability, change and wording follow whatever the policy judges."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate
from months import COMPAS, DECIDED, Months, figure, people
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
    assert months.headline.answers["What changed"] == (
        "Newly open: B (group). The true positive rate ratio for B (group) moved from 1.00 (m1) "
        "to 0.56 (m2), by more than noise."
    )


def test_no_change_is_claimed_only_for_a_metric_that_could_be_compared():
    months = Months(LABELLED, policy={"metrics": ["impact_ratio", "true_positive_rate_ratio"]})
    months.audit(applicants(900, 100))
    months.audit(applicants(900, 100).assign(truth=None))
    said = months.headline.answers
    assert said["What changed"].startswith("Since m1, no impact ratio has changed detectably")
    assert said["What changed"].endswith(
        "true positive rate ratio, there is too little to compare."
    )
    assert said["Keep in mind"].startswith("1 group could be assessed on some ratios only.")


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
    said = months.headline.answers
    assert said["For whom"] == (
        "B (group): 30% of those good payers were not approved, against 10% for A, "
        "a false negative rate ratio of 3.00 in m2."
    )
    assert said["How many people"].startswith("About 200 more of those 1,000 people")
    assert "wholly over the ceiling of 1.25" in said["How sure"]
    assert "The false negative rate ratio for B (group) moved from 0.70" in said["What changed"]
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
    ("reference", "group", "status", "opening"),
    [
        ((950, 1000), (880, 1000), "breach", "Action needed"),
        ((900, 1000), (865, 1000), "warning", "Look closer: 1 group is over the ceiling of 1.25"),
        (
            (36, 40),
            (35, 40),
            "inconclusive",
            "shown to be below the ceiling of 1.25 on the adverse",
        ),
        ((700, 1000), (700, 1000), "cleared", "is below the ceiling of 1.25 on the adverse ratio."),
        ((700, 1000), (40, 40), "cleared", "Look closer"),
        ((500, 500), (400, 500), "breach", "Action needed"),
        ((500, 500), (500, 500), "not_assessable", "Not assessable"),
    ],
)
def test_higher_is_worse(reference, group, status, opening):
    result = audit(people(A=reference, B=group), APPROVED, policy=ADVERSE)
    assert figure(result.findings, group="B")["status"] == status
    assert opening in result.headline[0]


def test_a_reference_that_nobody_is_refused_in_hides_no_breach():
    result = audit(people(A=(500, 500), B=(400, 500)), UNNAMED, policy=ADVERSE)
    finding = figure(result.findings, group="B")
    assert np.isinf(finding[["value", "high"]].tolist()).all() and "infinite" in finding["note"]
    assert 10 < finding["low"] < 100 and finding["people_short"] == 100
    assert "20% were not approved, against 0% for A, an adverse ratio of infinity" in str(result)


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
    assert "28% of those charged again were rated low risk, against 48% for" in result.headline[1]
