import re

import numpy as np
import pandas as pd
import pytest
from months import DECIDED, Months, people, said

from reaudit import InputError
from reaudit.base.periods import is_past
from reaudit.settings.responses import Response, as_yaml, load_responses

ANSWER = {"attribute": "group", "group": "B", "reason": "A need", "owner": "Risk", "until": "m9"}
TYPED = "- {attribute: sex, group: F, response: accepted, reason: R, owner: O, until: 2026-02}\n"


def response(**values):
    return Response(**ANSWER | {"response": "accepted"} | values)


def month(ratio, size=4000, **others):
    return people(A=(size // 2, size), B=(round(ratio * size / 2), size), **others)


def states(months, *ratios):
    reviews = (months.audit(month(ratio))[0] for ratio in ratios)
    return [(r.verdict, *(entry.answer.state for entry in r.open_findings)) for r in reviews]


@pytest.fixture
def months():
    return Months(policy={"windows": []})


def test_an_acceptance_holds_through_its_last_snapshot_and_a_remedy_never_excuses(months):
    months.responses = [response(until="m2", group=" b ")]
    assert states(months, 0.7, 0.7) == [("accepted", "accepted")] * 2
    assert (
        months.brief.verdict
        == "No action needed: the committee has accepted 1 confirmed problem. This is not a pass."
    )
    assert states(months, 0.7) == [("action", "lapsed")]
    assert "its acceptance ended after m2, so the committee must decide again" in said(months)
    months.responses.append(response(until="m4", response="remediating"))
    assert states(months, 0.7, 0.7) == [("action", "remediating"), ("action", "overdue")]


def test_a_corrected_file_undoes_the_end_of_an_acceptance(months):
    months.responses = [response(until="2026-12")]
    ratios = {"2026-01": 0.7, "2026-02": 0.2, "2026-02_corrected": 0.7, "2026-03": 0.7}
    verdicts = [months.audit(month(ratio), name)[0].verdict for name, ratio in ratios.items()]
    assert verdicts == ["accepted", "action", "accepted", "accepted"]


def test_it_ends_for_good_once_the_ratio_is_surely_under_down_to(months):
    months.responses = [response(down_to=0.65)]
    accepted, ended = ("accepted", "accepted"), ("action", "worsened")
    assert states(months, 0.7, 0.64, 0.55, 0.7) == [accepted, accepted, ended, ended]
    months.responses = [response(down_to=0.65, reason="Looked at again")]
    assert states(months, 0.7) == [accepted]


def test_down_to_bounds_a_ratio_that_should_be_low_only_where_that_is_named():
    months = Months(policy={"windows": [], "metrics": ["impact_ratio", "adverse_ratio"]})
    months.responses = [response(down_to=0.3)]
    review, _ = months.audit(month(0.6))
    assert {e.finding.metric: e.is_accepted for e in review.open_findings} == {
        "impact_ratio": True,
        "adverse_ratio": False,
    }
    months.responses.append(response(metric="Adverse ratio", down_to=1.45))
    assert [state[0] for state in states(months, 0.6, 0.4)] == ["accepted", "action"]


def test_other_groups_still_ask_for_action_or_a_closer_look(months):
    months.responses = [response()]
    months.audit(month(0.7, C=(38, 100)))
    assert (
        months.brief.verdict
        == "Look closer: the audit has found 1 possible problem, besides 1 confirmed problem that "
        "the committee has accepted. This is not a pass."
    )
    months.audit(month(0.7, C=(200, 1000)))
    assert months.brief.verdict == (
        "Action needed: 1 problem is confirmed. The audit also lists 1 confirmed problem that the "
        "committee has accepted."
    )


@pytest.mark.parametrize(
    "slip", [{"group": "A"}, {"attribute": "sex"}, {"metric": "mean_gap"}, {"subject": "x"}]
)
def test_a_response_to_no_finding_is_an_error_that_lists_the_open_ones(months, slip):
    months.responses = [response(), response(**slip)]
    with pytest.raises(InputError, match=r"response 2, .* matches no finding.*group: B, metric"):
        months.audit(month(0.7))


def test_a_response_outlives_its_closed_finding(months):
    months.responses = [response()]
    assert states(months, 0.7, 1.0, 1.0) == [("accepted", "accepted"), ("cleared",), ("cleared",)]


def test_an_intersection_is_answered_with_its_group_until_it_alone_gets_worse():
    protected = {"group": {"reference": "A"}, "sex": {"reference": "M"}}
    columns = DECIDED | {"protected": protected, "intersections": [["group", "sex"]]}
    months = Months(columns, policy={"windows": []})

    def audit(women):
        parts = {"M": (1000, 350), "F": (1000, women)}
        rows = [
            people(A=(10 * a, 20_000), B=(2 * b, 2000)).assign(sex=s) for s, (a, b) in parts.items()
        ]
        review, _ = months.audit(pd.concat(rows))
        return {e.finding.group: (e.is_accepted, len(within)) for e, within in review.outermost}

    assert audit(350) == {"B": (False, 2)}
    months.responses = [response(down_to=0.5)]
    assert audit(350) == {"B": (True, 2)}
    assert audit(200) == {"B": (True, 1), "B × F": (False, 0)}
    months.responses.append(response(attribute="sex x group", group="F x B"))
    assert audit(200) == {"B": (True, 2)}


@pytest.mark.parametrize(
    ("snapshot", "until", "expected"),
    [
        ("2026-02", "2026-02", False),
        ("loans_2026-02-28", "Feb 2026", False),
        ("03-2026", "2026-02", True),
        ("2026-02-20", "2026-02-13", True),
        ("2026-Q4", "2027-q1", False),
        ("adult-10", "Adult-9", True),
        ("2026-02", "February", "spelt like"),
        ("2026-Q1", "2026-03", "spelt like"),
        ("adult-2", "never", "spelt like"),
        ("2026-02", "01-03-2026", "either way round"),
    ],
)
def test_until(snapshot, until, expected):
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            is_past(snapshot, until)
    else:
        assert is_past(snapshot, until) is expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TYPED[2:], "must be a list"),
        (TYPED.replace("owner: O, ", ""), "owner is required"),
        (TYPED.replace("reason: R", "reason: ' '"), "reason is"),
        (TYPED.replace("until", "untill"), "Did you mean 'until'"),
        (TYPED.replace("accepted", "ignored"), "'accepted' or 'remediating'"),
        (TYPED.replace("}", ", down_to: '0,7'}"), "down_to is '0,7'"),
        (TYPED[:-2], "not valid YAML"),
        (f"version: 2\nresponses:\n{TYPED}", "version is '2'"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "responses.yaml").write_text(text)
    with pytest.raises(InputError, match=f"(?s)responses.yaml.*{cause}"):
        load_responses(tmp_path / "responses.yaml")


def test_values_stay_as_typed_and_a_misnamed_file_is_not_passed_over(tmp_path):
    path = tmp_path / "responses.yaml"
    path.with_suffix(".yml").write_text(TYPED)
    with pytest.raises(InputError, match="Rename"):
        load_responses(path)
    text = TYPED.replace("F", "NO").replace("accepted", "Accepted").replace("sex", "01")
    path.write_bytes(f"\ufeff# Minutes\r\n{text}".encode())
    (read,) = load_responses(path)
    assert (read.attribute, read.group, read.response) == ("01", "NO", "accepted")
    path.write_text(as_yaml([read]))
    assert load_responses(path) == [read]
    path.write_text("# None yet\n")
    assert load_responses(path) == []


PRICED = DECIDED | {"amounts": {"rate": {"better": "lower", "tolerance": 0.1}}}


def priced(ratio, surcharge, seed):
    rows = month(ratio, size=1000)
    rate = np.random.default_rng(seed).normal(6, 1, len(rows)) + surcharge * (rows["group"] == "B")
    return rows.assign(rate=rate)


def answers(review):
    return {e.finding.subject: e.answer and e.answer.state for e in review.open_findings}


@pytest.mark.parametrize("is_recorded_first", [True, False])
def test_an_acceptance_does_not_cover_a_later_finding(is_recorded_first):
    """J4, whether or not the month that the committee saw is run again with its response."""
    months = Months(PRICED)
    months.responses = [response()] if is_recorded_first else []
    months.audit(priced(0.6, 0, seed=0))
    months.responses = [response()]
    review, _ = months.audit(priced(0.6, 2, seed=1))
    assert (review.verdict, answers(review)) == ("action", {"decision": "accepted", "rate": None})
    assert re.match(
        "The average rate .* earlier response does not cover it", months.brief.headline[1]
    )
    months.responses.append(response(subject="rate"))
    assert months.audit(priced(0.6, 2, seed=2))[0].verdict == "accepted"


def test_an_acceptance_ends_for_good_when_the_gap_gets_significantly_worse():
    """J4: an accepted pay gap grows from 10 % to 50 %."""
    pay = {"amounts": {"pay": {"better": "higher", "scale": "log"}}}
    months = Months({"protected": DECIDED["protected"]} | pay, policy={"windows": []})
    months.responses, found = [response()], []
    for seed, gap in enumerate([0.1, 0.1, 0.105, 0.05, 0.5, 0.1]):
        rows = month(1, size=1000)
        level = np.random.default_rng(seed).lognormal(10, 0.2, len(rows))
        review, _ = months.audit(rows.assign(pay=level * (1 - gap * (rows["group"] == "B"))))
        found.append(answers(review)["pay"])
    assert found == ["accepted"] * 4 + ["worsened"] * 2
    assert "then became significantly worse than it was in m1" in said(months)


def test_the_committees_own_bound_replaces_the_accepted_range(months):
    months.responses = [response(down_to=0.4)]
    assert states(months, 0.7, 0.5) == [("accepted", "accepted")] * 2


def test_a_finding_that_closed_and_opened_again_needs_a_new_response(months):
    months.responses = [response()]
    assert states(months, 0.7, 1.0) == [("accepted", "accepted"), ("cleared",)]
    assert answers(months.audit(month(0.7))[0]) == {"decision": None}


def merging(**merge):
    return DECIDED | {"protected": {"group": {"reference": "A", "merge": merge}}}


def test_an_acceptance_follows_a_renamed_group_and_keeps_its_figures(months):
    months.responses = [response()]
    assert states(months, 0.7) == [("accepted", "accepted")]
    months.set(merging(Bee=["B"]), policy={"windows": []})
    assert states(months, 0.7, 0.3) == [("accepted", "accepted"), ("action", "worsened")]


@pytest.mark.parametrize(("name", "joined"), [("C", "B"), ("B", "C")])
def test_it_does_not_follow_a_group_that_is_merged_with_another(months, name, joined):
    months.responses = [response()]
    months.audit(month(0.7, C=(1400, 4000)))
    months.set(merging(**{name: [joined]}), policy={"windows": []})
    review, _ = months.audit(month(0.7, C=(1400, 4000)))
    assert (review.verdict, answers(review)) == ("action", {"decision": None})
    assert re.search(f"group is {name} were .* earlier response does not cover it", said(months))


def test_it_outlives_the_withdrawal_of_the_month_that_it_answered(months):
    months.responses = [response()]
    states(months, 0.7, 0.7)
    del months.history.months[0]
    assert months.audit(month(0.7), "m3")[0].verdict == "accepted"


def test_an_unchanged_gap_on_a_pay_scale_stays_accepted_though_it_is_published_rounded():
    pay = {"amounts": {"pay": {"better": "higher"}}, "strata": ["job"]}
    months = Months({"protected": DECIDED["protected"]} | pay)
    rows = month(1, size=40).assign(pay=[30_100] + [30_000] * 39 + [28_360] * 40)
    rows["job"], months.responses = ["chief"] + ["clerk"] * 79, [response()]
    assert [answers(months.audit(rows)[0]) for _ in range(3)] == [{"pay": "accepted"}] * 3
