"""Rules that carry the snapshot from which they hold."""

import pytest

from reaudit import InputError
from reaudit.settings.loading import parse_params


def params_with(changes, protected="sex", **sections):
    decision = {"name": "score", "at_least": 0.8, "changes": changes}
    columns = {"decision": decision, "protected": protected}
    return parse_params({"columns": columns, **sections}, source="params.yaml")


def test_each_change_builds_on_those_before_it():
    changes = {
        "2026-10": {"name": "verdict", "favourable": ["yes"]},
        "2026-03": {"at_least": "0.87"},
        "2026-06": {"name": "new_score"},
    }
    params = params_with(changes, policy={"changes": {"2026-06": {"floor": 0.9}}})
    names = ("2026-02", "loans_2026-03", "Jul-2026", "2027-01", None)
    assert [(p.columns.decision.rule, p.policy.floor) for p in map(params.at, names)] == [
        ("score is at least 0.8", 0.8),
        ("score is at least 0.87", 0.8),
        ("new_score is at least 0.87", 0.9),
        ("verdict is yes", 0.9),
        ("verdict is yes", 0.9),
    ]
    assert params.at("2026-07").at("2026-07") == params.at("2026-07")


def test_a_later_change_is_no_part_of_an_earlier_months_params():
    assert params_with({"2026-03": {"below": 1}}).at("2026-02") == params_with({})


@pytest.mark.parametrize(
    ("change", "message"),
    [({"at_lest": 1}, r"changes\.2026-03\.at_lest"), ({"at_least": 1, "below": 2}, "exactly one")],
)
def test_a_faulty_change_is_refused_before_its_month(change, message):
    with pytest.raises(InputError, match=message):
        params_with({"2026-03": change})


@pytest.mark.parametrize(
    ("start", "snapshot"), [("2026-03", "export"), ("2026-03", "2026-Q2"), ("march", "2026-04")]
)
def test_a_change_that_cannot_be_placed_in_time_is_refused(start, snapshot):
    with pytest.raises(InputError, match="cannot be set in time"):
        params_with({start: {"at_least": 1}}).at(snapshot)


@pytest.mark.parametrize(
    ("sex", "message"),
    [
        ({"merge": {"F": ["w"], "M": ["W"]}}, "in both"),
        ({"merge": {"M": ["male"]}, "reference": "male"}, "merged into 'M'"),
        ({"merge": {"old": [70]}, "bins": [62]}, "not both"),
    ],
)
def test_an_unclear_merge_is_refused(sex, message):
    with pytest.raises(InputError, match=message):
        params_with({}, {"sex": sex})
