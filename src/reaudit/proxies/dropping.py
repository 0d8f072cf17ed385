"""The NRL paper's question: on this data, is dropping the protected columns enough?"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.learning.classifiers.ridge import fit_ridge, ridge_scores
from reaudit.learning.dataset import Dataset, Rows
from reaudit.proxies.leakage import MIN_TEST_ROWS

Answer = Literal["enough", "not_enough", "unclear", "no_labels"]


class Dropping(BaseModel):
    attribute: str
    answer: Answer
    enough_parity: float
    score_parity: float | None = None
    """The score parity on test rows of a ridge classifier that sees no protected column."""
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Probed:
    dropping: Dropping
    proxies: pd.DataFrame
    representations: pd.DataFrame
    representation_groups: pd.DataFrame


def parity_interval(score: np.ndarray, rows: Rows) -> tuple[float, float, float] | None:
    """Score parity with a 95% confidence interval, Bonferroni-corrected over all pairs.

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


def assess_dropping(dataset: Dataset, *, enough_parity: float, c: float) -> Dropping:
    """Assess whether dropping the protected columns brings score parity within the limit.

    The answer is "unclear" unless the whole confidence interval lies on one side of the limit.
    """
    train, (test, _) = dataset.train, dataset.applicants("test")
    known: dict[str, Any] = {
        "attribute": dataset.preparation.attribute,
        "enough_parity": enough_parity,
    }
    if not dataset.has_labels:
        return Dropping(**known, answer="no_labels")
    ridge = fit_ridge(train.features, train.label, train.weight, c=c)
    interval = parity_interval(ridge_scores(ridge, test.features), test)
    if interval is None:
        return Dropping(**known, answer="unclear")
    parity, low, high = interval
    answer: Answer = (
        "not_enough" if low > enough_parity else "enough" if high <= enough_parity else "unclear"
    )
    return Dropping(**known, answer=answer, score_parity=parity, low=low, high=high)
