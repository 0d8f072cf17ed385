"""scikit-learn's own checks. They call fit(X, y), so each estimator is given groups here."""

from contextlib import suppress

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from reaudit import estimators

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore")]


class WithGroups:
    def fit(self, X, y=None, sample_weight=None):
        groups = [0, 1]
        # From a row's values, so that it keeps its group when a check repeats or shuffles it.
        with suppress(ValueError, TypeError, IndexError):
            groups = np.nan_to_num(np.asarray(X, float)).sum(axis=1) * 97.3 % 2 < 1
        return super().fit(X, y, sensitive_features=groups, sample_weight=sample_weight)


class PlugIn(WithGroups, estimators.PlugInClassifier): ...


class KDE(WithGroups, estimators.KDEClassifier): ...


class MutualInformation(WithGroups, estimators.MutualInformationClassifier): ...


class Representation(WithGroups, estimators.FairRepresentation): ...


def exceptions(estimator):
    found = {}
    if not isinstance(estimator, Representation):
        found["check_classifiers_classes"] = "`favourable` must name a class; it is never guessed"
    method = getattr(estimator, "method", "")
    if isinstance(estimator, KDE | MutualInformation) or method in ("lfr", "sealed"):
        found["check_sample_weight_equivalence_on_dense_data"] = (
            "batches and starting points are drawn by row, not by weight"
        )
    return found


@parametrize_with_checks(
    [
        PlugIn(trees=10),
        KDE(settings={"steps": 40}),
        MutualInformation(settings={"steps": 60}),
        *(Representation(method) for method in ("ae", "nrl", "leace")),
        *(Representation(method, settings={"steps": 10}) for method in ("lfr", "sealed")),
    ],
    expected_failed_checks=exceptions,
    xfail_strict=True,
)
def test_scikit_learn_check(estimator, check, monkeypatch):
    # The checks' tables have fewer rows than the plug-in rule accepts.
    monkeypatch.setattr(estimators, "MIN_ROWS_PER_LABEL", 1)
    check(estimator)


@pytest.mark.parametrize("name", estimators.__all__)
def test_every_parameter_is_documented(name):
    kind = getattr(estimators, name)
    estimator = kind(None) if kind is estimators.AdjustedScoreClassifier else kind()
    assert [key for key in estimator.get_params() if f"{key} : " not in estimator.__doc__] == []
