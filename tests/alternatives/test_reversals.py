"""N1: no recommended model closes a gap by using a feature backwards."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from applicants import QUICK, candidates, job_of

from benchmarks.swap_sets import PARAMS, Book
from reaudit.alternatives.comparison import compare_models
from reaudit.alternatives.goal import Goal
from reaudit.learning.classifiers.joint import fit_label_trees
from reaudit.learning.classifiers.limited_trees import fit_limited_trees
from reaudit.learning.classifiers.registry import train_fair
from reaudit.learning.classifiers.scoring import score
from reaudit.learning.classifiers.trees import standalone
from reaudit.learning.copies import copies_in
from reaudit.learning.dataset import Dataset, prepare
from reaudit.learning.fitted import Fitted
from reaudit.report.context import Context
from reaudit.report.sections.alternatives import section
from reaudit.report.sentences.alternatives import search_result
from reaudit.settings.classify import Boosted, KdeTrees, MeasureSettings
from reaudit.validation.leaks import leaking_features

COLUMNS = PARAMS.columns.model_copy(update={"decision": None})
LIMITED = Boosted(
    trees=60, folds=0, points=2, drop_proxies=0, kde_trees=KdeTrees(limited_points=12)
)
AIM = {"approval_rate": 0.62, "columns": COLUMNS}


def people(rows, seed):
    """Both `value`, which bears on repayment, and `tenure`, which does not, follow race."""
    frame = Book(rows=rows, safety=1).applicants(seed).drop(columns=["score", "decision"])
    is_black = frame["feature:value"] + np.random.default_rng(seed).normal(0, 0.7, rows) > 0.6
    frame["feature:tenure"] -= 1.5 * is_black
    frame["group:race"] = frame["protected:race"] = np.where(is_black, "Black", "White")
    return frame


@pytest.fixture(scope="module")
def dataset():
    return Dataset.encode(*prepare(people(12_000, 0), COLUMNS, PARAMS.normalize, seed=0))


@pytest.fixture(scope="module")
def fits(dataset):
    job = job_of(dataset, **AIM)
    return [*candidates(dataset, QUICK, **AIM)[:2], *train_fair("boosted", job, LIMITED)]


def compared(fits, dataset, **measure):
    goal = Goal.of(
        MeasureSettings(approval_rate=0.62, min_impact_ratio=0.95, **measure), PARAMS.policy
    )
    return compare_models(fits, dataset, goal, COLUMNS, PARAMS.policy, 0)


def move(fit, dataset, feature, low=-1.5, high=1.5):
    """The change in approvals for new people, worked out without the product's own test."""
    new = people(20_000, 9)
    cut = np.quantile(score(fit, dataset.preparation.encode(new)), 0.38)
    changed = (
        dataset.preparation.encode(new.assign(**{f"feature:{feature}": v})) for v in (low, high)
    )
    before, after = ((score(fit, rows) >= cut).mean() for rows in changed)
    return after - before


def fit_of(row, fits):
    return next(fit for fit in fits if (fit.method, fit.setting) == (row["model"], row["setting"]))


def test_a_reversing_model_is_named_and_recommended_only_if_it_is_allowed(fits, dataset):
    strict, lenient = (compared(fits, dataset, allow_reversed_features=a) for a in (False, True))
    assert move(fit_of(lenient.recommended, fits), dataset, "tenure") < -0.05
    assert "tenure" in lenient.recommended["reversed_features"]
    assert "which your settings allow" in search_result(lenient, Context("m", PARAMS))
    assert not strict.chosen["reversed_features"] and "tenure" in strict.reversing
    assert abs(move(fit_of(strict.chosen, fits), dataset, "tenure")) < 0.02
    page = section(strict, Context("m", PARAMS))
    assert "Pale marks reverse or exaggerate" in page and re.search(
        r"effect: [^<]*KDE trees[^;<]*tenure", page
    )


def test_limited_trees_get_fairer_and_reverse_nothing_for_new_people(fits, dataset):
    rows = compared(fits, dataset).models.query("model == 'kde_trees_limited'")
    assert (rows["reversed_features"] == "").all() and np.ptp(rows["goal_ratio"]) > 0.08
    fairest = fit_of(rows.iloc[-1], fits)
    assert abs(move(fairest, dataset, "tenure")) < 0.025
    assert move(fairest, dataset, "credit") > 0 > move(fairest, dataset, "debt")
    alone = standalone(fairest)
    assert alone.base is None
    np.testing.assert_allclose(score(alone, dataset.test), score(fairest, dataset.test), atol=1e-9)


def test_limited_trees_keep_a_monotone_constraint_for_every_person(dataset):
    job = job_of(dataset, monotone={"credit": "higher"}, **AIM)
    job = replace(job, train=job.train.for_trees, validation=job.validation.for_trees)
    *others, fairest = fit_limited_trees(job, fit_label_trees(job.train, job.grower(60)), LIMITED)
    assert min(fit.weights["factors"].min() for fit in [*others, fairest]) >= 0
    some = people(200, 3)
    rows = (
        dataset.preparation.encode(some.assign(**{"feature:credit": v}))
        for v in np.arange(-3, 3, 0.1)
    )
    assert (np.diff([score(fairest, each) for each in rows], axis=0) >= 0).all()


@pytest.mark.parametrize(
    ("slopes", "faults"),
    [
        ([1, -0.35, -0.4, 0], {}),
        ([0.6, -0.35, -0.4, 0], {}),
        ([1, -0.2, -0.2, 0], {}),
        ([1, 0.2, -0.4, 0], {"debt": "opposite"}),
        ([1, -1.8, -0.4, 0], {"debt": "stronger"}),
        ([1, -0.35, -0.4, 0.15], {"tenure": "no_bearing"}),
        ([1, -0.35, -0.4, -0.15], {"tenure": "no_bearing"}),
    ],
)
def test_each_kind_of_fault_is_told_apart(fits, dataset, slopes, faults):
    weights = {"coefficients": np.array(slopes, float), "intercept": np.zeros(1)}
    fit = Fitted("mine", "", "blind", weights, form="ridge", criterion="demographic_parity")
    found = compared([*fits[:3], fit], dataset)
    effects = found.effects_in({"model": "mine", "setting": ""})
    assert {row["feature"]: row["fault"] for row in effects if row["fault"]} == faults
    shown = effects[0]
    own = move(fit, dataset, shown["feature"], float(shown["start"]), float(shown["end"]))
    assert shown["change"] == pytest.approx(own, abs=0.03)


def test_only_columns_that_follow_the_decision_are_set_aside():
    rng = np.random.default_rng(0)
    approved = rng.random(1000) < 0.6
    features = {
        "rate": np.where(approved & (rng.random(1000) < 0.7), rng.normal(7, 1, 1000), np.nan),
        "lent": approved * rng.integers(1000, 9000, 1000),
        "reason": pd.Categorical(np.where(approved, None, "debt")),
        "defaults": ~approved * rng.poisson(1, 1000),
    }
    frame = pd.DataFrame(features).add_prefix("feature:").assign(decision=approved * 1.0)
    assert copies_in(frame) == dict.fromkeys(["rate", "lent", "reason"])


def test_n4_a_column_that_marks_only_some_defaults_leaks_and_a_strong_predictor_does_not():
    frame, rng = Book().applicants(0), np.random.default_rng(0)
    is_chased = (frame["label"] == 0) & (rng.random(len(frame)) < 0.5)
    frame["feature:collections"] = is_chased * rng.integers(100, 9000, len(frame))
    frame["feature:true_risk"] = frame["risk"]
    assert leaking_features(frame, []) == ["collections"]


def test_n3_copies_are_found_and_mere_proxies_are_not():
    rng = np.random.default_rng(0)
    is_woman, age = rng.random(3000) < 0.5, rng.integers(20, 80, 3000)
    race = rng.choice(["White", "Black", "Asian"], 3000, p=[0.7, 0.2, 0.1])
    title = np.where(is_woman, rng.choice(["Ms", "Mrs"], 3000), "Mr")
    features = {
        "title": pd.Categorical(np.where(rng.random(3000) < 0.04, "Dr", title)),
        "partly_blank": np.where(rng.random(3000) < 0.5, np.nan, is_woman),
        "flag": (race == "Asian") * 1.0,
        "born": -365.25 * age - rng.integers(365, size=3000),
        "height": rng.normal(178 - 14 * is_woman, 7),
        "years_worked": age - rng.integers(16, 30, 3000),
        "unique": pd.Categorical(np.arange(3000).astype(str)),
    }
    frame = pd.DataFrame(
        {"group:sex": np.where(is_woman, "F", "M"), "group:race": race, "protected:age": age}
        | {"group:age": np.where(age >= 62, "old", "young")}
        | {f"feature:{name}": values for name, values in features.items()}
    )
    copies = {"title": "sex", "partly_blank": "sex", "flag": "race", "born": "age"}
    assert copies_in(frame) == copies
    in_bands = copies_in(frame.drop(columns="protected:age"))
    assert in_bands == copies
