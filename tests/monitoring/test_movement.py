import numpy as np
import pandas as pd
import pytest
from months import Months, figure, people


def test_a_new_category_is_drift_by_the_chi_square_test():
    months, rows = Months(), people(A=(25, 50), B=(25, 50))
    months.audit(rows.assign(region=["north", "south"] * 50))
    _, tables = months.audit(rows.assign(region=["north", "south"] * 40 + ["west"] * 20))
    drift = figure(tables["drift"], feature="region")
    assert drift[["chi_square", "degrees_of_freedom", "moved"]].tolist() == pytest.approx(
        [22.22, 2, 0.2], abs=5e-3
    )
    assert (drift["p_value"], drift["drifted"]) == (pytest.approx(1.5e-5, rel=0.01), True)
    assert not figure(tables["drift"], feature="group")["drifted"]


def test_numbers_keep_their_bins_so_that_a_shift_shows():
    random, months, rows = np.random.default_rng(0), Months(), people(A=(500, 1000), B=(500, 1000))
    for shift in (0, 0, 0.5):
        noise = {name: random.normal(0, 1, 2000) for name in ("moving", "still")}
        _, tables = months.audit(rows.assign(moving=noise["moving"] + shift, still=noise["still"]))
    drifted = tables["drift"][tables["drift"]["drifted"]]
    assert drifted[["against", "feature"]].to_numpy().tolist() == [
        ["previous", "moving"],
        ["baseline", "moving"],
    ]
    # Two unit normals half a deviation apart have a total variation of 2Φ(0.25) − 1.
    assert drifted["moved"].tolist() == pytest.approx([0.197] * 2, abs=0.04)


def test_published_bins_name_no_rare_value_and_describe_no_small_group():
    rows = people(A=(50, 100), B=(2, 5)).assign(job=["clerk"] * 102 + ["astronaut"] * 3)
    features = Months().audit(rows)[1]["features"].query("feature == 'job'")
    assert set(features["bin"]) == {"clerk", "(other)"}
    assert set(features["group"]) == {"", "A"}


def test_change_is_told_from_noise_with_the_least_that_could_be_seen():
    months = Months()
    months.audit(people(A=(70, 100), B=(50, 100)))
    noise = figure(months.audit(people(A=(70, 100), B=(56, 100)))[1]["changes"], group="B")
    error = np.sqrt(2 * (1 / 70 - 1 / 100) + (1 / 50 - 1 / 100) + (1 / 56 - 1 / 100))
    assert not noise["changed"]
    assert noise["smallest_detectable"] == pytest.approx(50 / 70 * np.expm1(2.8 * error), rel=0.02)
    real = figure(
        months.audit(people(A=(700, 1000), B=(250, 1000)))[1]["changes"], against="previous"
    )
    assert real[["before", "after", "changed"]].tolist() == [0.8, pytest.approx(25 / 70), True]


@pytest.mark.slow
def test_a_trend_shows_what_no_pair_of_months_does():
    months = Months()
    for favoured in range(120, 200, 10):
        changes = months.audit(people(A=(210, 300), B=(favoured, 300)))[1]["changes"]
    assert not figure(changes, against="previous")["changed"]
    trend = figure(changes, against="trend")
    assert trend["changed"]
    assert trend[["before", "after"]].tolist() == pytest.approx([12 / 21, 19 / 21], abs=0.02)


def applicants(seed, skilled_in_b, penalty):
    random = np.random.default_rng(seed)
    is_b = random.random(12_000) < 0.5
    skilled = random.random(12_000) < np.where(is_b, skilled_in_b, 0.5)
    decided = random.random(12_000) < 0.3 + 0.5 * skilled - penalty * is_b
    columns = {"skill": np.where(skilled, "high", "low"), "noise": random.random(12_000)}
    return pd.DataFrame(
        {"group": np.where(is_b, "B", "A"), "decided": decided.astype(int), **columns}
    )


@pytest.mark.parametrize(
    ("skilled_in_b", "penalty", "population", "decisions"),
    [(0.2, 0, -0.15, 0), (0.5, 0.15, 0, -0.15)],
)
def test_a_moving_gap_is_laid_to_the_population_or_the_decisions(
    skilled_in_b, penalty, population, decisions
):
    months = Months()
    months.audit(applicants(0, 0.5, 0))
    parts = months.audit(applicants(1, skilled_in_b, penalty))[1]["attribution"].set_index("part")
    for part, truth in (("population", population), ("decisions", decisions)):
        assert parts.loc[part, "low"] < truth < parts.loc[part, "high"] < truth + 0.05
