"""What a pass rests on: each premise fails where it must, and is quiet on a sound file."""

import numpy as np
import pandas as pd
import pytest
from months import DECIDED, Months, figure, people, said
from scipy.stats import fisher_exact

from reaudit import InputError, audit
from reaudit.report.sections import method

UNNAMED = {**DECIDED, "protected": {"group": {}}}
BY_JOB = {**DECIDED, "strata": ["job"]}
FAIR = people(A=(700, 1000), B=(700, 1000))


def joined(*frames):
    return pd.concat(frames, ignore_index=True)


def blank(favoured, size):
    return people(X=(favoured, size)).assign(group=None)


def undecided(**sizes):
    return people(**{group: (0, size) for group, size in sizes.items()}).assign(decided=np.nan)


def test_a_sound_file_is_cleared_without_a_word_of_premises():
    rows = joined(FAIR, people(C=(420, 600), D=(8, 12)), blank(28, 40), undecided(A=10, B=10))
    result = audit(rows.assign(job=rows.index % 3), BY_JOB)
    assert (result.verdict, len(result.premises)) == ("cleared", 0)
    assert result.headline[-1].startswith("1 group could not be assessed.")
    assert len(result.headline) <= 3


def test_a_blank_group_on_nine_rows_in_ten_withholds_the_pass():
    result = audit(joined(FAIR, blank(12_600, 18_000)), DECIDED)
    assert result.verdict == "inconclusive"
    assert "18,000 of the 20,000 people (90%) have no known group" in said(result)
    failure = figure(result.premises, premise="left_out", group="B")
    # All 5,400 refused blanks are B's, and all 12,600 approved ones are A's.
    assert failure["value"] == pytest.approx((700 / 6400) / (13_300 / 13_600))
    assert figure(result.findings, group="B")["withheld_by"] == "left_out"


@pytest.mark.parametrize("columns", [DECIDED, UNNAMED])
@pytest.mark.parametrize("group", ["A", "B"])
def test_blank_decisions_of_one_group_withhold_the_pass(columns, group):
    other = "B" if group == "A" else "A"
    rows = joined(people(**{group: (630, 900), other: (7000, 10_000)}), undecided(**{group: 9100}))
    result = audit(rows, columns)
    assert result.verdict == "inconclusive"
    assert "9,100 of the 20,000 people (46%) have no known decision" in said(result)


def test_people_who_lack_both_group_and_decision_are_not_taken_for_footnotes():
    voids = pd.DataFrame({"group": None, "decided": np.nan, "income": range(5000)})
    assert audit(joined(FAIR, voids[:3]), DECIDED).verdict == "cleared"
    result = audit(joined(FAIR, voids), DECIDED)
    assert result.verdict == "inconclusive" and "5,000 of the 7,000 people" in said(result)


def test_a_group_that_only_blanks_keep_small_withholds_the_pass():
    rows = joined(people(A=(7000, 10_000), B=(7000, 10_000), C=(7, 10)), undecided(C=190))
    result = audit(rows, DECIDED)
    assert result.verdict == "inconclusive"
    assert "whose group is C would be 0.05 times as likely" in said(result)


def test_blanks_that_overturn_nothing_are_still_counted_aloud():
    result = audit(joined(FAIR, blank(112, 160)), DECIDED)
    assert result.verdict == "cleared"
    assert "160 of the 2,160 people (7%) have no known group, so they are left out" in said(result)
    breach = audit(joined(people(A=(700, 1000), B=(400, 1000)), blank(12_600, 18_000)), DECIDED)
    assert breach.verdict == "action" and "18,000 of the 20,000 people" in said(breach)


@pytest.mark.parametrize("metric", ["impact_ratio", "adverse_ratio"])
@pytest.mark.parametrize("seed", range(8))
def test_no_blanking_of_an_unfair_file_gets_it_cleared(seed, metric):
    random = np.random.default_rng(seed)
    rows = people(A=(1400, 2000), B=(1000, 2000)).astype({"decided": float})
    helps = (rows["group"] == "B") != (rows["decided"] == 1)
    hidden = helps & (random.random(len(rows)) < random.uniform(0.2, 0.7))
    rows.loc[hidden, random.choice(["group", "decided"])] = np.nan
    assert audit(rows, DECIDED, policy={"metrics": [metric]}).verdict != "cleared"


def test_a_blank_part_of_an_intersection_counts_only_where_it_could_belong():
    known = joined(*(FAIR.assign(sex=sex) for sex in ("f", "m")))
    rows = joined(known, blank(0, 600).assign(sex="m"))
    protected = {"group": {"reference": "A"}, "sex": {"reference": "f"}}
    columns = {**DECIDED, "protected": protected, "intersections": [["group", "sex"]]}
    statuses = audit(rows, columns).findings.set_index("group")["status"]
    assert (statuses["B × f"], statuses["B × m"]) == ("cleared", "inconclusive")


def test_small_groups_are_judged_together():
    small = {f"G{index}": (0, 29) for index in range(20)}
    result = audit(joined(FAIR, people(**small)), DECIDED)
    assert result.verdict == "inconclusive"
    assert "580 people are in groups of group that are too small to assess" in said(result)
    masking = {f"H{index}": (29, 29) for index in range(50)}
    assert audit(joined(FAIR, people(**small, **masking)), DECIDED).verdict == "inconclusive"
    alike = dict.fromkeys(small, (20, 29))
    assert audit(joined(FAIR, people(**alike)), DECIDED).verdict == "cleared"


@pytest.mark.parametrize(
    ("groups", "words"),
    [
        (
            {"A": (500, 1000), "C": (650, 1000), "B": (450, 1000)},
            "B were 0.69 times as likely as those whose group is C",
        ),
        (
            {"A": (250, 1000), "B": (750, 1000)},
            "A were 0.33 times as likely as those whose group is B",
        ),
    ],
)
def test_a_reference_that_is_not_the_best_off_hides_no_gap(groups, words):
    result = audit(people(**groups), DECIDED)
    assert result.verdict == "warning" and words in said(result)
    assert figure(result.findings, group=words[0])["status"] == "warning"
    assert not result.findings.duplicated("group").any()


def test_a_lucky_small_group_does_not_put_the_reference_in_doubt():
    assert audit(joined(FAIR, people(C=(28, 31))), DECIDED).verdict == "cleared"


def test_a_reference_must_itself_be_shown_to_be_within_the_limit():
    months, rows = Months(), people(A=(37, 60), B=(168, 240))
    assert months.audit(rows)[0].verdict == "inconclusive"
    assert "The reference group may itself be too far behind" in said(months)
    months.audit(rows)
    months.audit(people(A=(48, 60), B=(168, 240)))
    review, tables = months.audit(rows)
    assert (review.verdict, len(tables["premises"])) == ("cleared", 0)


def test_a_premise_taken_on_trust_is_named_on_the_first_screen():
    rows = joined(FAIR, blank(12_600, 18_000))
    result = audit(rows, DECIDED, policy={"assumed": ["left_out"]})
    assert result.verdict == "cleared"
    assert "assumes the following, untested. People whose group or outcome is unknown" in said(
        result
    )
    with pytest.raises(InputError, match="Did you mean 'left_out'"):
        audit(rows, DECIDED, policy={"assumed": ["leftout"]})


def in_jobs(**jobs):
    return joined(*(people(**groups).assign(job=job) for job, groups in jobs.items()))


@pytest.mark.parametrize("columns", [BY_JOB, {**UNNAMED, "strata": ["job"]}])
def test_a_gap_that_the_total_hides_withholds_the_pass(columns):
    rows = in_jobs(x={"A": (180, 200), "B": (480, 800)}, y={"A": (240, 800), "B": (30, 200)})
    result = audit(rows, columns)
    assert result.verdict == "warning"
    assert "B were 1.21 times as likely as those whose group is A" in said(result)
    assert "0.50 where job is y and 0.67 where job is x" in said(result)


def test_gaps_that_cancel_between_strata_withhold_the_pass():
    rows = in_jobs(x={"A": (400, 500), "B": (200, 500)}, y={"A": (200, 500), "B": (400, 500)})
    result = audit(rows, BY_JOB)
    assert result.verdict == "warning" and "0.50 where job is " in said(result)


def test_a_gap_that_vanishes_within_strata_is_said_to_and_stays_open():
    rows = in_jobs(x={"A": (640, 800), "B": (160, 200)}, y={"A": (40, 200), "B": (160, 800)})
    result = audit(rows, BY_JOB)
    assert result.verdict == "action"
    assert "vanishes among people with the same job, where the impact ratio is 1.00" in said(result)
    assert "share is 0.47 times" in said(result)


def test_an_adjusted_ratio_counts_only_the_people_who_have_a_match():
    rows = people(A=(70, 100), B=(77, 111))
    job = np.concatenate([np.arange(100) % 50, np.arange(66) % 50, 100 + np.arange(45)])
    adjusted = figure(audit(rows.assign(job=job), BY_JOB).groups, group="B", stratum="job")
    assert adjusted["n"] == 66 and adjusted["note"].startswith("only 66 of 111 people")


def test_a_real_gap_is_never_put_down_to_too_few_people():
    result = audit(people(A=(364, 400), B=(115, 150)), DECIDED)
    assert fisher_exact([[115, 35], [364, 36]], "less").pvalue < 1e-4
    finding = figure(result.findings, group="B")
    assert (finding["status"], finding["real_gap"]) == ("inconclusive", True)
    assert result.headline[0].startswith("Inconclusive: the audit has found 1 possible problem")
    assert "the share who were refused was 2.6 times as high (23.3% against 9.0%)" in said(result)


def test_a_real_gap_above_the_floor_is_told_beside_the_pass():
    result = audit(people(A=(4500, 5000), B=(4200, 5000)), DECIDED)
    assert result.verdict == "cleared" and "1.6 times as high" in said(result)
    assert "as often" not in said(audit(people(A=(700, 1000), B=(690, 1000)), DECIDED))


@pytest.mark.parametrize(
    ("group", "verdict"),
    [((4200, 5000), "action"), ((4490, 5000), "cleared"), ((25, 30), "inconclusive")],
)
def test_a_policy_can_judge_on_significance_alone(group, verdict):
    result = audit(people(A=(4500, 5000), B=group), DECIDED, policy={"breach": "significant"})
    assert result.verdict == verdict
    assert (result.findings["high"].item() < 1) == (verdict == "action")
    assert ("significant, which breaches your policy" in said(result)) == (verdict == "action")
    alarms = figure(result.reliability, figure="false_breach")["value"]
    assert alarms == pytest.approx(0.05, abs=0.03)


@pytest.mark.parametrize("lucky", range(22, 32))
def test_a_small_group_with_the_best_rate_hides_no_breach_between_large_ones(lucky):
    findings = audit(people(A=(2100, 3000), B=(1590, 3000), C=(lucky, 31)), UNNAMED).findings
    assert figure(findings, group="B")["status"] == "breach"
    assert findings["value"].between(findings["low"], findings["high"]).all()


def test_the_false_alarm_rate_says_whom_it_holds_for():
    (months := Months(monitor={})).audit(people(A=(700, 1000), B=(400, 1000)))
    sure = method.section(months.facts)
    assert "If all groups had equal rates, a ratio would be in breach in under 0.5%" in sure
    assert "For a group exactly at the limit, that could be up to about 5%" in sure
