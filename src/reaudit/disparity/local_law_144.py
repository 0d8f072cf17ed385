"""The tables that New York City's Local Law 144 asks of a bias audit. It sets no pass mark."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.outcomes import DECISION
from reaudit.base.tables import Row
from reaudit.disparity.counts import Counts, GroupCounts
from reaudit.disparity.figures import against_reference, figures
from reaudit.settings.params import Params
from reaudit.stats.proportions import Estimate, Proportion, rate_interval, ratio_interval

MIN_SHARE = 0.02


def local_law_144(
    subjects: Mapping[str, Counts], groups: pd.DataFrame, params: Params
) -> pd.DataFrame:
    """Build the table for the decision and each stage, overall and within each stratum."""
    scoring = groups[groups["metric"] == "scoring_rate"]
    rows: list[Row] = []
    for subject, counts in subjects.items():
        # The law's rules do not allow categories to be inferred.
        known = [cells for cells in counts if not cells.is_estimated]
        for cells in sorted(known, key=lambda cells: cells.stratum):
            is_scored = subject == schema.DECISION and not cells.stratum
            own = scoring[(scoring["attribute"] == cells.attribute) & is_scored]
            key = {"subject": subject, "stratum": cells.stratum, "attribute": cells.attribute}
            rows += (row | key for row in _rows(cells, own.set_index("group"), params))
    return published.LOCAL_LAW_144.of(rows)


def _rows(whole: GroupCounts, scoring: pd.DataFrame, params: Params) -> Iterator[Row]:
    """Selection and scoring rates, unweighted, and their ratios to the highest category."""
    level, decided = params.policy.level, whole.share_of_everyone(DECISION).rows
    if not decided:
        return
    cells = whole.only(whole.share(DECISION).rows > 0).unweighted()
    shares = {"selection": cells.share(DECISION)}
    if len(scoring):
        rate, n = scoring.loc[cells.groups, ["value", "n"]].to_numpy().T
        shares["scoring"] = Proportion.of_counts(np.rint(rate * n), n)
    least = MIN_SHARE * decided if params.local_law_144.exclude_under_2_percent else 0
    for name, share in shares.items():
        rates = figures(cells, f"{name}_rate", rate_interval(share, level), share.rows, "")
        yield from (
            row | {"selected": int(hits)} for row, hits in zip(rates, share.hits, strict=True)
        )
        kept = share.rows >= least
        highest = int(np.argmax(np.where(kept, share.rate, -1))) if kept.any() else None
        compare = partial(_to_highest, share, level)
        ratios = against_reference(
            cells, f"{name}_ratio", compare, highest, share.rows, "the highest rate is 0"
        )
        left_out = dict.fromkeys(("value", "low", "high"), np.nan) | {"note": "under 2% of rows"}
        yield from (row if keep else row | left_out for row, keep in zip(ratios, kept, strict=True))
    apart = {
        "unknown_rows": decided - shares["selection"].rows.sum(),
        "undecided_rows": whole.total[..., 0].sum() - decided,
    }
    for metric, people in apart.items():
        yield {"metric": metric} | dict.fromkeys(("value", "low", "high", "n"), int(people))


def _to_highest(share: Proportion, level: float, highest: int) -> Estimate:
    return ratio_interval(share, share[highest], level)
