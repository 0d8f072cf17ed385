"""Audits on inferred race, of people whose true race the test knows."""

import numpy as np
import pandas as pd
import pytest
from census_people import PRICED, applicants, inferring, loans, mix_of, residents, table
from months import Months, figure, said

from reaudit import InputError, audit
from reaudit.settings.loading import parse_params

SOUTH = {"region": "3", "names": "shared", "mix": mix_of("3", 0.2), "moved": 0.1}
COLUMNS = inferring("surname", "zip")
BLACK = {"group": "Black", "stratum": ""}


def hidden(rows):
    return rows.drop(columns=["race", "chance"], errors="ignore")


def true_gap(rows, column):
    means = rows.groupby("race")[column].mean()
    return means["Black"] - means["White"]


def true_ratio(rows):
    rates = rows.groupby("race")["chance"].mean()
    return rates["Black"] / rates["White"]


def covers(row, truth):
    return row["low"] <= truth <= row["high"]


def test_southern_surnames_do_not_clear_a_true_ratio_of_three_quarters():
    results = [audit(hidden(applicants(20_000, 0.75, seed, **SOUTH)), COLUMNS) for seed in range(4)]
    found = pd.DataFrame(figure(result.findings, **BLACK) for result in results)
    assert found["value"].mean() == pytest.approx(0.75, abs=0.04)
    assert "cleared" not in set(found["status"])


@pytest.mark.parametrize(("ratio", "place"), [(1, 0.3), (0.65, -0.2)])
def test_with_names_an_effect_of_place_is_told_from_one_of_race(ratio, place):
    rows = applicants(60_000, ratio, 0, place=place, **SOUTH)
    groups = audit(hidden(rows), COLUMNS).groups
    found = figure(groups, metric="impact_ratio", **BLACK)
    assert covers(found, true_ratio(rows)) and found["high"] - found["low"] < 0.15
    own, areas = (figure(groups, metric=m, **BLACK) for m in ("within_place_gap", "place_gap"))
    assert covers(own, 0.75 * (ratio - 1))
    assert covers(areas, true_gap(rows, "chance") - 0.75 * (ratio - 1))
    assert abs(areas["value"]) > areas["high"] - areas["low"] > 0


@pytest.mark.parametrize(("ratio", "place"), [(1, 0.3), (0.65, -0.2), (1, 0)])
def test_a_zip_code_alone_gives_a_gap_between_areas_and_no_verdict_on_race(ratio, place):
    result = audit(hidden(applicants(20_000, ratio, 0, place=place, **SOUTH)), inferring("zip"))
    assert result.verdict == "not_assessable"
    assert "a ZIP code alone cannot tell race from place" in result.headline[0]
    assert result.groups.query("metric == 'impact_ratio'")["value"].isna().all()
    assert ("a gap between areas" in said(result)) == bool(place) or ratio < 1


def test_one_name_in_many_rows_does_not_steer_the_estimate():
    rows = applicants(6000, 0.6, 0, **SOUTH)
    placeholders = rows[:400].assign(surname="Zyskowski", zip="30327")
    clean, messy = (
        figure(audit(hidden(own), COLUMNS).findings, **BLACK)
        for own in (rows, pd.concat([rows, placeholders]))
    )
    assert messy["n"] == pytest.approx(clean["n"], rel=0.02)


def test_the_people_of_an_error_rate_are_counted_without_mixing_the_groups():
    rows = applicants(30_000, 0.5, 0, **SOUTH).assign(decided=lambda rows: rows.index % 2)
    outcomes = {"label": COLUMNS["decision"], "decision": {"name": "decided", "favourable": [1]}}
    groups = audit(hidden(rows), COLUMNS | outcomes).groups
    deserving = ((rows["race"] == "Black") & (rows["approved"] == 1)).sum()
    found = figure(groups, metric="true_positive_rate", **BLACK)
    assert found["n"] == pytest.approx(deserving, rel=0.1)


@pytest.mark.parametrize("share", [0.3, 1])
@pytest.mark.parametrize(("clue", "cell"), [("zip", None), ("surname", None), ("surname", "Xxxx")])
def test_clues_that_only_approved_people_have_give_no_pass_and_no_redlining(clue, cell, share):
    rows, random = applicants(20_000, 0.75, 0, rate=0.85, **SOUTH), np.random.default_rng(1)
    rows.loc[(rows["approved"] == 0) & (random.random(len(rows)) < share), clue] = cell
    result = audit(hidden(rows), COLUMNS)
    black = result.findings.query("group == 'Black'")
    assert result.verdict != "cleared" and "cleared" not in set(black["status"])
    assert black.empty if share == 1 else covers(black.iloc[0], 0.75)
    assert "lower among those who were approved than" in " ".join(result.headline)
    assert "place_gap" not in set(result.groups["metric"])


def test_people_with_no_zip_code_get_their_own_mix():
    rows = applicants(30_000, 1, 0, **SOUTH)
    is_blank = np.random.default_rng(1).random(len(rows)) < 0.1 + 0.5 * (rows["race"] == "Black")
    result = audit(hidden(rows).assign(zip=rows["zip"].mask(is_blank)), inferring())
    share = figure(result.groups, metric="estimated_share", **BLACK)["value"]
    assert share == pytest.approx((rows["race"] == "Black").mean(), abs=0.02)
    assert "no usable ZIP code" not in said(result)


def test_an_intersection_is_not_accused_of_what_place_does():
    columns = COLUMNS | {"controls": ["noise"], "intersections": [["race", "sex"]]}
    columns["protected"] = columns["protected"] | {"sex": {"reference": "M"}}
    people = {"region": (region := ("30", "31", "60", "77")), "mix": mix_of(region)}
    for seed in range(3):
        rows, random = applicants(6000, 0.65, seed, **people), np.random.default_rng(seed + 9)
        rows = rows.assign(sex=random.choice(["F", "M"], 6000), noise=random.normal(size=6000))
        rows.loc[(rows["approved"] == 0) & (random.random(6000) < 0.4), "zip"] = None
        findings = audit(hidden(rows), columns).findings
        gap = figure(findings, group="White × F", metric="like_for_like_gap")
        assert abs(gap["value"]) < 0.05 and gap["status"] != "breach"


def test_a_surcharge_that_grows_with_the_groups_share_of_the_area_is_found_in_full():
    people = SOUTH | {"mix": mix_of("3"), "moved": 0}
    rows, random = residents(60_000, np.random.default_rng(0), **people), np.random.default_rng(1)
    extra = (rows["race"] == "Black") * rows.pop("black_share")
    rows["rate"], rows["score"] = 5 + extra + random.normal(0, 0.2, len(rows)), rows.index % 2
    columns = {"protected": COLUMNS["protected"], **PRICED, "controls": ["score"]}
    gap = figure(audit(hidden(rows), columns).groups, metric="like_for_like_gap", **BLACK)
    assert gap["value"] == pytest.approx(extra[rows["race"] == "Black"].mean(), abs=0.03)


def test_people_of_two_or_more_races_are_never_assessed():
    rows = applicants(60_000, 0.5, 0, mix=[0.5, 0.2, 0.1, 0.05, 0, 0.15])
    result = audit(hidden(rows), inferring())
    assert figure(result.findings, group="Two or more")["status"] == "not_assessable"
    assert np.isnan(figure(result.groups, group="Two or more", metric="impact_ratio")["value"])


def test_small_inferred_groups_get_advice_that_can_be_followed():
    text = said(audit(hidden(applicants(1500, 1, 0, **SOUTH)), COLUMNS))
    assert "Asian or Pacific Islander" in text and "merge" not in text


def test_a_calibration_error_keeps_a_huge_file_from_being_certain():
    groups = audit(hidden(applicants(400_000, 0.65, 0, **SOUTH)), COLUMNS).groups
    ratio, error = (
        figure(groups, metric=m, **BLACK) for m in ("impact_ratio", "calibration_error")
    )
    assert error["value"] >= 0.05
    assert ratio["high"] - ratio["low"] > 3.9 * error["value"] * (1 - ratio["value"])


@pytest.mark.parametrize("surcharge", [0, 0.3])
def test_a_surcharge_is_told_from_place_and_from_hard_rules(surcharge):
    rows = loans(30_000, 0, surcharge=surcharge, place=0.6, **SOUTH)
    result = audit(hidden(rows), COLUMNS | PRICED)
    price, approvals = (
        figure(result.findings, subject=subject, metric="like_for_like_gap", **BLACK)
        for subject in ("rate", "decision")
    )
    assert covers(price, surcharge) and (price["status"] == "breach") == bool(surcharge)
    assert covers(approvals, 0) and approvals["status"] not in ("breach", "warning")
    booked = rows[rows["approved"] == 1]
    raw = figure(result.groups, subject="rate", metric="mean_gap", **BLACK)
    assert covers(raw, true_gap(booked, "rate"))
    adults = table("zip").loc[booked["zip"]]
    by_area = booked.assign(paid=0.6 * (adults["Black"] / adults.sum(axis=1)).to_numpy())
    place = figure(result.groups, subject="rate", metric="like_for_like_place_gap", **BLACK)
    assert covers(place, true_gap(by_area, "paid")) and place["low"] > 0
    assert "apart from any effect of race itself" in said(result) and result.pairs.empty


def test_drivers_find_the_control_behind_a_gap_and_add_up_to_it():
    rows = loans(30_000, 1, surcharge=0.3, place=0.6, **SOUTH)
    result = audit(hidden(rows), COLUMNS | PRICED)
    known = audit(rows, COLUMNS | PRICED | {"protected": {"race": {"reference": "White"}}})
    parts, truth = (
        own.drivers.query("subject == 'rate' and group == 'Black'").groupby("part")["value"].sum()
        for own in (result, known)
    )
    assert parts.drop("raw").sum() == pytest.approx(parts["raw"])
    assert parts["control"] == pytest.approx(truth["control"], abs=0.1)
    assert parts["place"] > 0.1
    assert parts["place"] + parts["unexplained"] == pytest.approx(truth["unexplained"], abs=0.05)


RECORDED = {"protected": {"race": COLUMNS["protected"]["race"] | {"recorded": "known"}}}


def test_the_estimate_is_checked_against_the_rows_that_have_a_recorded_race():
    rows = applicants(30_000, 0.65, 0, **SOUTH)
    spelt = rows["race"].replace({"Black": "Black or African American", "White": " WHITE"})
    result = audit(hidden(rows).assign(known=spelt.where(rows.index % 2 == 0)), COLUMNS | RECORDED)
    share, found = (
        figure(result.groups, metric=metric, **BLACK)
        for metric in ("recorded_share", "gap_recovered")
    )
    assert share["value"] == pytest.approx((rows["race"][::2] == "Black").mean(), abs=1e-3)
    assert found["value"] == pytest.approx(1, abs=0.1)
    assert "In the 15,000 rows where race is recorded, the estimate matches" in said(result)
    unchecked = audit(hidden(rows), COLUMNS)
    pd.testing.assert_frame_equal(result.findings, unchecked.findings)


def test_adding_the_check_against_the_record_is_not_called_a_new_grouping():
    before, after = (parse_params({"columns": c}, source="") for c in (COLUMNS, COLUMNS | RECORDED))
    assert after.changes_from(before) == {"column of recorded race": ("none", "known")}


def test_where_everyone_is_approved_the_like_for_like_gap_in_approvals_is_cleared():
    rows = loans(8000, 0, **SOUTH).query("approved == 1")
    findings = audit(hidden(rows), COLUMNS | PRICED).findings
    gap = figure(findings, subject="decision", metric="like_for_like_gap", **BLACK)
    assert gap["status"] == "cleared"
    assert [gap["low"], gap["high"]] == pytest.approx([0, 0], abs=1e-6)


def test_an_estimate_that_the_record_contradicts_clears_nobody():
    """Most Black people here have a White person's name, so a ratio of 0.7 reads as 0.9."""
    rows = applicants(40_000, 1, 0, **SOUTH)
    random = np.random.default_rng(1)
    rows["race"] = rows["race"].where(
        random.random(len(rows)) < 0.3, random.permutation(rows["race"])
    )
    rows["approved"] = (
        random.random(len(rows)) < np.where(rows["race"] == "Black", 0.52, 0.75)
    ) * 1
    assert figure(audit(hidden(rows), COLUMNS).findings, **BLACK)["status"] == "cleared"
    result = audit(hidden(rows).assign(known=rows["race"][:10_000]), COLUMNS | RECORDED)
    assert figure(result.findings, **BLACK)["status"] != "cleared"
    assert "the estimate does not match" in " ".join(result.headline)


def test_a_recorded_column_of_unknown_codes_is_refused_until_they_are_named():
    rows = applicants(2000, 1, 0, **SOUTH)
    coded = hidden(rows).assign(known=rows["race"].map({"White": "W", "Black": "B"}))
    with pytest.raises(InputError, match=r"no value of 'known' names one of .*recorded\.groups"):
        audit(coded, COLUMNS | RECORDED)
    named = {"recorded": {"name": "known", "groups": {"White": ["W"], "Black": ["B"]}}}
    result = audit(coded, COLUMNS | {"protected": {"race": COLUMNS["protected"]["race"] | named}})
    recorded = figure(result.groups, metric="recorded_share", **BLACK)
    assert recorded["n"] == (rows["race"] == "Black").sum()


@pytest.mark.parametrize("cause", ["population", "decisions"])
def test_a_change_in_an_estimated_gap_is_attributed_to_its_cause(cause):
    months = Months(COLUMNS | {"features": ["income"]})
    for month in range(2):
        rows, random = applicants(40_000, 1, month, **SOUTH), np.random.default_rng(month + 5)
        hit = 0.8 * month * (rows["race"] == "Black")
        income = random.normal(size=len(rows)) - hit * (cause == "population")
        score = income + random.normal(size=len(rows)) - hit * (cause == "decisions")
        _, tables = months.audit(hidden(rows).assign(income=income, approved=(score > -0.5) * 1))
    parts = tables["attribution"].query("group == 'Black' and against == 'previous'")
    parts = parts.set_index("part")
    # The score's standard deviation is √2, so the rate falls from Φ(0.354) to Φ(−0.212).
    assert covers(parts.loc["total"], -0.222) and covers(parts.loc[cause], -0.222)
    assert parts.loc[cause, "high"] < 0
    assert covers(parts.drop(["total", cause]).iloc[0], 0)


def test_months_of_prices_pool_and_keep_their_calibration_error():
    months = Months(COLUMNS | PRICED)
    for month in range(3):
        rows = loans(10_000, month, surcharge=0.3, **SOUTH)
        findings = months.audit(hidden(rows))[1]["findings"]
    alone, pooled = (
        figure(findings, subject="rate", metric="like_for_like_gap", window=window, **BLACK)
        for window in ("", "3")
    )
    assert covers(pooled, 0.3) and pooled["status"] == "breach"
    assert 3.9 * 0.05 * 0.3 < pooled["high"] - pooled["low"] < alone["high"] - alone["low"]
