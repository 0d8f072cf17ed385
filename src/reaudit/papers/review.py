"""People who may have been wronged: labelled unfavourable, though a fair model rates them well."""

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.learning.dataset import Dataset, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.registry import ORIGINAL
from reaudit.papers.scores import scores_of
from reaudit.stats.gaps import group_means


def rankings(original: np.ndarray, fair: np.ndarray) -> dict[str, np.ndarray]:
    """Ways to order people, highest first. s_d = 1 − p_original / p_fair is the paper's."""
    return {
        "fair_score": fair,
        "original_score": original,
        "score_gain": fair - original,
        "s_d": 1 - original / np.maximum(fair, 1e-12),
    }


def review_list(
    dataset: Dataset, rows: Rows, fair: Fitted, *, length: int, c: float
) -> pd.DataFrame:
    """People labelled unfavourable, in groups that are behind, best fair score first.

    `rows` are all of `dataset.frame`. The paper's s_d is largest
    where the original score is near 0, and ranks planted wrongs worse than chance.
    """
    original, fairer = (scores_of(f, dataset.train, rows, c=c) for f in (ORIGINAL, fair))
    counted = (rows.group >= 0) & (rows.weight > 0)
    overall = np.average(rows.label[counted], weights=rows.weight[counted])
    rates = group_means(rows.label, rows.group, rows.weight)
    behind = np.unique(rows.group[counted])[rates < overall]
    people = dataset.frame.filter([schema.SNAPSHOT, schema.ROW, schema.ID]).assign(
        group=dataset.frame[schema.GROUP + dataset.preparation.attribute],
        **rankings(original, fairer),
    )
    listed = people[np.isin(rows.group, behind) & (rows.label == 0)]
    return listed.sort_values("fair_score", ascending=False, kind="stable").head(length)
