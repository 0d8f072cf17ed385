"""Boosted trees: grown by LightGBM, and kept as its own text."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from reaudit.learning.fitted import Fitted

Weights = dict[str, np.ndarray]
MAX_LEAVES = 31
ROWS_PER_LEAF = 600
REPEATABLE = {"force_col_wise": True, "deterministic": True, "num_threads": 1, "verbosity": -1}
_RANGES = re.compile(r"^feature_infos=.*$", re.MULTILINE)


@dataclass(frozen=True)
class Grower:
    """The base learner. Small samples get small trees, so no rows are lost to early stopping."""

    rounds: int
    categories: tuple[int, ...] = ()
    """The columns that hold categories' codes."""
    monotone: tuple[int, ...] = ()
    """For each column, the sign that its effect must have, or 0. Empty if none has one."""

    def settings(self, rows: int) -> dict[str, Any]:
        return REPEATABLE | {
            "objective": "binary",
            "num_leaves": int(np.clip(rows // ROWS_PER_LEAF, 3, MAX_LEAVES)),
            "lambda_l2": 1.0,
            "min_data_per_group": 20,
            "monotone_constraints": list(self.monotone),
        }

    def grow(
        self,
        columns: np.ndarray,
        target: np.ndarray,
        weight: np.ndarray,
        *,
        after: Weights | None = None,
        **settings: Any,
    ) -> Weights:
        """Train boosted trees. If `after` is given, continue from those trees and include them."""
        import lightgbm

        settings = self.settings(len(target)) | settings
        data = lightgbm.Dataset(
            columns,
            target,
            weight=weight / weight.mean(),
            categorical_feature=list(self.categories),
            params={"feature_pre_filter": False},
        )
        start = None if after is None else booster_of(after)
        booster = lightgbm.train(settings, data, self.rounds, init_model=start)
        return _stored(booster.model_to_string())


def booster_of(weights: Weights) -> Any:
    import lightgbm

    return lightgbm.Booster(model_str=text_of(weights))


def text_of(weights: Weights) -> str:
    return weights["model"].tobytes().decode()


def predictor(weights: Weights) -> Callable[..., np.ndarray]:
    booster = booster_of(weights)
    return lambda columns, **options: booster.predict(columns, num_threads=1, **options)


def margins_at_stops(weights: Weights, columns: np.ndarray) -> np.ndarray:
    """(n, stops): the log-odds after each of several numbers of rounds, in one pass."""
    predict = predictor(weights)
    parts = [
        predict(columns, raw_score=True, start_iteration=int(start), num_iteration=int(end - start))
        for start, end in pairwise([0, *weights["stops"]])
    ]
    return np.cumsum(parts, axis=0).T


def parts_of(weights: Weights, columns: np.ndarray) -> np.ndarray:
    """(n, stops + later trees): the log-odds added up to each stop, and then each row's leaves."""
    booster, last = booster_of(weights), int(weights["stops"][-1])
    parts = [np.diff(margins_at_stops(weights, columns), axis=1, prepend=0)]
    if booster.num_trees() > last:
        parts.append(booster.predict(columns, pred_leaf=True, start_iteration=last, num_threads=1))
    return np.hstack(parts)


def rescaled_scores(weights: Weights, parts: np.ndarray) -> np.ndarray:
    """Scores from `parts_of`, with a factor for each stop's trees and a value for each leaf."""
    margins, leaves = np.hsplit(parts, [len(weights["factors"])])
    values = weights["leaves"][np.arange(leaves.shape[1]), leaves.astype(int)]
    return np.asarray(expit(margins @ weights["factors"] + values.sum(axis=1)))


def is_blind_trees(fit: Fitted) -> bool:
    return fit.form in ("lightgbm", "stop", "rescaled")


def standalone(fit: Fitted) -> Fitted:
    """A candidate that shares its trees with others, as trees of its own. Any other fit is kept."""
    if not is_blind_trees(fit) or fit.base is None:
        return fit
    booster, stops = booster_of(fit.base.weights), fit.base.weights["stops"]
    if fit.form == "stop":
        text = booster.model_to_string(num_iteration=int(stops[fit.weights["stop"][0]]))
    else:
        factors = np.repeat(fit.weights["factors"], np.diff(stops, prepend=0))
        for at, tree in enumerate(booster.dump_model()["tree_info"]):
            for leaf in range(tree["num_leaves"]):
                value = (
                    factors[at] * booster.get_leaf_output(at, leaf)
                    if at < len(factors)
                    else fit.weights["leaves"][at - len(factors), leaf]
                )
                booster.set_leaf_output(at, leaf, value)
        text = booster.model_to_string()
    # Under an objective of our own LightGBM names none, and would give log-odds for scores.
    text = re.sub(
        r"^(objective=.*\n)?(?=feature_names=)",
        "objective=binary sigmoid:1\n",
        text,
        count=1,
        flags=re.M,
    )
    return replace(fit, form="lightgbm", weights=_stored(text), base=None)


def _stored(text: str) -> Weights:
    """Store a model's text without its feature ranges, which are individual people's values."""
    text = _RANGES.sub(lambda line: re.sub(r"\[\S+\]", "[-inf:inf]", line[0]), text)
    return {"model": np.frombuffer(text.encode(), np.uint8)}
