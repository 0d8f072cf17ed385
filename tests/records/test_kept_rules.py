"""J5: once a later month has come, a published one keeps all that decides its verdict."""

from types import SimpleNamespace

import pytest

from reaudit.records.kept_rules import with_kept_rules
from reaudit.settings.loading import parse_params

COLUMNS = {
    "label": {"name": "repaid", "favourable": ["yes"]},
    "decision": {"name": "score", "at_least": 0.3},
    "amounts": {"rate": {"better": "lower", "tolerance": 0.1}},
    "controls": ["income"],
    "protected": {"sex": {"reference": "male"}, "age": {"bins": [62]}},
    "intersections": [["sex", "age"]],
    "strata": ["product"],
}


def params(sections=None, **columns):
    return parse_params({"columns": COLUMNS | columns, **(sections or {})}, source="test")


def kept(today, then=None, later=("2026-02",)):
    archive = SimpleNamespace(
        names=lambda: ["2026-01", *later],
        record=lambda name: SimpleNamespace(settings=lambda: then or params()),
        text=lambda *file: "",
    )
    return with_kept_rules(today, "2026-01", archive, [])


@pytest.mark.parametrize(
    ("today", "said"),
    [
        (params(amounts={"rate": {"better": "lower", "tolerance": 3}}), "tolerance for rate (0.1)"),
        (params(amounts={"rate": {"better": "higher", "tolerance": 0.1}}), "scale of rate"),
        (params(amounts={}), "its amounts ([rate])"),
        (params(controls=["income", "zip"]), "its controls ([income])"),
        (params(strata=[]), "its strata"),
        (params(intersections=[]), "its intersections"),
        (params(intersections=[], protected={"age": {"bins": [62]}}), "its protected columns"),
        (params(protected=COLUMNS["protected"] | {"sex": {"reference": "female"}}), "reference"),
        (params(protected=COLUMNS["protected"] | {"age": {"bins": [45]}}), "{bins: [62]}"),
        (params(weight="w"), "weight column"),
        (params(person="customer"), "person column"),
        (params(decision=None), "the rule that score is at least 0.3"),
        (params(decision=COLUMNS["decision"] | {"unknown": [0]}), "that mean unknown"),
        (params(stages=[{"name": "screen", "favourable": [1]}]), "its stages"),
        (params({"policy": {"floor": 0.5}}), "policy.floor at 0.80"),
        (params({"ingest": {"missing": ["female"]}}), "ingest.missing"),
        (params({"ingest": {"keep": {"rate": {"at_most": 9}}}}), "ingest.keep"),
        (params({"ingest": {"types": {"income": "category"}}}), "ingest.types"),
    ],
)
def test_a_changed_setting_is_kept_and_named(today, said):
    used, notices = kept(today)
    assert used == params()
    assert said in " ".join(notices)


def test_the_newest_month_takes_new_settings_while_it_is_being_set_up():
    today = params(amounts={"rate": {"better": "lower", "tolerance": 3}})
    assert kept(today, later=()) == (today, [])


def test_late_labels_a_new_layout_and_the_models_settings_reach_an_old_month():
    today = params({"ingest": {"separator": ";"}, "seed": 3}, id="id", ignore=["name"])
    assert kept(today, then=params(label=None)) == (today, [])
