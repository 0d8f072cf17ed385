"""Each model's rates by group, in the form of groups.csv."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.disparity.counts import GroupCounts, reference_of
from reaudit.disparity.figures import Figure, against_reference, figures
from reaudit.disparity.performance import decision_counts
from reaudit.disparity.tally import attributes_of, group_of_cells
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy
from reaudit.stats.proportions import rate_interval, ratio_interval

Groupings = dict[str, tuple[np.ndarray, list[str]]]
"""For each attribute: each row's group (−1 if unknown), and the groups' names."""

# Each metric, with its rate in `Cells` and why it can be undefined.
_RATES = {
    "favourable_rate": ("decision", "every test row of this group has weight 0"),
    "true_positive_rate": ("true_positive_rate", "no favourable label in this group"),
    "false_positive_rate": ("false_positive_rate", "no unfavourable label in this group"),
    "precision": ("precision", "no favourable decision in this group"),
}


def groupings_of(frame: pd.DataFrame, columns: Columns) -> Groupings:
    names = frame[[schema.GROUP + name for name in columns.protected]].astype("str").fillna("")
    groupings = {}
    for attribute, parts in attributes_of(columns).items():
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
) -> Iterator[Figure]:
    """The main rates only: there are dozens of models, and the table is kept for good."""
    for attribute, (group, groups) in groupings.items():
        cells = decision_counts(decision, rows.label, group, rows.weight, groups)
        cells = replace(cells.only(np.array(cells.groups) != ""), attribute=attribute)
        for figure in _figures(cells, columns, policy):
            yield figure | {"subject": fit.method, "setting": fit.setting}


def _figures(cells: GroupCounts, columns: Columns, policy: Policy) -> Iterator[Figure]:
    for metric, (rate, absent) in _RATES.items():
        share = cells.share(rate)
        yield from figures(cells, metric, rate_interval(share, policy.level), share.rows, absent)
    share = cells.share("decision")
    yield from against_reference(
        cells,
        "impact_ratio",
        lambda reference: ratio_interval(share, share[reference], policy.level),
        reference_of(cells, share, columns, policy.min_group_size),
        share.rows,
        np.where(share.total > 0, "the reference group's rate is 0", _RATES["favourable_rate"][1]),
    )
