"""The NRL paper's question: on this data, is dropping the protected columns enough?"""

from statistics import NormalDist
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.learning.classifiers.ridge import fit_ridge, ridge_scores
from reaudit.learning.dataset import Dataset, Rows
from reaudit.proxies.leakage import MIN_TEST_ROWS

Answer = Literal["enough", "not_enough", "unclear", "no_labels"]


class Dropping(BaseModel):
    headline: str
    attribute: str
    answer: Answer
    enough_parity: float
    score_parity: float | None = None
    """Of a ridge classifier that is given no protected column, on test rows."""
    low: float | None = None
    high: float | None = None


def parity_interval(score: np.ndarray, rows: Rows) -> tuple[float, float, float] | None:
    """Score parity with 95% limits, from the log ratios of all pairs of groups (Bonferroni).

    Unlike a bootstrap of the largest over the smallest, it covers 1 when no group differs.
    """
    logs, variances = [], []
    for code in np.unique(rows.group[rows.group >= 0]):
        inside = (rows.group == code) & (rows.weight > 0)
        size = inside.sum()
        if size < MIN_TEST_ROWS:
            return None
        share = rows.weight[inside] / rows.weight[inside].sum()
        mean = share @ score[inside]
        logs.append(np.log(mean))
        variances.append(share**2 @ (score[inside] / mean - 1) ** 2 * size / (size - 1))
    if len(logs) < 2:
        return None
    first, second = np.triu_indices(len(logs), 1)
    ratios = np.abs(np.take(logs, first) - np.take(logs, second))
    errors = np.sqrt(np.take(variances, first) + np.take(variances, second))
    margins = NormalDist().inv_cdf(1 - 0.025 / len(ratios)) * errors
    value, low, high = (
        float(np.exp(v.max())) for v in (ratios, ratios - margins, ratios + margins)
    )
    return value, max(low, 1.0), high


def assess_dropping(
    dataset: Dataset, proxies: pd.DataFrame, *, enough_parity: float, c: float
) -> Dropping:
    attribute, train, test = dataset.preparation.attribute, dataset.train, dataset.test
    answer: Answer = "no_labels"
    figures: dict[str, float] = {}
    sentence = ""
    if dataset.has_labels:
        ridge = fit_ridge(train.features, train.label, train.weight, c=c)
        interval = parity_interval(ridge_scores(ridge, test.features), test)
        answer = "unclear"
        sentence = f"There is too little data to tell whether dropping {attribute} is enough."
        if interval:
            figures = dict(zip(("score_parity", "low", "high"), interval, strict=True))
            if figures["low"] > enough_parity:
                answer = "not_enough"
                sentence = (
                    f"Dropping {attribute} is not enough: a model without it still scores one "
                    f"group {interval[0]:.2f} times as high as another."
                )
            elif figures["high"] <= enough_parity:
                answer = "enough"
                sentence = (
                    f"Dropping {attribute} is enough to even a linear model's mean scores: "
                    f"the highest group's is {interval[0]:.2f} times the lowest's."
                )
    headline = f"{sentence} {_proxy_sentence(attribute, proxies)}".strip()
    return Dropping.model_validate(
        {"headline": headline, "attribute": attribute, "answer": answer}
        | {"enough_parity": enough_parity, **figures}
    )


def _proxy_sentence(attribute: str, proxies: pd.DataFrame) -> str:
    measured = proxies[(proxies["attribute"] == attribute) & proxies["auc"].notna()]
    found = measured[measured["is_proxy"]].sort_values("low", ascending=False, kind="stable")
    if measured.empty:
        return f"The groups of {attribute} are too small to look for proxies."
    if found.empty:
        return f"No feature was shown to reveal {attribute}, alone or with others."
    alone = found.loc[found["kind"] == "alone", "features"]
    how = f"above all {alone.iloc[0]}" if len(alone) else "though none does alone"
    return f"Other columns reveal {attribute}, {how}."
