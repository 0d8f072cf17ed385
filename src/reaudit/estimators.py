"""The learners as scikit-learn estimators.

Each takes numeric X, and one group for each row as `sensitive_features` in `fit`. None needs the
group afterwards. With metadata routing on, they ask for it without a call to `set_fit_request`.
"""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from reaudit.alternatives.search import flaw_of
from reaudit.base.errors import InputError
from reaudit.learning.classifiers import scoring
from reaudit.learning.classifiers.boosted import fit_within_gap
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.dataset import MIN_ROWS_PER_LABEL, UNKNOWN, CannotApply, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations import registry as representations
from reaudit.settings.classify import Boosted, Kde, Measure, MutualInformation
from reaudit.settings.represent import Represent

__all__ = ["FairRepresentation", "KDEClassifier", "MutualInformationClassifier", "PlugInClassifier"]


class _Learner(BaseEstimator):
    __metadata_request__fit = {"sensitive_features": True}

    def _training_rows(self, X: Any, y: Any, groups: Any, weight: Any) -> Rows:
        if groups is None or np.ndim(groups) != 1:
            raise InputError("fit needs sensitive_features: one group for each row.")
        features = validate_data(self, X, dtype=np.float32)
        check_consistent_length(features, y, groups, weight)
        group, self.groups_ = pd.factorize(pd.Series(groups).to_numpy(), sort=True)
        if len(self.groups_) < 2:
            raise InputError("sensitive_features must hold at least two groups.")
        weight = np.ones(len(group)) if weight is None else np.asarray(weight, float)
        if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.any()):
            raise InputError("sample_weight must be finite, not negative, and not all 0.")
        label = np.full(len(group), UNKNOWN) if y is None else self._labels(y)
        return Rows(features, features[:, :0], group, label, weight)

    def _labels(self, y: Any) -> np.ndarray:
        y = np.asarray(y)
        classes = [] if y.ndim != 1 or pd.isna(y).any() else np.unique(y).tolist()
        if len(classes) != 2 or self.favourable not in classes:
            raise InputError(
                f"y must be one column of two classes, with no gap, and one of them must be "
                f"favourable={self.favourable!r}. Found {classes[:10]}."
            )
        self.classes_ = np.unique(y)
        return (y == self.favourable).astype(np.int64)

    def _new_rows(self, X: Any) -> Rows:
        check_is_fitted(self, "model_")
        features = validate_data(self, X, dtype=np.float32, reset=False)
        unknown = np.full(len(features), UNKNOWN)
        return Rows(features, features[:, :0], unknown, unknown, np.ones(len(features)))

    def _keep(self, model: Fitted, flaw: str) -> Self:
        self.model_, self.flaw_ = model, flaw
        if flaw:
            warnings.warn(f"{type(self).__name__}: {flaw}", ConvergenceWarning, stacklevel=3)
        return self


class _Classifier(ClassifierMixin, _Learner):
    def fit(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        rows = self._training_rows(X, np.asarray(y), sensitive_features, sample_weight)
        model = self._learn(rows)
        return self._keep(model, flaw_of(scoring.decide(model, rows), rows, None) or model.flaw)

    def predict(self, X: Any) -> np.ndarray:
        favoured = scoring.decide(rows=self._new_rows(X), fit=self.model_)
        return self.classes_[(favoured == (self.classes_[1] == self.favourable)).astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Scores in the order of `classes_`. Fairness moves them, so they are not calibrated."""
        score = scoring.score(rows=self._new_rows(X), fit=self.model_)[:, None]
        return np.where(self.classes_ == self.favourable, score, 1 - score)

    def _learn(self, rows: Rows) -> Fitted:
        raise NotImplementedError


class PlugInClassifier(_Classifier):
    """Boosted trees with the most accurate plug-in rule whose out-of-fold gap is within the cap.

    It infers the group from X. `gap_` is the out-of-fold gap that it reached.
    """

    def __init__(
        self,
        *,
        criterion: str = "demographic_parity",
        max_gap: float = 0.02,
        trees: int = 100,
        favourable: Any = 1,
        random_state: int = 0,
    ) -> None:
        self.criterion = criterion
        self.max_gap = max_gap
        self.trees = trees
        self.favourable = favourable
        self.random_state = random_state

    def _learn(self, rows: Rows) -> Fitted:
        goal = _checked(Measure, criterion=self.criterion, max_gap=self.max_gap)
        settings = _checked(Boosted, trees=self.trees, points=40)
        sizes = [*np.bincount(rows.label), *np.bincount(rows.group[rows.group >= 0])]
        if min(sizes) < MIN_ROWS_PER_LABEL:
            raise InputError(f"Each class and each group needs {MIN_ROWS_PER_LABEL} rows.")
        job = Job(rows, rows.take(np.arange(0)), len(self.groups_), [], self.random_state)
        model, self.gap_ = fit_within_gap(job, settings, goal.criterion, goal.max_gap)
        if not self.gap_ <= goal.max_gap:
            warnings.warn(f"The least gap in reach is {self.gap_:.3f}.", stacklevel=3)
        return model


class _Network(_Classifier):
    def __init__(
        self,
        *,
        criterion: str = "demographic_parity",
        fairness: float = 0.8,
        hidden: int = 16,
        settings: dict[str, Any] | None = None,
        favourable: Any = 1,
        random_state: int = 0,
        device: str = "auto",
    ) -> None:
        self.criterion = criterion
        self.fairness = fairness
        self.hidden = hidden
        self.settings = settings
        self.favourable = favourable
        self.random_state = random_state
        self.device = device

    def _settings(self, section: type[BaseModel]) -> Any:
        one = {"criteria": [self.criterion], "lambdas": [self.fairness], "hidden": [self.hidden]}
        return _checked(section, **(self.settings or {}) | one)


class KDEClassifier(_Network):
    """`fairness` is λ. `settings` takes the other keys of train_fair.kde. Scale X first."""

    def _learn(self, rows: Rows) -> Fitted:
        from reaudit.learning.classifiers.kde import fit_kde

        return fit_kde(rows, self._settings(Kde), seed=self.random_state, device=self.device)[0]


class MutualInformationClassifier(_Network):
    """As KDEClassifier, with the keys of train_fair.mutual_information."""

    def _learn(self, rows: Rows) -> Fitted:
        from reaudit.learning.classifiers.mutual_information import fit_mutual_information

        settings = self._settings(MutualInformation)
        return fit_mutual_information(rows, settings, seed=self.random_state, device=self.device)[0]


class FairRepresentation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Learner):
    """`method` is a key of params' represent section, and `settings` takes the keys under it."""

    def __init__(
        self,
        method: str = "nrl",
        *,
        settings: dict[str, Any] | None = None,
        favourable: Any = 1,
        random_state: int = 0,
        device: str = "auto",
    ) -> None:
        self.method = method
        self.settings = settings
        self.favourable = favourable
        self.random_state = random_state
        self.device = device

    def fit(
        self, X: Any, y: Any = None, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        if self.method not in Represent.model_fields:
            methods = ", ".join(Represent.model_fields)
            raise InputError(f"method must be one of {methods}, got {self.method!r}.")
        settings = getattr(_checked(Represent, **{self.method: self.settings or {}}), self.method)
        rows = self._training_rows(X, y, sensitive_features, sample_weight)
        try:
            model = representations.fit(self.method, rows, settings, self.random_state, self.device)
        except CannotApply as reason:
            raise InputError(f"{reason}.") from None
        self._n_features_out = representations.transform(model, rows.features[:1]).shape[1]
        return self._keep(model, model.flaw)

    def transform(self, X: Any) -> np.ndarray:
        return representations.transform(inputs=self._new_rows(X).features, fitted=self.model_)


def _checked(section: type[BaseModel], **values: Any) -> Any:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, e['loc']))}: {e['msg']}, got {e['input']!r}"
            for e in error.errors()
        )
        raise InputError("; ".join(faults)) from None
