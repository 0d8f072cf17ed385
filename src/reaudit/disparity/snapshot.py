"""All that is measured of the label and the decision in one snapshot."""

import pandas as pd

from reaudit.disparity.groups import group_figures
from reaudit.disparity.local_law_144 import local_law_144
from reaudit.disparity.parity import gap_figures
from reaudit.disparity.scores import score_figures
from reaudit.disparity.tally import Tally, counts_table
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy


def snapshot_tables(tally: Tally, columns: Columns, policy: Policy) -> dict[str, pd.DataFrame]:
    """The published tables, by name."""
    counts = counts_table(tally, columns)
    of_scores, calibration = score_figures(tally, counts, columns, policy)
    groups = pd.concat([group_figures(counts, columns, policy), of_scores], ignore_index=True)
    return {
        "counts": counts,
        "groups": groups,
        "gaps": gap_figures(counts, columns, policy),
        "calibration": calibration,
        "local_law_144": local_law_144(counts, groups, policy.level),
    }
