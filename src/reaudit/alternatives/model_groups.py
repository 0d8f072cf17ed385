"""Each model's rates by group, in the form of groups.csv."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.base.outcomes import DECISION, ERROR_RATES, FALSE_POSITIVE, PRECISION, TRUE_POSITIVE
from reaudit.base.tables import Row
from reaudit.disparity.attributes import attributes_of, reference_of
from reaudit.disparity.counts import GroupCounts
from reaudit.disparity.figures import against_reference, figures
from reaudit.disparity.performance import decision_counts
from reaudit.disparity.tally import group_of_cells
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import rate_interval, ratio_interval

Groupings = dict[str, tuple[np.ndarray, list[str]]]
"""For each attribute: each row's group (−1 if unknown), and the groups' names."""

# Each rate's outcome, and why it can be undefined.
_RATES = {
    "favourable_rate": (DECISION, "every test row of this group has weight 0"),
    "true_positive_rate": (TRUE_POSITIVE, "no favourable label in this group"),
    "false_positive_rate": (FALSE_POSITIVE, "no unfavourable label in this group"),
    "precision": (PRECISION, "no favourable decision in this group"),
}


def groupings_of(frame: pd.DataFrame, columns: Columns) -> Groupings:
    known = {name for name in columns.protected if schema.GROUP + name in frame}
    names = frame[[schema.GROUP + name for name in known]].astype("str").fillna("")
    groupings = {}
    for attribute, parts in attributes_of(columns).items():
        if not known.issuperset(parts):
            continue
        group, groups = pd.factorize(group_of_cells(names, parts).replace("", None), sort=True)
        if len(groups):
            groupings[attribute] = (group, list(groups))
    return groupings


def rates_by_group(
    fit: Fitted,
    decision: np.ndarray,
    rows: Rows,
    groupings: Groupings,
    columns: Columns,
    policy: Policy,
) -> Iterator[Row]:
    """The main rates only: there are dozens of models, and the table is kept for good."""
    for attribute, (group, groups) in groupings.items():
        cells = decision_counts(decision, rows.label, group, rows.weight, groups)
        for figure in _figures(replace(cells, attribute=attribute), columns, policy):
            if figure["metric"] in ERROR_RATES and not rows.labelled_weight.any():
                figure["note"] = "needs everyone's outcome, which is not known"
            yield figure | {"subject": fit.method, "setting": fit.setting}


def _figures(cells: GroupCounts, columns: Columns, policy: Policy) -> Iterator[Row]:
    for metric, (outcome, absent) in _RATES.items():
        share = cells.share(outcome)
        yield from figures(cells, metric, rate_interval(share, policy.level), share.rows, absent)
    share = cells.share(DECISION)
    yield from against_reference(
        cells,
        "impact_ratio",
        lambda reference: ratio_interval(share, share[reference], policy.level),
        reference_of(cells, share, columns, policy.min_group_size),
        share.rows,
        np.where(share.total > 0, "the reference group's rate is 0", _RATES["favourable_rate"][1]),
    )
