"""The peers' half of `benchmarks.fairer_peers`. It runs in their environment, without reaudit."""

import json
import sys
import time
from collections.abc import Callable

import numpy as np
from error_parity import RelaxedThresholdOptimizer
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.ensemble import HistGradientBoostingClassifier

CONSTRAINTS = {"demographic_parity": "demographic_parity", "equalised_odds": "equalized_odds"}


def main(given: str, learner: str, result: str) -> None:
    rows, settings = np.load(given), json.loads(learner)
    train, validation, test = (
        [rows[f"{part}_{name}"] for name in ("features", "label", "group")]
        for part in ("train", "validation", "test")
    )
    seed = settings["random_state"]
    found = {}

    def timed(name: str, fit: Callable[[], object], before: float = 0) -> object:
        start = time.process_time()
        model = fit()
        found[f"seconds|{name}"] = before + time.process_time() - start
        return model

    name = "Fairlearn ExponentiatedGradient|demographic_parity"
    reduction = ExponentiatedGradient(
        HistGradientBoostingClassifier(**settings), DemographicParity()
    )
    timed(name, lambda: reduction.fit(*train[:2], sensitive_features=train[2]))
    found[f"decisions|{name}"] = reduction.predict(test[0], random_state=seed)

    base = HistGradientBoostingClassifier(**settings)
    timed("base", lambda: base.fit(*train[:2]))
    base_seconds = found.pop("seconds|base")
    for criterion, constraint in CONSTRAINTS.items():
        name = f"Fairlearn ThresholdOptimizer|{criterion}"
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
            tolerance=0.01,
            seed=seed,
        )
        fit = relaxed.fit
        timed(name, lambda fit=fit: fit(*validation[:2], group=validation[2]), base_seconds)
        found[f"decisions|{name}"] = relaxed.predict(test[0], group=test[2])
    np.savez(result, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
