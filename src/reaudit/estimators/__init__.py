"""The learners as scikit-learn estimators.

Each takes X, and each row's group as `sensitive_features` in `fit`. None needs the group
afterwards. With metadata routing on, they ask for it without a call to `set_fit_request`.
"""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags

from reaudit.base.errors import InputError
from reaudit.estimators.adjusted import AdjustedScoreClassifier
from reaudit.learning.classifiers.boosted import fit_within_gap
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.dataset import MIN_ROWS_PER_LABEL, CannotApply, Rows
from reaudit.learning.estimator_base import FairClassifier, Learner, Settings, checked
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations import registry as representations
from reaudit.settings.classify import Boosted, Kde, MeasureSettings, MutualInformation
from reaudit.settings.represent import Represent

__all__ = [
    "AdjustedScoreClassifier",
    "FairRepresentation",
    "KDEClassifier",
    "MutualInformationClassifier",
    "PlugInClassifier",
]


class PlugInClassifier(FairClassifier):
    """Gradient-boosted trees, post-processed to keep the gap between groups under a limit.

    Use it when you can state the largest gap that you accept. The trees estimate each person's
    probability of the favourable class, and of belonging to each group. The plug-in rule [1]_
    then shifts the score according to the likely group. `fit` tries progressively fairer rules,
    starting from the unadjusted trees, and keeps the first whose out-of-fold gap is at most
    `max_gap`. If there is none, it warns and keeps the rule with the smallest gap.

    `predict` does not need the group, but it does infer the group from `X` and act on it. Check
    that this is permitted for your use. Each class and each group needs at least 10 rows.

    Parameters
    ----------
    criterion : {"demographic_parity", "equal_opportunity", "equalised_odds"}
        The fairness criterion; "demographic_parity" by default. It compares the groups' selection
        rates. "equal_opportunity" compares their true positive rates, and "equalised_odds" (or
        "equalized_odds") both their true and their false positive rates.
    max_gap : float, default=0.02
        The largest acceptable gap, above 0. The gap is the absolute difference between a group's
        rate and the overall rate, summed over the groups and over the criterion's rates. For two
        groups and demographic parity, it equals the difference between their selection rates.
    trees : int, default=100
        The number of boosting rounds.
    favourable : int, str or bool, default=1
        The class of `y` that is good for the person, such as "repaid".
    random_state : int, RandomState instance or None, default=0
        Controls the randomness of `fit`. With None, each fit can give a different result.

    Attributes
    ----------
    gap_ : float
        The out-of-fold gap of the chosen rule. The gap on new data can be larger.
    classes_ : ndarray of shape (2,)
        The class labels, sorted.
    groups_ : ndarray of shape (n_groups,)
        The groups seen in `fit`, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.
    flaw_ : str
        Why the fitted model should not be used, for example because it gives nearly everyone the
        same decision. Empty if no problem was found.

    See Also
    --------
    KDEClassifier : A classifier that does not infer the group when it predicts.

    References
    ----------
    .. [1] A. K. Menon and R. C. Williamson, "The cost of fairness in binary classification",
       Conference on Fairness, Accountability and Transparency, 2018.

    Examples
    --------
    >>> import numpy as np
    >>> from reaudit.estimators import PlugInClassifier
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=500)
    >>> X = rng.normal(size=(500, 2))
    >>> X[:, 0] += 2 * group - 1  # The first feature is a proxy for the group.
    >>> y = (X[:, 0] + 2 * X[:, 1] > 0).astype(int)
    >>> model = PlugInClassifier(max_gap=0.05, trees=30)
    >>> decisions = model.fit(X, y, sensitive_features=group).predict(X)

    The groups' selection rates are much closer than their rates of favourable labels:

    >>> def gap(decisions):
    ...     return abs(decisions[group == 1].mean() - decisions[group == 0].mean())
    >>> print(f"{gap(y):.1f}")
    0.3
    >>> print(gap(decisions) < 0.1)
    True
    >>> print(model.gap_ <= 0.05)
    True
    """

    def __init__(
        self,
        *,
        criterion: str = "demographic_parity",
        max_gap: float = 0.02,
        trees: int = 100,
        favourable: Any = 1,
        random_state: Any = 0,
    ) -> None:
        self.criterion = criterion
        self.max_gap = max_gap
        self.trees = trees
        self.favourable = favourable
        self.random_state = random_state

    def _learn(self, rows: Rows) -> Fitted:
        goal = checked(MeasureSettings, criterion=self.criterion, max_gap=self.max_gap)
        if goal.max_gap is None:
            raise InputError("max_gap must be a number, such as 0.02.")
        settings = checked(Boosted, trees=self.trees, points=40)
        sizes = [*np.bincount(rows.label), *np.bincount(rows.group[rows.group >= 0])]
        if min(sizes) < MIN_ROWS_PER_LABEL:
            raise InputError(f"Each class and each group needs {MIN_ROWS_PER_LABEL} rows.")
        job = Job(rows, rows.take(np.arange(0)), len(self.groups_), self._seed())
        model, self.gap_ = fit_within_gap(job, settings, goal.criterion, goal.max_gap)
        if not self.gap_ <= goal.max_gap:
            warnings.warn(f"The smallest gap that it can reach is {self.gap_:.3f}.", stacklevel=3)
        return model


class _Network(FairClassifier):
    def __init__(
        self,
        *,
        criterion: str = "demographic_parity",
        fairness: float = 0.8,
        hidden: int = 16,
        settings: dict[str, Any] | None = None,
        favourable: Any = 1,
        random_state: Any = 0,
        device: str = "cpu",
    ) -> None:
        self.criterion = criterion
        self.fairness = fairness
        self.hidden = hidden
        self.settings = settings
        self.favourable = favourable
        self.random_state = random_state
        self.device = device

    def _settings(self, section: type[Settings]) -> Settings:
        one = {"criteria": [self.criterion], "lambdas": [self.fairness], "hidden": [self.hidden]}
        return checked(section, **(self.settings or {}) | one)


class KDEClassifier(_Network):
    """A neural network trained with a fairness penalty based on kernel density estimation.

    Use it to trade accuracy for fairness in a model that needs the group only during training.
    It minimises (1 − λ) × cross-entropy + λ × penalty. The penalty is the Huber loss of the gaps
    between each group's rate and the overall rate, which a Gaussian kernel makes
    differentiable [1]_. Standardise `X` first, for example with `StandardScaler`.

    Parameters
    ----------
    criterion : {"demographic_parity", "equal_opportunity", "equalised_odds"}
        The fairness criterion; "demographic_parity" by default. It compares the groups' selection
        rates. "equal_opportunity" compares their true positive rates, and "equalised_odds" (or
        "equalized_odds") both their true and their false positive rates.
    fairness : float, default=0.8
        λ, the weight of the fairness penalty, from 0 (no penalty) to 1. Higher values usually give
        smaller gaps and lower accuracy.
    hidden : int, default=16
        The number of ReLU units in the hidden layer. With 0 the model is linear.
    settings : dict, default=None
        Further keys of `train_fair.kde` in params.yaml, such as `{"steps": 1000}`.
        Its `criteria`, `lambdas` and `hidden` are overridden by the parameters above.
    favourable : int, str or bool, default=1
        The class of `y` that is good for the person, such as "repaid".
    random_state : int, RandomState instance or None, default=0
        Controls the randomness of `fit`. With None, each fit can give a different result.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        The device on which PyTorch trains. Prediction always runs on the CPU.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The class labels, sorted.
    groups_ : ndarray of shape (n_groups,)
        The groups seen in `fit`, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.
    flaw_ : str
        Why the fitted model should not be used, for example because it gives nearly everyone the
        same decision. Empty if no problem was found.

    See Also
    --------
    PlugInClassifier : A classifier that takes a limit on the gap instead of a penalty weight.

    References
    ----------
    .. [1] J. Cho, G. Hwang and C. Suh, "A fair classifier using kernel density estimation",
       NeurIPS, 2020.

    Examples
    --------
    >>> import numpy as np
    >>> from reaudit.estimators import KDEClassifier
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=500)
    >>> X = rng.normal(size=(500, 2))
    >>> X[:, 0] += 2 * group - 1  # The first feature is a proxy for the group.
    >>> y = (X[:, 0] + 2 * X[:, 1] > 0).astype(int)
    >>> model = KDEClassifier(fairness=0.95, settings={"steps": 200})
    >>> decisions = model.fit(X, y, sensitive_features=group).predict(X)

    The groups' selection rates are much closer than their rates of favourable labels:

    >>> def gap(decisions):
    ...     return abs(decisions[group == 1].mean() - decisions[group == 0].mean())
    >>> print(f"{gap(y):.1f}")
    0.3
    >>> print(gap(decisions) < 0.1)
    True
    """

    def _learn(self, rows: Rows) -> Fitted:
        from reaudit.learning.classifiers.kde import fit_kde

        return fit_kde(rows, self._settings(Kde), seed=self._seed(), device=self.device)[0]


class MutualInformationClassifier(_Network):
    """A neural network trained so that its score reveals little about the group.

    It minimises (1 − λ) × cross-entropy + λ × the mutual information between the score and the
    group. A discriminator, trained alongside the network to predict the group from the score,
    estimates that information [1]_. The method is the adversarial baseline for `KDEClassifier`.
    Standardise `X` first, for example with `StandardScaler`.

    Parameters
    ----------
    criterion : {"demographic_parity", "equal_opportunity", "equalised_odds"}
        The fairness criterion; "demographic_parity" by default. It compares the groups' selection
        rates. "equal_opportunity" compares their true positive rates, and "equalised_odds" (or
        "equalized_odds") both their true and their false positive rates.
    fairness : float, default=0.8
        λ, the weight of the fairness penalty, from 0 (no penalty) to 1. Higher values usually give
        smaller gaps and lower accuracy.
    hidden : int, default=16
        The number of ReLU units in the hidden layer. With 0 the model is linear.
    settings : dict, default=None
        Further keys of `train_fair.mutual_information` in params.yaml, such as `{"steps": 1000}`.
        Its `criteria`, `lambdas` and `hidden` are overridden by the parameters above.
    favourable : int, str or bool, default=1
        The class of `y` that is good for the person, such as "repaid".
    random_state : int, RandomState instance or None, default=0
        Controls the randomness of `fit`. With None, each fit can give a different result.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        The device on which PyTorch trains. Prediction always runs on the CPU.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The class labels, sorted.
    groups_ : ndarray of shape (n_groups,)
        The groups seen in `fit`, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.
    flaw_ : str
        Why the fitted model should not be used, for example because it gives nearly everyone the
        same decision. Empty if no problem was found.

    See Also
    --------
    KDEClassifier : A network that penalises the gaps directly, without a discriminator.

    References
    ----------
    .. [1] J. Cho, G. Hwang and C. Suh, "A fair classifier using mutual information", IEEE
       International Symposium on Information Theory, 2020.

    Examples
    --------
    >>> import numpy as np
    >>> from reaudit.estimators import MutualInformationClassifier
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=500)
    >>> X = rng.normal(size=(500, 2))
    >>> X[:, 0] += 2 * group - 1  # The first feature is a proxy for the group.
    >>> y = (X[:, 0] + 2 * X[:, 1] > 0).astype(int)
    >>> model = MutualInformationClassifier(fairness=0.8)
    >>> decisions = model.fit(X, y, sensitive_features=group).predict(X)

    The groups' selection rates are much closer than their rates of favourable labels:

    >>> def gap(decisions):
    ...     return abs(decisions[group == 1].mean() - decisions[group == 0].mean())
    >>> print(f"{gap(y):.1f}")
    0.3
    >>> print(gap(decisions) < 0.1)
    True
    """

    def _learn(self, rows: Rows) -> Fitted:
        from reaudit.learning.classifiers.mutual_information import fit_mutual_information

        settings = self._settings(MutualInformation)
        return fit_mutual_information(rows, settings, seed=self._seed(), device=self.device)[0]


class FairRepresentation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Learner):
    """A transformer that re-encodes the features so that they reveal less about the group.

    Use it in front of a model of your own, or to prepare data for someone else's. Standardise
    `X` first, for example with `StandardScaler`. "nrl" and "leace" act only on the groups' means,
    so a non-linear model may still recover the group from their output.

    Parameters
    ----------
    method : {"ae", "lfr", "nrl", "leace", "sealed"}, default="nrl"
        The representation to learn.

        - "ae": a plain autoencoder. It does not hide the group, and serves as a baseline.
        - "lfr": each row's soft membership of a few prototypes [1]_. It requires `y`.
        - "nrl": an autoencoder whose groups a linear critic cannot tell apart [2]_.
        - "leace": the smallest affine change that gives every group the same mean [3]_.
        - "sealed": a one-hot code for one of a few cells, chosen so that the groups are
          distributed similarly over them. It uses `y` if given.
    settings : dict, default=None
        The keys of `represent.<method>` in params.yaml, such as `{"dimensions": 5}` for "nrl".
    favourable : int, str or bool, default=1
        The class of `y` that is good for the person, for the methods that use `y`.
    random_state : int, RandomState instance or None, default=0
        Controls the randomness of `fit`. With None, each fit can give a different result.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        The device on which PyTorch trains. `transform` always runs on the CPU.

    Attributes
    ----------
    groups_ : ndarray of shape (n_groups,)
        The groups seen in `fit`, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.
    flaw_ : str
        Why the representation should not be used, for example because training did not converge.
        Empty if no problem was found.

    References
    ----------
    .. [1] R. Zemel et al., "Learning fair representations", ICML, 2013.
    .. [2] R. Feng et al., "Learning fair representations via an adversarial framework", 2019.
    .. [3] N. Belrose et al., "LEACE: Perfect linear concept erasure in closed form", NeurIPS, 2023.

    Examples
    --------
    >>> import numpy as np
    >>> from reaudit.estimators import FairRepresentation
    >>> rng = np.random.default_rng(0)
    >>> group = rng.integers(2, size=500)
    >>> X = rng.normal(size=(500, 2))
    >>> X[:, 0] += 2 * group - 1  # The first feature is a proxy for the group.
    >>> Z = FairRepresentation("leace").fit_transform(X, sensitive_features=group)
    >>> np.allclose(Z[group == 0].mean(axis=0), Z[group == 1].mean(axis=0), atol=1e-5)
    True
    """

    def __init__(
        self,
        method: str = "nrl",
        *,
        settings: dict[str, Any] | None = None,
        favourable: Any = 1,
        random_state: Any = 0,
        device: str = "cpu",
    ) -> None:
        self.method = method
        self.settings = settings
        self.favourable = favourable
        self.random_state = random_state
        self.device = device

    def fit(
        self, X: Any, y: Any = None, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn the representation from the features and the groups.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training features: dense, numeric and without missing values.
        y : array-like of shape (n_samples,), default=None
            Binary labels, one class of which is `favourable`. They are required by "lfr", optional
            for "sealed", and ignored by the other methods.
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
            If the representation should not be used. `flaw_` then holds the reason.
        """
        if self.method not in Represent.model_fields:
            methods = ", ".join(Represent.model_fields)
            raise InputError(f"method must be one of {methods}, got {self.method!r}.")
        settings = getattr(checked(Represent, **{self.method: self.settings or {}}), self.method)
        y = y if self._reads_labels() else None
        rows = self._training_rows(X, y, sensitive_features, sample_weight)
        try:
            model = representations.fit(self.method, rows, settings, self._seed(), self.device)
        except CannotApply as reason:
            raise InputError(f"{reason}.") from None
        self._n_features_out = representations.transform(model, rows.features[:1]).shape[1]
        return self._keep(model, model.flaw)

    def transform(self, X: Any) -> np.ndarray:
        """Encode rows in the learnt representation.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The same features as in `fit`. The group is not needed.

        Returns
        -------
        Z : ndarray of shape (n_samples, n_features_out)
            The encoded rows. The number of columns depends on `method` and `settings`.
        """
        return representations.transform(inputs=self._new_rows(X).features, fitted=self.model_)

    def _reads_labels(self) -> bool:
        method = representations.REPRESENTATIONS.get(self.method)
        return method is not None and method.labels != "unused"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._reads_labels():
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
