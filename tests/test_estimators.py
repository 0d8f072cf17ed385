import subprocess
import sys

import numpy as np
import pytest
import sklearn
from applicants import applicants
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reaudit import InputError
from reaudit.estimators import (
    FairRepresentation,
    KDEClassifier,
    MutualInformationClassifier,
    PlugInClassifier,
)

SHORT = {"steps": 150, "batch": 512}
CLASSIFIERS = [
    (PlugInClassifier(), {"max_gap": [0.02, 1.0]}),
    (KDEClassifier(fairness=0.95, settings=SHORT), {"fairness": [0.95, 0.0]}),
    (MutualInformationClassifier(settings={"batch": 256}), {"fairness": [0.8, 0.0]}),
]


def people(rows, seed):
    frame = applicants(rows, seed=seed)
    outcome = np.where(frame["label"] == 1, "approved", "refused")
    return frame[["feature:income", "feature:district"]], outcome, frame["group:sex"].astype(str)


X, Y, GROUPS = people(2500, 0)
NEW_X, NEW_Y, NEW_GROUPS = people(10_000, 1)


def gap_of(model):
    return np.ptp(
        (NEW_GROUPS.to_frame().assign(d=model.predict(NEW_X) == "approved"))
        .groupby("group:sex")
        .d.mean()
    )


@pytest.mark.slow
@pytest.mark.parametrize(("classifier", "grid"), CLASSIFIERS)
def test_a_classifier_works_in_a_pipeline_and_a_grid_search(classifier, grid):
    classifier = clone(classifier).set_params(favourable="approved")
    with sklearn.config_context(enable_metadata_routing=True):
        fair = make_pipeline(StandardScaler(), classifier).fit(X, Y, sensitive_features=GROUPS)
        search = GridSearchCV(classifier, grid, cv=2, error_score="raise")
        search.fit(X, Y, sensitive_features=GROUPS)
    assert gap_of(fair) < 0.1 and fair.score(NEW_X, NEW_Y) > 0.75
    assert search.best_index_ == 1 and gap_of(search) > 0.25
    likelier = fair.classes_[fair.predict_proba(NEW_X).argmax(axis=1)]
    np.testing.assert_array_equal(likelier, fair.predict(NEW_X))


@pytest.mark.parametrize("method", ["nrl", "leace"])
def test_a_representation_works_in_a_pipeline(method):
    steps = FairRepresentation(method, favourable="approved"), LogisticRegression()
    with sklearn.config_context(enable_metadata_routing=True):
        model = clone(make_pipeline(StandardScaler(), *steps)).fit(X, Y, sensitive_features=GROUPS)
    assert gap_of(model) < 0.1 and model.score(NEW_X, NEW_Y) > 0.75
    frame = steps[0].set_output(transform="pandas").fit_transform(X, sensitive_features=GROUPS)
    assert frame.columns[0] == "fairrepresentation0"


@pytest.mark.parametrize(
    ("estimator", "change", "message"),
    [
        (KDEClassifier(), {}, "favourable=1"),
        (KDEClassifier(favourable="approved"), {"sensitive_features": None}, "sensitive_features"),
        (KDEClassifier(favourable="approved", fairness=2), {}, "less than or equal to 1"),
        (PlugInClassifier(favourable="approved", criterion="x"), {}, "demographic_parity"),
        (PlugInClassifier(), {"sample_weight": -np.ones(len(X))}, "sample_weight"),
        (FairRepresentation("lfr"), {"y": None}, "needs labels"),
        (PlugInClassifier(), {"X": X.assign(job="clerk")}, "numbers, but 'job' does not"),
        (
            PlugInClassifier(),
            {"sensitive_features": GROUPS[:9]},
            "sensitive_features has the shape",
        ),
        (PlugInClassifier(favourable="approved", random_state="x"), {}, "random_state"),
        (PlugInClassifier(favourable="approved", max_gap=None), {}, "must be a number"),
        (FairRepresentation("pca"), {"y": None}, "nrl"),
    ],
)
def test_bad_input_is_named(estimator, change, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(**{"X": X, "y": Y, "sensitive_features": GROUPS} | change)


def test_max_gap_caps_the_gap():
    gaps = [
        PlugInClassifier(trees=20, favourable="approved", **cap)
        .fit(X, Y, sensitive_features=GROUPS)
        .gap_
        for cap in ({}, {"max_gap": 0.2})
    ]
    assert gaps[0] <= 0.02 < gaps[1] <= 0.2


def test_numpy_numbers_and_the_other_spelling_of_a_criterion_give_the_same_model():
    plain = {"criterion": "equalised_odds", "fairness": 0.5, "hidden": 4, "random_state": 3}
    other = {"criterion": "equalized_odds", "fairness": np.float32(0.5), "hidden": np.int64(4)}
    scores = [
        KDEClassifier(**values, settings={"steps": steps}, favourable="approved")
        .fit(X, Y, sensitive_features=GROUPS)
        .predict_proba(X)
        for values, steps in ((plain, 30), (other | {"random_state": np.int64(3)}, np.int32(30)))
    ]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("state", [None, np.random.RandomState(0)])
def test_without_a_fixed_seed_fits_differ(state):
    model = KDEClassifier(settings={"steps": 30}, favourable="approved", random_state=state)
    first, second = (model.fit(X, Y, sensitive_features=GROUPS).predict_proba(X) for _ in range(2))
    assert not np.array_equal(first, second)


def test_the_plug_in_rule_takes_more_than_two_groups():
    frame = GROUPS.to_frame().assign(band=np.arange(len(X)) % 2)
    model = PlugInClassifier(trees=20, favourable="approved", max_gap=0.1)
    assert model.fit(X, Y, sensitive_features=frame).gap_ <= 0.1 and len(model.groups_) == 4


def test_several_sensitive_features_are_intersected():
    frame = GROUPS.to_frame().assign(band=np.arange(len(X)) % 2)
    frame.iloc[0, 0] = None
    joint = frame["group:sex"] + " × " + frame["band"].astype(str)
    both, by_hand = (FairRepresentation().fit(X, sensitive_features=g) for g in (frame, joint))
    assert both.groups_.tolist() == ["g00 × 0", "g00 × 1", "g01 × 0", "g01 × 1"]
    np.testing.assert_array_equal(both.transform(X), by_hand.transform(X))


def test_an_unfitted_or_collapsed_model_says_so():
    with pytest.raises(NotFittedError):
        KDEClassifier().predict(X)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        KDEClassifier(settings=SHORT, favourable="approved").fit(
            0 * X, Y, sensitive_features=GROUPS
        )


@pytest.mark.slow
def test_importing_them_loads_no_pipeline_library():
    script = "import sys, reaudit.estimators; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "sklearn" in loaded
    assert not {"prefect", "dvc", "great_expectations", "torch"} & set(loaded)
