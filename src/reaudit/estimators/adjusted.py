"""The adjusted score as a scikit-learn estimator, around the user's own classifier."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from reaudit.alternatives.comparison import Alternatives, compare_models
from reaudit.alternatives.goal import Goal
from reaudit.alternatives.points_table import COLUMNS, PointsTable
from reaudit.base import rows as schema
from reaudit.base.errors import InputError
from reaudit.base.matching import listing
from reaudit.base.workers import Workers
from reaudit.learning.applicants import Applicants
from reaudit.learning.classifiers import adjusted_score
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.classifiers.scoring import score
from reaudit.learning.dataset import CannotApply
from reaudit.learning.estimator_base import Learner, checked, groups_and_weights, require_one_each
from reaudit.learning.fitted import Fitted
from reaudit.learning.in_memory import dataset_of
from reaudit.report.context import Context
from reaudit.report.sentences.alternatives import search_result
from reaudit.settings.classify import AdjustedScore, MeasureSettings
from reaudit.settings.params import Params

_GROUP = "group"
_PARAMS = Params.model_validate(
    {"columns": {"decision": {"name": "score", "at_least": 0}, "protected": {_GROUP: {}}}}
)


class AdjustedScoreClassifier(ClassifierMixin, Learner):
    """Your own classifier, with part of some features' effect taken out to make it fairer.

    It runs the audit's search among adjusted scores. It explains the classifier's score by one term
    for each feature, and subtracts a share of some terms, so that no feature is reversed. It
    favours as many people as the classifier does, and needs no group to predict. If no adjustment
    is significantly fairer at the allowed cost, it warns and decides as the classifier does.

    Fit it on at least 200 rows on which the classifier was not trained.

    Parameters
    ----------
    estimator : classifier
        A binary scikit-learn classifier or pipeline with `decision_function` or `predict_proba`.
        If it is not fitted, a clone is fitted on half of the rows, and the rest are used to adjust
        it. To keep a fitted one through `clone`, wrap it in `sklearn.frozen.FrozenEstimator`.
    min_impact_ratio : float, default=0.8
        The goal for the lowest group's selection rate divided by the highest.
    auc_to_spare : float or None, default=0.01
        The most AUC that may be lost. It applies only if everyone's label is known.
    accuracy_to_spare : float, default=0.03
        The most accuracy that may be lost.
    features : list of str, default=None
        The columns whose effect may be taken out. By default any may be, except dates. The columns
        of an array are named x0, x1 and so on.
    favourable : int, str or bool, default=1
        The class that is good for the person, such as "repaid".
    random_state : int, RandomState instance or None, default=0
        Controls the split of the rows.

    Attributes
    ----------
    estimator_ : classifier
        The fitted classifier.
    classes_ : ndarray of shape (2,)
        Its class labels.
    groups_ : ndarray of shape (n_groups,)
        The groups seen in `fit`, sorted.
    taken_out_ : dict
        The share of each feature's effect that is removed. Empty if nothing is.
    points_ : DataFrame
        The points table. Its points are added to the classifier's score, as `summary_` says.
    summary_ : str
        What the adjustment achieves and costs on held-out rows, and whether it needs a trial.
    models_ : DataFrame
        Every adjustment that was tried, with the columns of models.csv.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sklearn.linear_model import LogisticRegression
    >>> from reaudit.estimators import AdjustedScoreClassifier
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=4000)
    >>> X = pd.DataFrame({"income": rng.normal(size=4000), "tenure": rng.normal(group)})
    >>> repaid = (X["income"] + rng.normal(size=4000) > 0).astype(int)
    >>> ours = LogisticRegression().fit(X, X["income"] + X["tenure"] > 0.5)
    >>> model = AdjustedScoreClassifier(ours).fit(X, repaid, sensitive_features=group)
    >>> model.taken_out_
    {'tenure': 1.0}
    """

    model_: Fitted | None  # type: ignore[assignment]

    def __init__(
        self,
        estimator: Any,
        *,
        min_impact_ratio: float = 0.8,
        auc_to_spare: float | None = 0.01,
        accuracy_to_spare: float = 0.03,
        features: list[str] | None = None,
        favourable: Any = 1,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.min_impact_ratio = min_impact_ratio
        self.auc_to_spare = auc_to_spare
        self.accuracy_to_spare = accuracy_to_spare
        self.features = features
        self.favourable = favourable
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        """Choose the adjustment.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            What the classifier takes. A DataFrame may hold text, dates and missing values.
        y : array-like of shape (n_samples,)
            The true outcomes. A missing value means unknown, as for a refused applicant.
        sensitive_features : array-like of shape (n_samples,) or (n_samples, n_attributes)
            Each row's group; required. With several columns, each combination of values is a group.
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights of the rows, for the adjustment.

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
        UserWarning
            If the audit would not recommend the result. `summary_` says why.
        """
        frame, seed, labels = _feature_frame(X), self._seed(), np.asarray(y, object)
        group, self.groups_, weight = groups_and_weights(
            len(frame), sensitive_features, sample_weight
        )
        require_one_each(len(frame), y=labels)
        is_spare = self._fit_estimator(X, labels, seed)
        if strays := set(labels[pd.notna(labels)]) - set(self.classes_):
            raise InputError(f"y holds {listing(map(str, strays))}, which the estimator does not.")
        groups = pd.Categorical.from_codes(group, list(map(str, self.groups_)))
        known = {
            schema.LABEL: pd.Series(labels).dropna().eq(self.favourable).astype(float),
            schema.SCORE: self._score(X),
            schema.DECISION: (self.estimator_.predict(X) == self.favourable) * 1.0,
            schema.WEIGHT: weight,
            **dict.fromkeys((schema.GROUP + _GROUP, schema.PROTECTED + _GROUP), groups),
        }
        try:
            found = self._search(frame.assign(**known)[is_spare].reset_index(drop=True), X, seed)
        except CannotApply as obstacle:
            raise InputError(f"The score cannot be adjusted: {obstacle}.") from None
        self.models_, self.summary_ = found.models, search_result(found, Context("", _PARAMS))
        self.taken_out_, self.points_ = {}, pd.DataFrame(columns=COLUMNS)
        if self.model_ is not None:
            table = PointsTable.of(self.model_, self._preparation, "score")
            self.taken_out_, self.points_ = found.taken_out, table.frame()
            self.summary_ += (
                f" The points are added to the {'log-odds of the ' * table.scale.in_log_odds}"
                f"classifier's score, and the cut-off is {table.threshold:.6g}."
            )
        if found.recommended is None and found.verdict != "already_met":
            warnings.warn(self.summary_, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return each row's adjusted score.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The same features as in `fit`. The group is not needed.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Higher for `classes_[1]`. If an adjustment was made, they are 0 at the cut-off.
        """
        check_is_fitted(self, "model_")
        margin = self._score(X)
        if self.model_ is not None:
            frame = _feature_frame(X).assign(**{schema.SCORE: margin})
            frame[list(self._preparation.protected.types)] = None
            margin = score(self.model_, self._preparation.encode(frame)) - self.model_.threshold
        return np.asarray(margin if self.classes_[1] == self.favourable else -margin)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each row.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_features)
            The same features as in `fit`. The group is not needed.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            `favourable` where the adjusted score reaches the cut-off, and else the other class.
        """
        check_is_fitted(self, "model_")
        if self.model_ is None:
            return np.asarray(self.estimator_.predict(X))
        scores = self.decision_function(X)
        is_second = scores >= 0 if self.classes_[1] == self.favourable else scores > 0
        return np.asarray(self.classes_[is_second.astype(int)])

    def _fit_estimator(self, X: Any, labels: np.ndarray, seed: int) -> np.ndarray:
        """Set `estimator_`, and return a mask of the rows that were not used to fit it."""
        self.estimator_, is_spare = self.estimator, np.ones(len(labels), bool)
        try:
            check_is_fitted(self.estimator)
        except NotFittedError:
            is_spare = np.random.default_rng(seed).random(len(labels)) < 0.5
            rows = np.flatnonzero(~is_spare & pd.notna(labels))
            given = _safe_indexing(X, rows), np.array(labels[rows].tolist())
            self.estimator_ = clone(self.estimator).fit(*given)
        self.classes_ = np.asarray(getattr(self.estimator_, "classes_", []))
        if len(self.classes_) != 2 or self.favourable not in self.classes_.tolist():
            raise InputError(
                f"estimator must be a binary classifier with the class favourable="
                f"{self.favourable!r}. Its classes are {self.classes_.tolist()}."
            )
        return is_spare

    def _score(self, X: Any) -> np.ndarray:
        """The classifier's score for the favourable class."""
        is_second = self.classes_[1] == self.favourable
        if hasattr(self.estimator_, "decision_function"):
            return np.asarray(self.estimator_.decision_function(X), float) * (
                1 if is_second else -1
            )
        if hasattr(self.estimator_, "predict_proba"):
            return np.asarray(self.estimator_.predict_proba(X)[:, int(is_second)], float)
        raise InputError("estimator needs a method decision_function or predict_proba.")

    def _search(self, frame: pd.DataFrame, X: Any, seed: int) -> Alternatives:
        """Run the audit's search on ingested rows, and keep its choice as `model_`."""
        columns, policy, settings = _PARAMS.columns, _PARAMS.policy, _PARAMS.normalize
        dataset = dataset_of(frame, _PARAMS, seed)
        dates = pd.DataFrame(X).select_dtypes(["datetime", "datetimetz"])
        self._preparation = dataset.preparation.model_copy(update={"dates": list(map(str, dates))})
        dataset = replace(dataset, preparation=self._preparation)
        names = ("min_impact_ratio", "auc_to_spare", "accuracy_to_spare")
        measure = checked(MeasureSettings, **{name: getattr(self, name) for name in names})
        applicants = Applicants.of(dataset, "train", columns)
        job = Job.of(dataset, seed, Workers()).toward(measure, applicants, settings.min_group_rows)
        fits = adjusted_score.train(job, checked(AdjustedScore, features=self.features))
        found = compare_models(fits, dataset, Goal.of(measure, policy), columns, policy, seed)
        best = found.proposed or found.unpriced
        chosen = (
            replace(f, threshold=best["threshold"])
            for f in fits
            if best and f.setting == best["setting"]
        )
        self.model_ = next(chosen, None)
        return found


def _feature_frame(X: Any) -> pd.DataFrame:
    """The features in the form of ingested rows: numbers, days or categories."""
    given = pd.DataFrame(X).reset_index(drop=True).infer_objects()
    if not isinstance(X, pd.DataFrame):
        given = given.add_prefix("x")

    def ingested(values: pd.Series) -> pd.Series:
        if pd.api.types.is_datetime64_any_dtype(values):
            return (values.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=1)
        if pd.api.types.is_numeric_dtype(values):
            return values.astype("Float64").astype(float)
        return values.astype("str").astype("category")

    return pd.DataFrame({schema.FEATURE + str(name): ingested(v) for name, v in given.items()})
