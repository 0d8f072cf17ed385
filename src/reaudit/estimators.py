"""The learners as scikit-learn estimators.

Each takes numeric X, and each row's group as `sensitive_features` in `fit`. None needs the group
afterwards. With metadata routing on, they ask for it without a call to `set_fit_request`.
"""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags

from reaudit.base.errors import InputError
from reaudit.learning.classifiers.boosted import fit_within_gap
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.dataset import MIN_ROWS_PER_LABEL, CannotApply, Rows
from reaudit.learning.estimator_base import FairClassifier, Learner, Settings, checked
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations import registry as representations
from reaudit.settings.classify import Boosted, Kde, MeasureSettings, MutualInformation
from reaudit.settings.represent import Represent

__all__ = ["FairRepresentation", "KDEClassifier", "MutualInformationClassifier", "PlugInClassifier"]


class PlugInClassifier(FairClassifier):
    """Boosted trees with the most accurate plug-in rule whose out-of-fold gap is within a cap.

    It infers the group from X, and shifts each person's score by their likely group.

    Parameters
    ----------
    criterion : str, default="demographic_parity"
        The gap to close: "demographic_parity", "equal_opportunity" or "equalised_odds".
    max_gap : float, default=0.02
        The cap on that gap.
    trees : int, default=100
        Rounds of boosting.
    favourable : default=1
        The class of y that is good for the person.
    random_state : int, RandomState or None, default=0
        Seeds the fit. With None, each fit differs.

    Attributes
    ----------
    groups_ : ndarray
        The groups seen in `fit`.
    flaw_ : str
        Why the fit is of no use, such as a collapse. Empty if it is sound.
    gap_ : float
        The out-of-fold gap that it reached.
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
    """A network with the kernel-density penalty of Cho, Hwang and Suh (2020). Scale X first.

    Parameters
    ----------
    criterion : str, default="demographic_parity"
        The gap to close: "demographic_parity", "equal_opportunity" or "equalised_odds".
    fairness : float, default=0.8
        λ, the weight of the fairness penalty, from 0 (none) to 1.
    hidden : int, default=16
        ReLU units in the hidden layer. 0 is a linear model.
    settings : dict, default=None
        Other keys of `train_fair.kde` in params.yaml, such as {"steps": 1000}.
    favourable : default=1
        The class of y that is good for the person.
    random_state : int, RandomState or None, default=0
        Seeds the fit. With None, each fit differs.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where torch runs.

    Attributes
    ----------
    groups_ : ndarray
        The groups seen in `fit`.
    flaw_ : str
        Why the fit is of no use, such as a collapse. Empty if it is sound.
    """

    def _learn(self, rows: Rows) -> Fitted:
        from reaudit.learning.classifiers.kde import fit_kde

        return fit_kde(rows, self._settings(Kde), seed=self._seed(), device=self.device)[0]


class MutualInformationClassifier(_Network):
    """A network trained against a discriminator of the group. Scale X first.

    Parameters
    ----------
    criterion : str, default="demographic_parity"
        The gap to close: "demographic_parity", "equal_opportunity" or "equalised_odds".
    fairness : float, default=0.8
        λ, the weight of the fairness penalty, from 0 (none) to 1.
    hidden : int, default=16
        ReLU units in the hidden layer. 0 is a linear model.
    settings : dict, default=None
        Other keys of `train_fair.mutual_information` in params.yaml, such as {"steps": 1000}.
    favourable : default=1
        The class of y that is good for the person.
    random_state : int, RandomState or None, default=0
        Seeds the fit. With None, each fit differs.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where torch runs.

    Attributes
    ----------
    groups_ : ndarray
        The groups seen in `fit`.
    flaw_ : str
        Why the fit is of no use, such as a collapse. Empty if it is sound.
    """

    def _learn(self, rows: Rows) -> Fitted:
        from reaudit.learning.classifiers.mutual_information import fit_mutual_information

        settings = self._settings(MutualInformation)
        return fit_mutual_information(rows, settings, seed=self._seed(), device=self.device)[0]


class FairRepresentation(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Learner):
    """Recodes X so as to hide the group. "lfr" needs y, "sealed" uses it, and the rest ignore it.

    Parameters
    ----------
    method : {"ae", "lfr", "nrl", "leace", "sealed"}, default="nrl"
        A section under `represent` in params.yaml.
    settings : dict, default=None
        The keys of that section, such as {"dimensions": 5}.
    favourable : default=1
        The class of y that is good for the person.
    random_state : int, RandomState or None, default=0
        Seeds the fit. With None, each fit differs.
    device : {"cpu", "cuda", "auto"}, default="cpu"
        Where torch runs.

    Attributes
    ----------
    groups_ : ndarray
        The groups seen in `fit`.
    flaw_ : str
        Why the fit is of no use, such as a collapse. Empty if it is sound.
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
        """The arguments are those of the classifiers' `fit`."""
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
        return representations.transform(inputs=self._new_rows(X).features, fitted=self.model_)

    def _reads_labels(self) -> bool:
        method = representations.REPRESENTATIONS.get(self.method)
        return method is not None and method.labels != "unused"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._reads_labels():
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
