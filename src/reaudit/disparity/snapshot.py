"""All that is measured of the label and the decision in one snapshot."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa

from reaudit.base import published
from reaudit.base.premises import ONE_ROW_EACH
from reaudit.base.workers import Workers
from reaudit.disparity.counts_table import counts_table
from reaudit.disparity.estimated import estimate_figures
from reaudit.disparity.groups import group_figures
from reaudit.disparity.labelling import checked_counts
from reaudit.disparity.local_law_144 import local_law_144
from reaudit.disparity.non_answers import non_answer_figures, without_non_answers
from reaudit.disparity.parity import gap_figures
from reaudit.disparity.people import People
from reaudit.disparity.scores import score_figures
from reaudit.disparity.tally import merge, tally_part
from reaudit.settings.params import Params


@dataclass(frozen=True)
class Measured:
    """The published tables of these names, and what the ids say of who is in the snapshot."""

    counts: pd.DataFrame
    groups: pd.DataFrame
    gaps: pd.DataFrame
    calibration: pd.DataFrame
    local_law_144: pd.DataFrame
    people: People | None


def measure_snapshot(
    parts: Iterable[pa.Table], params: Params, workers: Workers | None = None
) -> Measured:
    """`parts` are the ingested rows, in pieces of any size."""
    columns, policy = params.columns, params.policy
    tally = merge((workers or Workers()).map(tally_part, parts))
    table = counts_table(tally, columns)
    people = People.of(tally.ids) if tally.ids else None
    if people and people.has_repeats and policy.tests(ONE_ROW_EACH):
        # Every interval on a rate, in this month and in later windows, comes from these squares.
        table["weight_squared"] *= people.design_effect
        table["note"] = f"ids repeat, so weight_squared is multiplied by {people.design_effect:g}"
    everyone = checked_counts(table, policy)
    counts = without_non_answers(everyone, columns)
    of_scores, calibration = score_figures(tally, counts, columns, policy)
    more = [
        *non_answer_figures(everyone, columns, policy.level),
        *estimate_figures(tally, counts, columns, policy),
    ]
    parts_of_groups = [group_figures(counts, columns, policy), of_scores, published.GROUPS.of(more)]
    groups = pd.concat(parts_of_groups, ignore_index=True)
    return Measured(
        counts=table,
        groups=groups,
        gaps=gap_figures(counts, columns, policy),
        calibration=calibration,
        local_law_144=local_law_144(counts, groups, policy.level),
        people=people,
    )
