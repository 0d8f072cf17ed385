"""The tables that New York City's Local Law 144 asks of a bias audit. It sets no pass mark."""

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base.outcomes import DECISION
from reaudit.base.tables import Row
from reaudit.disparity.counts import Counts
from reaudit.disparity.figures import against_reference, figures
from reaudit.stats.proportions import Proportion, rate_interval, ratio_interval

MIN_SHARE = 0.02


def local_law_144(counts: Counts, groups: pd.DataFrame, level: float) -> pd.DataFrame:
    """Selection and scoring rates, unweighted, and their ratios to the highest category."""
    rows: list[Row] = []
    for whole in counts.overall.values():
        decided = whole.share_of_everyone(DECISION).rows
        # The law's rules do not allow categories to be inferred.
        if not decided or whole.is_estimated:
            continue
        cells = whole.only(whole.share(DECISION).rows > 0).unweighted()
        shares = {"selection": cells.share(DECISION)}
        ungrouped = int(decided - shares["selection"].rows.sum())
        scoring = groups[
            (groups["metric"] == "scoring_rate") & (groups["attribute"] == cells.attribute)
        ].set_index("group")
        if len(scoring):
            rate, n = scoring.loc[cells.groups, ["value", "n"]].to_numpy().T
            shares["scoring"] = Proportion.of_counts(np.rint(rate * n), n)
        for name, share in shares.items():
            rows += figures(cells, f"{name}_rate", rate_interval(share, level), share.rows, "")
            kept = share.rows >= MIN_SHARE * (share.rows.sum() + ungrouped)
            highest = int(np.argmax(np.where(kept, share.rate, -1))) if kept.any() else None
            ratios = against_reference(
                cells,
                f"{name}_ratio",
                lambda index, share=share: ratio_interval(share, share[index], level),  # type: ignore[misc]
                highest,
                share.rows,
                "the highest rate is 0",
            )
            left_out = dict.fromkeys(("value", "low", "high"), np.nan)
            for figure, keep in zip(ratios, kept, strict=True):
                rows.append(figure if keep else {**figure, **left_out, "note": "under 2% of rows"})
        unknown = dict.fromkeys(("value", "low", "high", "n"), ungrouped)
        rows.append({"attribute": cells.attribute, "metric": "unknown_rows", **unknown})
    return published.LOCAL_LAW_144.of(rows)
