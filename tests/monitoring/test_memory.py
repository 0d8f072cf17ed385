import pandas as pd
import pytest
from months import COMPAS, DECIDED, Months, compas_months, figure, people, said

from reaudit import InputError

BREACH = people(A=(700, 1000), B=(400, 1000))
UNCLEAR = people(A=(28, 40), B=(24, 40))
FAIR = people(A=(700, 1000), B=(700, 1000))
ALONE = {"policy": {"windows": []}}

pytestmark = pytest.mark.slow


def status(tables, window=""):
    return tuple(figure(tables["findings"], group="B", window=window)[["status", "open_since"]])


def test_a_finding_stays_open_until_a_month_clears_it():
    months = Months(**ALONE)
    review, tables = months.audit(BREACH)
    assert status(tables) == ("breach", "m1")
    assert [finding.group for finding in review.new_breaches] == ["B"]
    assert status(months.audit(UNCLEAR)[1]) == ("inconclusive", "m1")
    assert status(months.audit(people(A=(28, 40)))[1]) == ("not_assessable", "m1")
    review, tables = months.audit(BREACH)
    assert (status(tables), review.new_breaches) == (("breach", "m1"), [])
    review, tables = months.audit(FAIR)
    assert (status(tables), review.verdict, len(review.closed)) == (("cleared", ""), "cleared", 1)
    assert status(months.audit(BREACH)[1]) == ("breach", "m6")


def test_a_cleared_month_does_not_close_a_finding_whose_window_is_in_breach():
    months = Months()
    for month in (BREACH, BREACH):
        months.audit(month)
    _, tables = months.audit(people(A=(210, 300), B=(210, 300)))
    assert (status(tables), status(tables, "3")) == (("cleared", "m1"), ("breach", "m1"))


def test_a_group_that_becomes_the_reference_can_still_clear_its_finding():
    months = Months({**DECIDED, "protected": {"group": {}}}, **ALONE)
    months.audit(BREACH)
    review, _ = months.audit(people(A=(690, 1000), B=(700, 1000)))
    assert (review.verdict, review.open_findings) == ("cleared", [])


def test_a_window_confirms_what_no_month_can_however_groups_are_spelt():
    months = Months()
    months.audit(people(a=(70, 100), b=(46, 100)))
    months.audit(people(A=(70, 100), B=(46, 100)))
    _, tables = months.audit(people(A=(70, 100), B=(46, 100)))
    assert (status(tables), status(tables, "3")) == (("warning", "m3"), ("breach", "m3"))
    pooled = figure(tables["window_groups"], group="B", metric="favourable_rate")
    assert pooled[["value", "n", "window"]].tolist() == [0.46, 300, "3"]


def test_a_file_delivered_twice_counts_once():
    months = Months(policy={"windows": [2]})
    months.audit(UNCLEAR, sha256="same")
    review, _ = months.audit(UNCLEAR, sha256="same")
    assert list(review.periods) == [""]
    assert "m1 is the same file as m2" in said(months)


def test_a_changed_decision_rule_stops_pooling_but_closes_no_finding():
    months = Months(policy={"windows": [2]})
    months.audit(BREACH)
    months.set(
        {**DECIDED, "decision": {"name": "decided", "favourable": [0]}}, policy={"windows": [2]}
    )
    review, tables = months.audit(people(A=(20, 40), B=(20, 40)))
    assert "The decision rule changed after m1" in " ".join(months.brief.headline)
    assert "the ratio went from 0.57 (m1) to 1.00 (m2)" in said(months)
    assert (list(review.periods), set(tables["findings"]["window"])) == ([""], {""})
    assert status(tables)[1] == "m1"


def test_a_finding_that_params_no_longer_test_is_named_as_never_cleared():
    months = Months()
    months.audit(BREACH)
    months.set({**DECIDED, "protected": {"other": {}}})
    review, _ = months.audit(FAIR.rename(columns={"group": "other"}))
    assert (review.open_findings, [entry.since for entry in review.lapsed]) == ([], ["m1"])


def test_a_month_with_one_class_lends_a_window_its_decisions_but_not_its_labels():
    columns = {**DECIDED, "label": {"name": "truth", "favourable": [1]}}
    months = Months(columns, policy={"windows": [2]})
    months.audit(FAIR.assign(truth=FAIR["decided"]))
    review, tables = months.audit(BREACH.assign(truth=0))
    pooled = tables["window_groups"].query("group == 'B' and subject == 'decision'")
    assert figure(pooled, metric="favourable_rate")["value"] == 0.55
    false = figure(pooled, metric="false_positive_rate")
    assert false[["value", "n", "note"]].tolist() == [0, 300, "labels of 1 of 2 snapshots"]
    assert (review.matured, review.label_problem[:15]) == ("m1", "unusable labels")


@pytest.mark.parametrize("labels", [None, 0, 1])
def test_earlier_months_cannot_clear_a_month_whose_labels_say_nothing(labels):
    months = Months({"label": DECIDED["decision"], "protected": DECIDED["protected"]})
    assert [months.audit(FAIR)[0].verdict for _ in range(2)] == ["cleared"] * 2
    review, tables = months.audit(FAIR.assign(decided=labels))
    assert (review.verdict, len(tables["changes"])) == ("not_assessable", 0)


def test_a_policy_on_error_rates_is_not_cleared_while_labels_are_awaited():
    columns = {**DECIDED, "label": {"name": "truth", "favourable": [1]}}
    metrics = ["impact_ratio", "true_positive_rate_ratio"]
    months = Months(columns, policy={"windows": [2], "metrics": metrics})
    assert months.audit(FAIR.assign(truth=FAIR["decided"]))[0].verdict == "cleared"
    assert months.audit(FAIR)[0].verdict == "inconclusive"


def test_a_cleared_window_does_not_hide_a_month_under_the_floor():
    months = Months(policy={"windows": [2]})
    months.audit(FAIR)
    assert months.audit(UNCLEAR)[0].verdict == "cleared"
    months.audit(FAIR)
    assert months.audit(people(A=(28, 40), B=(21, 40)))[0].verdict == "inconclusive"
    months.audit(FAIR)
    assert months.audit(people(A=(0, 40), B=(0, 40)))[0].verdict == "not_assessable"


def test_edited_history_is_refused_by_name():
    months = Months()
    months.audit(FAIR)
    months.history.months[0].files["counts.csv"] = "attribute;group\n"
    with pytest.raises(InputError, match="reports/m1"):
        months.audit(FAIR)


def test_two_years_of_compas(public_data):
    months = Months(COMPAS)
    audits = {name: months.audit(rows, name) for name, rows in compas_months(public_data).items()}
    group = {"attribute": "race", "group": "African-American"}
    march = audits["2014-03"][1]
    assert figure(march["findings"], window="3", **group)["open_since"] == "2013-01"
    drift = figure(march["changes"], against="baseline", **group)
    assert (round(drift["before"], 2), round(drift["after"], 2), drift["changed"]) == (
        0.58,
        0.76,
        True,
    )
    assert figure(march["changes"], against="trend", **group)["changed"]
    assert audits["2014-04"][0].label_doubts.jump
    for name, (review, tables) in audits.items():
        assert review.label_problem.startswith("unusable") == (name >= "2014-05")
        errors = tables["groups"][tables["groups"]["metric"].str.contains("positive_rate")]
        assert errors["value"].isna().all() == (name >= "2014-05")


def test_a_group_has_one_status_and_each_figure_its_period():
    months = Months()
    for _ in range(2):
        months.audit(people(A=(700, 1000), B=(494, 1000)))
    review, tables = months.audit(people(A=(700, 1000), B=(650, 1000)))
    assert (status(tables), status(tables, "3")) == (("cleared", "m1"), ("warning", "m1"))
    assert (review.verdict, review.closed) == ("action", [])
    assert "55% against 70% from m1 to m3 (65.0% against 70.0% in m3 alone)" in said(months)
    assert "is 0.78 times" in said(months) and "In m3 alone it is 0.93." in said(months)


def test_a_new_cut_off_is_compared_across_and_not_pooled_across():
    def scored(a, b):
        """Of 1,000 in each group, so many reach 0.87, and so many more reach 0.80."""
        scores = [[0.9] * top + [0.85] * mid + [0.1] * (1000 - top - mid) for top, mid in (a, b)]
        return FAIR.assign(score=[*scores[0], *scores[1]])

    rule = {"name": "score", "at_least": 0.8, "changes": {"2026-03": {"at_least": 0.87}}}
    months = Months({**DECIDED, "decision": rule})
    for name in ("2026-01", "2026-02", "2026-03"):
        review, tables = months.audit(scored((500, 250), (240, 390)), name)
    assert "The cut-off rose from 0.80 to 0.87 after 2026-02" in " ".join(months.brief.headline)
    moved = "widened significantly: the ratio went from 0.84 (2026-02) to 0.48 (2026-03)."
    assert moved in said(months)
    assert set(tables["findings"]["window"]) == set(tables["history"]["window"]) == {""}
    for name in ("2026-04", "2026-05"):
        review, tables = months.audit(scored((500, 250), (240, 390)), name)
    assert set(tables["findings"]["period"]) == {"2026-05", "2026-03 to 2026-05"}
    assert review.left_out.rule_change.after == "2026-02"


def test_a_lowered_floor_is_told_with_what_it_was():
    months = Months()
    months.audit(BREACH)
    months.set(policy={"floor": 0.4})
    months.audit(BREACH)
    headline = " ".join(months.brief.headline)
    assert "changed since the last audit: the floor went from 0.80 to 0.40." in headline
    assert "is now cleared under the new settings, and closed." in headline


def test_a_finding_closes_however_its_stratum_and_columns_are_spelt():
    policy = {"within_strata": True, "windows": []}
    months = Months({**DECIDED, "strata": ["job"]}, policy=policy)
    assert len(months.audit(BREACH.assign(job="Clerk"))[0].open_findings) == 2
    decision = {**DECIDED["decision"], "name": "Decided"}
    protected = {"Group": {"reference": "A"}}
    months.set({"decision": decision, "protected": protected, "strata": ["JOB"]}, policy=policy)
    review, tables = months.audit(FAIR.assign(job="clerk"))
    assert (review.verdict, len(review.closed), review.lapsed) == ("cleared", 2, [])
    assert review.left_out.rule_change is None and tables["changes"]["changed"].all()


def test_merge_maps_old_names_too():
    months, renamed = Months(policy={"windows": [2]}), FAIR.replace({"group": {"B": "F"}})
    months.audit(people(A=(70, 100), B=(30, 100)))
    assert months.audit(renamed)[0].verdict == "action"
    assert "give its old name under merge in params" in said(months)
    months.history.months.pop()
    merged = {**DECIDED, "protected": {"group": {"reference": "A", "merge": {"F": ["b"]}}}}
    months.set(merged, policy={"windows": [2]})
    review, tables = months.audit(renamed)
    assert ([finding.group for finding in review.closed], review.verdict) == (["F"], "cleared")
    assert figure(tables["findings"], group="F", window="2")["n"] == 1100
    months.set()
    assert months.audit(renamed)[0].open_findings == []


def test_merging_groups_closes_no_finding_of_one_on_anothers_old_pass():
    months = Months(**ALONE)
    months.audit(people(A=(700, 1000), B=(400, 1000), C=(700, 1000)))
    months.audit(people(A=(700, 1000), B=(24, 40), C=(700, 1000)))
    months.set({**DECIDED, "protected": {"group": {"merge": {"D": ["B", "C"]}}}}, **ALONE)
    review, tables = months.audit(people(A=(28, 40), B=(12, 20), C=(12, 20)))
    assert [(e.finding.group, e.since) for e in review.open_findings] == [("D", "m1")]
    assert figure(tables["findings"], group="D")["n"] == 40


@pytest.mark.parametrize(("rows", "verdict"), [(FAIR, "cleared"), (BREACH, "action")])
def test_a_group_that_is_named_the_reference_is_still_judged_until_it_clears(rows, verdict):
    months = Months(**ALONE)
    months.audit(BREACH)
    months.set({**DECIDED, "protected": {"group": {"reference": "B"}}}, **ALONE)
    assert months.audit(rows)[0].verdict == verdict


def test_a_month_that_never_came_is_named():
    months = Months()
    for name in ("2026-04", "2026-05", "2026-07"):
        months.audit(FAIR, name)
    assert "There is no audit of 2026-06" in said(months)


def test_a_group_that_is_large_only_when_pooled_hides_no_change():
    months = Months({**DECIDED, "protected": {"group": {}}})
    for rows in (FAIR, FAIR, BREACH):
        _, tables = months.audit(pd.concat([rows, people(C=(12, 12))]))
    assert figure(tables["changes"], group="B", against="previous")["changed"]
