"""Funnels, overrides, and Local Law 144's tables."""

import numpy as np
import pandas as pd
import pytest
from months import DECIDED, Months, figure, people, said

from examples.lender import Lender
from reaudit import InputError, audit
from reaudit.report.context import Context
from reaudit.report.pages import local_law_144
from reaudit.settings.loading import parse_params

STAGES = [{"name": name, "favourable": ["yes"]} for name in ("test", "promoted")]
FUNNEL = {"stages": STAGES, "protected": {"race": {"reference": "White"}}}


def funnel(unreached="", times=1, **groups):
    """Each group is (candidates, those who passed the test, those promoted)."""
    rows = [
        (group, *(["yes", "yes" if at < last else "no"] if at < passed else ["no", unreached]))
        for group, (everyone, passed, last) in groups.items()
        for at in list(range(everyone)) * times
    ]
    return pd.DataFrame(rows, columns=["race", "test", "promoted"])


TEAL = {"Black": (48, 26, 11), "White": (259, 206, 35)}


@pytest.mark.parametrize("unreached", ["", "no"])
def test_connecticut_v_teal_is_reported_though_the_last_step_favours_the_group(unreached):
    result = audit(funnel(unreached, **TEAL), FUNNEL)
    expected = {
        "test": (26 / 48, 206 / 259),
        "promoted": (11 / 26, 35 / 206),
        "decision": (11 / 48, 35 / 259),
    }
    for subject, (own, theirs) in expected.items():
        ratio = figure(result.groups, subject=subject, group="Black", metric="impact_ratio")
        assert ratio["value"] == pytest.approx(own / theirs)
    assert result.verdict == figure(result.findings, subject="test")["status"] == "warning"
    screen = said(result)
    assert "at the “test” stage: 54% against 80%" in screen and "share is 0.68 times" in screen
    assert "23% of people whose race is Black and 14% of those whose race is White" in screen


def test_a_stages_finding_pools_stays_open_moves_and_closes():
    months = Months(FUNNEL, policy={"windows": [2]})
    for _ in range(2):
        review, tables = months.audit(funnel(times=4, **TEAL))
    assert figure(tables["findings"], subject="test", window="2")["n"] == 384
    assert figure(tables["findings"], subject="test", window="all")["n"] == 384
    assert [entry.finding.subject for entry in review.open_findings] == ["test"]
    for _ in range(2):
        review, tables = months.audit(funnel(times=20, Black=(50, 40, 10), White=(100, 80, 20)))
    assert review.verdict == "cleared"
    assert figure(tables["changes"], subject="test", against="baseline")["changed"]


def test_a_stage_with_a_new_rule_is_not_pooled_and_one_removed_lapses():
    columns = FUNNEL | {"decision": STAGES[1]}
    months, rows = Months(columns, policy={"windows": [2]}), funnel("no", times=10, **TEAL)
    months.audit(rows)
    months.set(
        columns | {"stages": [{"name": "test", "favourable": ["no"]}]}, policy={"windows": [2]}
    )
    findings = months.audit(rows)[1]["findings"]
    assert set(findings.loc[findings["window"] == "2", "subject"]) == {"decision"}
    months = Months(columns)
    months.audit(rows)
    months.set(columns | {"stages": []})
    assert [entry.finding.subject for entry in months.audit(rows)[0].lapsed] == ["test"]


def test_pending_people_and_those_who_skip_a_stage_are_told_of():
    rows = funnel("no", Black=(100, 80, 40), White=(100, 80, 40))
    rows.loc[90:99, ["test", "promoted"]], rows.loc[199, "promoted"] = None, "yes"
    result = audit(rows, FUNNEL)
    rates = result.groups.query("metric == 'favourable_rate'").set_index(["subject", "group"])
    assert rates.loc[("decision", "Black"), ["value", "n"]].tolist() == [40 / 90, 90]
    assert rates.loc[("decision", "White"), "value"] == 0.41
    assert rates.loc[("promoted", "White"), "n"] == 80
    assert "In 1 row, 'promoted' is passed although" in result.notes[-1]


def test_a_stage_that_nobody_reaches_or_that_is_called_decision_does_no_harm():
    rows = funnel(Black=(50, 0, 0), White=(50, 0, 0)).rename(columns={"test": "decision"})
    columns = FUNNEL | {"stages": [STAGES[0] | {"name": "decision"}, STAGES[1]]}
    result = audit(rows, columns)
    assert set(result.findings["subject"]) == {"decision", "decision (stage)", "promoted"}
    assert "at the “promoted” stage (fewer than two groups have this outcome)" in result.headline[0]
    assert result.verdict == "not_assessable"


def test_overrides_are_counted_in_each_direction():
    lender = Lender(ratio=0.6, examined=True)
    rows = lender.snapshot(1)
    result = audit(rows, lender.params()["columns"])
    women = rows.query("sex == 'female' and offered != ''")
    for direction, (passed, final) in {"down": (True, "no"), "up": (False, "yes")}.items():
        among = women[(women["score"] >= 0.3) == passed]
        row = figure(result.overrides, group="female", direction=direction)
        assert (row["overridden"], row["n"]) == ((among["offered"] == final).sum(), len(among))
    assert {"screened", "offered", "end_to_end", "rate", "decision"} == set(
        result.findings["subject"]
    )
    assert f"a failing score for {row['overridden']} of {row['n']} women" in said(result)


def law_of(rows, columns, reason=None):
    section = {"exclude_under_2_percent": reason}
    law = audit(rows, columns, local_law_144=section).local_law_144
    params = parse_params({"columns": columns, "local_law_144": section}, source="test")
    return law, local_law_144.summary(law, Context("2026", params))


def test_a_small_category_is_left_out_of_the_ratios_only_for_a_stated_reason():
    rows = people(A=(500, 1000), B=(455, 1000), C=(27, 30))
    law, page = law_of(rows, DECIDED)
    assert figure(law, group="B", metric="selection_ratio")["value"] == pytest.approx(0.455 / 0.9)
    assert "No category is left out" in page
    law, page = law_of(rows, DECIDED, "Under 2% of <applicants>")
    assert figure(law, group="B", metric="selection_ratio")["value"] == pytest.approx(0.91)
    assert np.isnan(figure(law, group="C", metric="selection_ratio")["value"])
    assert figure(law, group="C", metric="selection_rate")["selected"] == 27
    assert "Under 2% of &lt;applicants&gt;" in page


def test_the_laws_tables_are_by_job_and_stage_and_count_people_with_no_decision():
    rows = pd.concat(
        [funnel(**TEAL).assign(job=job) for job in ("clerk", "nurse")], ignore_index=True
    )
    rows.loc[:2, "promoted"] = None
    law, page = law_of(rows, FUNNEL | {"strata": ["job"]})
    key = {"subject": "promoted", "stratum": "job=clerk"}
    assert figure(law, **key, group="Black", metric="selection_rate")[
        ["selected", "n"]
    ].tolist() == [8, 23]
    assert figure(law, **key, metric="undecided_rows")["n"] == 3
    assert "<h2>test, job=nurse</h2>" in page and "People with no decision: 3." in page


def test_a_stage_names_its_own_key_in_a_message():
    with pytest.raises(InputError, match=r"'promoted' holds 'no', 'later'.*columns\.stages\.1"):
        audit(funnel("later", Black=(50, 40, 10), White=(50, 40, 10)), FUNNEL)
