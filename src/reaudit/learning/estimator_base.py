"""What the scikit-learn estimators share: checking the user's arrays and settings."""

import warnings
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from reaudit.base.errors import InputError
from reaudit.base.matching import JOINT, counted, listing
from reaudit.learning.classifiers import scoring
from reaudit.learning.classifiers.flaws import flaw_of
from reaudit.learning.dataset import UNKNOWN, Rows
from reaudit.learning.fitted import Fitted

Settings = TypeVar("Settings", bound=BaseModel)


class Learner(BaseEstimator):
    __metadata_request__fit = {"sensitive_features": True}

    def _training_rows(self, X: Any, y: Any, groups: Any, weight: Any) -> Rows:
        features = self._features(X, reset=True)
        group, self.groups_, weight = groups_and_weights(len(features), groups, weight)
        label = np.full(len(group), UNKNOWN) if y is None else self._labels(y)
        require_one_each(len(features), y=label)
        return Rows(features, features[:, :0], group, label, weight)

    def _features(self, X: Any, *, reset: bool) -> np.ndarray:
        try:
            return validate_data(
                self, X, dtype=np.float32, reset=reset, ensure_min_samples=2 if reset else 1
            )
        except (ValueError, TypeError) as error:
            frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame()
            if names := [str(name) for name in frame.select_dtypes(exclude=["number", "bool"])]:
                raise InputError(
                    f"X must hold numbers, but {listing(names)} does not. Encode such columns "
                    "first, for example with OneHotEncoder in a Pipeline."
                ) from None
            if isinstance(error, TypeError):
                raise
            raise InputError(str(error)) from None

    def _labels(self, y: Any) -> np.ndarray:
        y = np.asarray(y)
        y = column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y
        if y.ndim != 1 or pd.isna(y).any():
            raise InputError("y must be one column, with no gap.")
        classes = np.unique(y)
        if len(classes) != 2 or self.favourable not in classes.tolist():
            is_number = classes.dtype.kind == "f" and (classes % 1).any()
            kind = "continuous values" if is_number else counted(len(classes), "class", "classes")
            raise InputError(
                "Only binary classification is supported, and one class must be "
                f"favourable={self.favourable!r}. y holds {kind}: {classes[:10].tolist()}."
            )
        self.classes_ = classes
        return (y == self.favourable).astype(np.int64)

    def _seed(self) -> int:
        state = self.random_state
        if isinstance(state, Integral) and 0 <= int(state) < 2**32:
            return int(state)
        if state is None or isinstance(state, np.random.RandomState):
            return int(check_random_state(state).randint(2**31))
        raise InputError(
            f"random_state must be None, a RandomState or a whole number from 0, got {state!r}."
        )

    def _new_rows(self, X: Any) -> Rows:
        check_is_fitted(self, "model_")
        features = self._features(X, reset=False)
        unknown = np.full(len(features), UNKNOWN)
        return Rows(features, features[:, :0], unknown, unknown, np.ones(len(features)))

    def _keep(self, model: Fitted, flaw: str) -> Self:
        self.model_, self.flaw_ = model, flaw
        if flaw:
            warnings.warn(f"{type(self).__name__}: {flaw}", ConvergenceWarning, stacklevel=3)
        return self


class FairClassifier(ClassifierMixin, Learner):
    def fit(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        """Fit the classifier, reducing the gap between the groups in `sensitive_features`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training features: dense, numeric and without missing values.
        y : array-like of shape (n_samples,)
            Binary labels, one class of which is `favourable`.
        sensitive_features : array-like of shape (n_samples,) or (n_samples, n_attributes)
            Each row's group; required. With several columns, each combination of values is a group.
            A row with a missing value belongs to no group. There must be at least two groups.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights of the rows. By default all rows count equally.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        InputError
            If the data or one of the estimator's parameters is invalid.

        Warns
        -----
        ConvergenceWarning
            If the fitted model should not be used. `flaw_` then holds the reason.
        """
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        rows = self._training_rows(X, y, sensitive_features, sample_weight)
        model = self._learn(rows)
        return self._keep(model, flaw_of(scoring.decide(model, rows), rows, None) or model.flaw)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in `fit`. The group is not needed.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            `favourable` where its score is at least 0.5, and the other class elsewhere.
        """
        favoured = scoring.decide(rows=self._new_rows(X), fit=self.model_)
        return self.classes_[(favoured == (self.classes_[1] == self.favourable)).astype(int)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's score for both classes.

        The fairness adjustment changes the scores, so they are not calibrated probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in `fit`. The group is not needed.

        Returns
        -------
        scores : ndarray of shape (n_samples, 2)
            Scores from 0 to 1, in the order of `classes_`. Each row sums to 1.
        """
        score = scoring.score(rows=self._new_rows(X), fit=self.model_)[:, None]
        return np.where(self.classes_ == self.favourable, score, 1 - score)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _learn(self, rows: Rows) -> Fitted:
        raise NotImplementedError


def checked(section: type[Settings], **values: Any) -> Settings:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        faults = (
            f"{'.'.join(map(str, e['loc']))}: {e['msg']}, got {e['input']!r}"
            for e in error.errors()
        )
        raise InputError("; ".join(faults)) from None


def groups_and_weights(rows: int, groups: Any, weight: Any) -> tuple[np.ndarray, ...]:
    """Check the arguments of `fit`. Return each row's group, the groups, and each row's weight."""
    if groups is None:
        raise InputError("fit needs sensitive_features: one group for each row.")
    group, names = _coded(groups)
    weight = np.ones(rows) if weight is None else np.asarray(weight, float)
    require_one_each(rows, sensitive_features=group, sample_weight=weight)
    if len(names) < 2:
        raise InputError("sensitive_features must hold at least two groups.")
    if not (np.isfinite(weight).all() and weight.min() >= 0 and weight.any()):
        raise InputError("sample_weight must be finite, not negative, and not all zero.")
    return group, names, weight


def _coded(groups: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the groups, or −1, and the groups."""
    if np.ndim(groups) not in (1, 2) or not np.size(groups):
        raise InputError("sensitive_features must have one row for each row of X.")
    frame = pd.DataFrame(groups if np.ndim(groups) == 2 else pd.Series(groups))
    first, *others = (column for _, column in frame.items())
    if others:
        first = first.astype("str").str.cat([column.astype("str") for column in others], JOINT)
    return pd.factorize(first.to_numpy(), sort=True)


def require_one_each(rows: int, **arrays: np.ndarray) -> None:
    for name, array in arrays.items():
        if array.shape != (rows,):
            raise InputError(f"X has {rows:,} rows, but {name} has the shape {array.shape}.")
