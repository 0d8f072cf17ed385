"""The deployed score, explained by its features and adjusted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from benchmarks import model_data
from benchmarks.swap_sets import PARAMS, Book, approved_only, searched
from reaudit import InputError
from reaudit.estimators import AdjustedScoreClassifier
from reaudit.learning.classifiers.additive import fit_additive
from reaudit.learning.classifiers.corrections import Correction, _Loss
from reaudit.learning.classifiers.floors import Floors
from reaudit.learning.in_memory import dataset_of
from reaudit.report.context import Context
from reaudit.report.sentences.alternatives import search_result
from reaudit.settings.classify import AdjustedScore, TrainFair
from reaudit.settings.params import Params


def said(found):
    return search_result(found, Context("m", PARAMS))


def adjusted(found):
    return found.models.query("model == 'adjusted_score'").set_index("setting")


def test_a_scorecard_a_slope_and_categories_are_recovered_exactly():
    rng = np.random.default_rng(0)
    age, income, kind = (
        rng.integers(18, 80, 5000),
        rng.lognormal(size=5000),
        rng.integers(3, size=5000),
    )
    debt = np.where(rng.random(5000) < 0.1, np.nan, income + rng.normal(size=5000))
    parts = [
        np.select([age < 25, age < 40], [0, 15], 40),
        12 * income,
        np.array([0, 30, -5])[kind],
        np.nan_to_num(-8 * debt, nan=-50),
        np.zeros(5000),
    ]
    columns = np.column_stack([age, income, kind, debt, income + rng.normal(size=5000)])
    given = {"categories": (2,), "controls": np.empty((5000, 0)), "min_people": 10}
    found = fit_additive(sum(parts), columns, np.ones(5000), **given)
    assert found.terms[0].starts.tolist() == [18, 24.5, 39.5]
    assert found.is_certain.tolist() == [True, True, True, True, False]
    for term, values, part in zip(found.terms, columns.T, parts, strict=True):
        error = term(values) - part
        assert np.quantile(abs(error - np.median(error)), 0.99) < 0.01
    assert not np.isin(found.terms[1].starts, income).any(), "a person's own value"


def test_the_objective_has_the_gradient_that_it_returns():
    job = model_data.job_of(dataset_of(Book(rows=1500).applicants(0), PARAMS, 0), PARAMS, 0)
    people = job.applicants
    floors = Floors.of(people, people.deployed, "demographic_parity", "hold", 50)
    floors = replace(floors, variance=0 * floors.variance)
    given = people.deployed_score, people.rows.columns, people.rows.weight, people.outcome * 1.0
    loss = _Loss(Correction(*given, 0.6, on_values=lambda v: (v @ v, 2 * v)))
    at, aims = np.array([-0.2, 0.1, 0.1, -0.3, 1.5, 1.0]), (floors, floors.at(0.9))
    steps = 2e-3 * np.eye(len(at))
    numeric = [(loss(at + step, *aims)[0] - loss(at - step, *aims)[0]) / 4e-3 for step in steps]
    np.testing.assert_allclose(loss(at, *aims)[1], numeric, atol=1e-3)
    assert loss.shortfall > 0.05


@pytest.mark.parametrize("seed", range(4))
def test_n2_a_useless_feature_is_taken_out_with_a_range_that_holds_the_truth(seed):
    everyone = Book(rows=16_000, tenure=0.6).applicants(seed)
    found, *_ = searched(approved_only(everyone), trees=False)
    best = found.proposed
    assert found.taken_out["tenure"] == 1 and found.verdict == "needs_trial"
    assert found.recommended is None and best["goal_ratio"] > found.baseline["goal_ratio"] + 0.05
    merit = everyone["score"] - 0.6 * everyone["feature:tenure"]
    truth = everyone["risk"][merit > merit.quantile(0.38)].mean()
    whole = adjusted(found).loc["without tenure"]
    assert whole["bad_rate_low"] < truth < whole["bad_rate_high"]
    assert f"could be from {best['bad_rate_low']:.1%} to {best['bad_rate_high']:.1%}" in said(found)
    assert "A trial would need" in said(found)


def test_a_model_that_cannot_lose_is_recommended_with_no_trial():
    found, *_ = searched(approved_only(Book(rows=40_000, tenure=3).applicants(0)), trees=False)
    assert found.recommended["break_even_low"] > 2.5 and np.isnan(found.recommended["trial_size"])
    assert "no trial is needed" in said(found) and "needs a trial" not in said(found)


def test_a_score_that_is_already_the_best_is_never_replaced_without_a_trial():
    found, *_ = searched(approved_only(Book(rows=40_000, tenure=0).applicants(0)), trees=False)
    assert found.recommended is None and found.proposed["break_even"] < 1
    assert "That is a significant rise" in said(found) and "A trial would need" in said(found)


def test_a_new_model_says_that_it_would_replace_every_stage():
    found, *_ = searched(Book(tenure=0.8, has_score=False).applicants(0))
    stages = [{"name": name, "favourable": [1]} for name in ("kyc", "credit_check")]
    columns = PARAMS.columns.model_dump(exclude_defaults=True) | {
        "decision": None,
        "stages": stages,
    }
    text = search_result(found, Context("m", Params.model_validate({"columns": columns})))
    assert found.recommended and "replace every stage (kyc and credit check)" in text
    assert "replace every stage" not in said(found)


def test_a_probability_is_adjusted_in_log_odds_and_gives_the_same_choice():
    frame = Book(tenure=0.8).applicants(0)
    plain, odds = (
        searched(f, trees=False)[0] for f in (frame, frame.assign(score=expit(2 * frame["score"])))
    )
    assert odds.explained > 0.999 and odds.taken_out == plain.taken_out
    assert odds.taken_out["tenure"] == 1
    assert odds.chosen["goal_ratio"] == pytest.approx(plain.chosen["goal_ratio"], abs=0.005)


def test_a_feature_that_shares_only_the_group_with_a_hidden_column_is_left_alone():
    frame = Book(tenure=0).applicants(0)
    frame["feature:tenure"] -= 2 * (frame["group:race"] == "Black")
    found, *_ = searched(frame.drop(columns="feature:credit"), trees=False)
    assert not adjusted(found).index.str.contains("tenure").any() and found.explained < 0.5


def test_a_poorly_explained_score_is_said_and_only_listed_features_are_adjusted():
    frame = Book(tenure=0.8, hidden=0.8).applicants(0)
    only = TrainFair(adjusted_score=AdjustedScore(features=["TENURE"]))
    found, *_ = searched(frame, params=PARAMS.model_copy(update={"train_fair": only}), trees=False)
    assert adjusted(found).index.str.fullmatch(r"without (\d0% of )?tenure").all()
    assert f"explain only {found.explained:.0%} of your score" in said(found)


def test_taking_out_an_average_effect_is_refused_where_it_reverses_the_feature():
    """Tenure counts only for people whose credit is so good that they pass anyway."""
    frame = Book(rows=20_000, tenure=0).applicants(0)
    frame["score"] += 2 * (frame["feature:credit"] > 0.8) * (frame["feature:tenure"] + 4)
    found, *_ = searched(frame.assign(decision=(frame["score"] >= 0) * 1.0), trees=False)
    whole = adjusted(found).filter(regex=r"without (\w+, )*tenure", axis=0)
    assert len(whole) and whole["reversed_features"].str.contains("tenure").all()
    assert found.taken_out.get("tenure", 0) < 0.3


def test_a_feature_that_left_the_score_within_the_window_is_not_taken_out_again():
    months = [Book(rows=5000, tenure=t).applicants(at) for at, t in enumerate((0.8, 0.8, 0))]
    frame = pd.concat(months, keys=["1", "2", "3"], names=["snapshot"]).reset_index(level=0)
    found, *_ = searched(frame.reset_index(drop=True), trees=False)
    assert found.rescored == ["tenure"] and not adjusted(found).index.str.contains("tenure").any()
    assert "use of tenure differs between the snapshots" in said(found)
    steady, *_ = searched(frame[:10_000].reset_index(drop=True), trees=False)
    assert not steady.rescored and steady.taken_out["tenure"] == 1


def test_without_labels_adjustments_are_listed_and_none_is_recommended():
    found, *_ = searched(Book().applicants(0).assign(label=np.nan), trees=False)
    assert found.conclusion == "cost_unknown" and found.proposed is None
    assert "out of your score would be fairer by race, but it cannot be recommended" in said(found)
    assert adjusted(found)["goal_ratio"].max() > found.baseline["goal_ratio"] + 0.1


def own_model():
    frame = Book(rows=8000, tenure=0.8).applicants(0)
    X = frame.filter(like="feature:").rename(columns=lambda name: name.removeprefix("feature:"))
    X["tenure"] = pd.cut(X["tenure"], [-9, -0.7, 0.4, 9], labels=["new", "some", "long"]).astype(
        str
    )
    X.index += 100
    encode = make_column_transformer((OneHotEncoder(), ["tenure"]), remainder="passthrough")
    words = np.array(["late", "good"], object)
    model = make_pipeline(encode, LogisticRegression()).fit(X, words[frame["decision"].astype(int)])
    return model, X, words[frame["label"].astype(int)], frame["group:race"].to_numpy()


def test_a_users_own_pipeline_is_adjusted_in_python():
    ours, X, y, race = own_model()
    model = clone(
        AdjustedScoreClassifier(FrozenEstimator(ours), favourable="good", features=["tenure"])
    )
    model.fit(X, y, sensitive_features=race)
    assert model.taken_out_ == {"tenure": 1} and "Taking tenure out" in model.summary_
    before, after = (each.predict(X) == "good" for each in (ours, model))
    assert after.mean() == pytest.approx(before.mean(), abs=0.03)
    assert after[race == "Black"].mean() > before[race == "Black"].mean() + 0.04
    np.testing.assert_array_equal(model.decision_function(X) > 0, ~after)
    new, long = ((model.predict(X.assign(tenure=t)) == "good").mean() for t in ("new", "long"))
    assert new == pytest.approx(long, abs=0.002)


def test_in_python_outcomes_may_be_missing_and_mistakes_are_named():
    ours, X, y, race = own_model()
    model = AdjustedScoreClassifier(ours, favourable="good")
    with pytest.warns(UserWarning, match="needs a trial"):
        model.fit(X, np.where(ours.predict(X) == "good", y, None), sensitive_features=race)
    with pytest.raises(InputError, match="too few"):
        model.fit(X[:100], y[:100], sensitive_features=race[:100])
    with pytest.raises(InputError, match="favourable=1"):
        AdjustedScoreClassifier(ours).fit(X, y, sensitive_features=race)
    unfitted = AdjustedScoreClassifier(clone(ours), favourable="good", min_impact_ratio=0.3)
    unfitted.fit(X, y, sensitive_features=race)
    assert not unfitted.taken_out_ and (unfitted.predict(X) == unfitted.estimator_.predict(X)).all()
