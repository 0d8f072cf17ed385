"""The peers' half of `benchmarks.fairer_peers`. It runs in their environment, without reaudit."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from error_parity import RelaxedThresholdOptimizer
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from lightgbm import LGBMClassifier
from oxonfair import DataDict, FairPredictor, group_metrics
from sklearn.base import BaseEstimator, ClassifierMixin

CONSTRAINTS = {"demographic_parity": "demographic_parity", "equalised_odds": "equalized_odds"}
TOLERANCE = 0.01


class Trees(ClassifierMixin, BaseEstimator):
    """LightGBM with its categories named, which the peers do not pass on."""

    def __init__(self, settings: dict, categories: list[int]) -> None:
        self.settings, self.categories = settings, categories

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> "Trees":
        self.trees_ = LGBMClassifier(**self.settings)
        self.trees_.fit(X, y, sample_weight, categorical_feature=self.categories)
        self.classes_ = self.trees_.classes_
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.trees_.predict(X)

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.trees_.predict_proba(X)


def main(given: str, learner: str, result: str) -> None:
    rows, settings = np.load(given), json.loads(learner)
    train, validation, test = (
        [rows[f"{part}_{name}"] for name in ("columns", "label", "group")]
        for part in ("train", "validation", "test")
    )
    seed = settings.pop("seed")
    found = {}

    def timed(name: str, fit: Callable[[], object], before: float = 0) -> object:
        start = time.process_time()
        model = fit()
        found[f"seconds|{name}"] = before + time.process_time() - start
        return model

    name = "ExponentiatedGradient|demographic_parity"
    reduction = ExponentiatedGradient(Trees(**settings), DemographicParity())
    timed(name, lambda: reduction.fit(*train[:2], sensitive_features=train[2]))
    found[f"decisions|{name}"] = reduction.predict(test[0], random_state=seed)

    base, of_group = Trees(**settings), Trees(**settings).fit(train[0], train[2])
    timed("base", lambda: base.fit(*train[:2]))
    base_seconds = found.pop("seconds|base")
    for criterion, constraint in CONSTRAINTS.items():
        name = f"OxonFair|{criterion}"
        known = DataDict(validation[1], validation[0], validation[2])
        blind = FairPredictor(base, known, inferred_groups=of_group, use_fast="hybrid")
        aim = group_metrics.accuracy, getattr(group_metrics, constraint), TOLERANCE
        timed(name, lambda fit=blind.fit, aim=aim: fit(*aim), base_seconds)
        found[f"decisions|{name}"] = blind.predict(test[0])

        name = f"ThresholdOptimizer|{criterion}"
        thresholds = ThresholdOptimizer(
            estimator=base, constraints=constraint, prefit=True, predict_method="predict_proba"
        )
        fit = thresholds.fit
        timed(
            name,
            lambda fit=fit: fit(*validation[:2], sensitive_features=validation[2]),
            base_seconds,
        )
        found[f"decisions|{name}"] = thresholds.predict(
            test[0], sensitive_features=test[2], random_state=seed
        )

        name = f"error-parity|{criterion}"
        relaxed = RelaxedThresholdOptimizer(
            predictor=lambda x: base.predict_proba(x)[:, 1],
            constraint=constraint,
            tolerance=TOLERANCE,
            seed=seed,
        )
        fit = relaxed.fit
        timed(name, lambda fit=fit: fit(*validation[:2], group=validation[2]), base_seconds)
        found[f"decisions|{name}"] = relaxed.predict(test[0], group=test[2])
    np.savez(result, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
