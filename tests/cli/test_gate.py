"""`reaudit check --fail-on breach`, as a build would use it."""

import numpy as np
import pandas as pd
import pytest
import yaml
from small_projects import computed, deliver, loans, new_project, warm

from reaudit import audit

COLUMNS = {
    "decision": {"name": "score", "at_least": 0},
    "protected": {"sex": {"reference": "male"}},
}


def scored(behind, size=6000, **challengers):
    """Each score is the same merit, less a penalty for women."""
    is_woman, merit = np.arange(size) % 2 == 0, np.random.default_rng(0).normal(0.3, 1, size)
    scores = {name: merit - by * is_woman for name, by in ({"score": behind} | challengers).items()}
    return pd.DataFrame({"sex": np.where(is_woman, "female", "male"), **scores})


def gate(folder, rows, status, *flags, challengers=(), **params):
    rows.to_csv(folder / "a.csv", index=False)
    columns = COLUMNS | {"challengers": {name: {"better": "higher"} for name in challengers}}
    (folder / "params.yaml").write_text(yaml.safe_dump({"columns": columns} | params))
    return warm(folder, "reaudit", "check", "a.csv", *flags, status=status)


@pytest.mark.parametrize("form", ["text", "csv"])
def test_a_breach_fails_only_when_asked(tmp_path, form):
    gate(tmp_path, scored(0.7), 0, "--format", form)
    assert "a problem is confirmed" in gate(
        tmp_path, scored(0.7), 3, "--format", form, "--fail-on", "breach"
    )
    gate(tmp_path, scored(0), 0, "--format", form, "--fail-on", "breach")


def test_a_challenger_that_falls_below_the_floor_fails_the_build(tmp_path):
    rows, flags = scored(0.25, worse=0.38, better=0.1), ("--fail-on", "breach")
    said = gate(tmp_path, rows, 3, *flags, challengers=["worse", "better"])
    assert "fails: worse is below the floor." in said and "your model better takes" in said
    gate(tmp_path, rows, 0, *flags, challengers=["better"])
    table = audit(rows, COLUMNS | {"challengers": {"worse": {"better": "higher"}}}).challengers
    favoured = rows["worse"].rank(ascending=False) <= (rows["score"] >= 0).sum()
    rates = favoured.groupby(rows["sex"]).mean()
    assert table["goal_ratio"].item() == pytest.approx(rates["female"] / rates["male"], abs=1e-3)
    assert table["goal_ratio"].item() < 0.8 < table["baseline_goal_ratio"].item()


def test_what_could_not_be_tested_does_not_pass(tmp_path):
    flags = "--fail-on", "breach"
    assert "could not be compared" in gate(tmp_path, scored(0), 2, *flags, challengers=["absent"])
    patchy = scored(0, patchy=0).assign(
        patchy=lambda rows: rows["patchy"].where(rows.index % 8 > 0)
    )
    assert "on at least 95%" in gate(tmp_path, patchy, 2, *flags, challengers=["patchy"])
    assert "no group could be assessed" in gate(tmp_path, scored(0, 20), 2, *flags)


@pytest.mark.slow
@pytest.mark.parametrize(("action", "status"), [("stop", 2), ("warn", 0)])
def test_a_file_that_fails_the_users_own_check_does_not_pass(tmp_path, action, status):
    check = {"expectation": "expect_column_values_to_be_between", "action": action}
    validation = {"checks": [check | {"arguments": {"column": "score", "min_value": 0}}]}
    said = gate(tmp_path, scored(0), status, "--fail-on", "breach", validation=validation)
    assert "Your check expect_column_values_to_be_between fails on 'score'" in said


@pytest.mark.slow
def test_an_accepted_breach_passes_until_it_gets_worse(tmp_path):
    project = new_project(tmp_path, models={"enabled": False})
    deliver(project, "2026-01", loans(1, ratio=0.65, rows=4000))
    response = {"attribute": "sex", "group": "female", "response": "accepted", "until": "2026-12"}
    project.responses.write_text(yaml.safe_dump([response | {"reason": "r", "owner": "o"}]))
    computed(project)
    for ratio, status in ((0.65, 0), (0.2, 3)):
        loans(2, ratio=ratio, rows=4000).to_csv(tmp_path / "trial.csv", index=False)
        warm(tmp_path, "reaudit", "check", "trial.csv", "--fail-on", "breach", status=status)
