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
        (FairRepresentation("pca"), {"y": None}, "nrl"),
    ],
)
def test_bad_input_is_named(estimator, change, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(**{"X": X, "y": Y, "sensitive_features": GROUPS} | change)


def test_an_unfitted_or_collapsed_model_says_so():
    with pytest.raises(NotFittedError):
        KDEClassifier().predict(X)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        KDEClassifier(settings=SHORT, favourable="approved").fit(
            0 * X, Y, sensitive_features=GROUPS
        )


def test_importing_them_loads_no_pipeline_library():
    script = "import sys, reaudit.estimators; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "sklearn" in loaded
    assert not {"prefect", "dvc", "great_expectations", "torch"} & set(loaded)
