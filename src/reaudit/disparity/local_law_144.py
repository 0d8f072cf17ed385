"""The tables that New York City's Local Law 144 asks of a bias audit. It sets no pass mark."""

import numpy as np
import pandas as pd

from reaudit.disparity.counts import cells_in
from reaudit.disparity.figures import Figure, against_reference, figures
from reaudit.stats.proportions import Proportion, rate_interval, ratio_interval

MIN_SHARE = 0.02
_HEADINGS = ["attribute", "group", "metric", "value", "low", "high", "n", "reference", "note"]


def local_law_144(counts: pd.DataFrame, groups: pd.DataFrame, level: float) -> pd.DataFrame:
    """Selection and scoring rates, unweighted, and their ratios to the highest category."""
    decided = counts[(counts["stratum"] == "") & (counts["decision"] != "")]
    rows: list[Figure] = []
    for cells in cells_in(decided.assign(weight=decided["n"], weight_squared=decided["n"])):
        shares = {"selection": cells.share("decision")}
        scoring = groups[
            (groups["metric"] == "scoring_rate") & (groups["attribute"] == cells.attribute)
        ].set_index("group")
        if len(scoring):
            rate, n = scoring.loc[cells.groups, ["value", "n"]].to_numpy().T
            shares["scoring"] = Proportion.of_counts(np.rint(rate * n), n)
        for name, share in shares.items():
            rows += figures(cells, f"{name}_rate", rate_interval(share, level), share.rows, "")
            kept = share.rows >= MIN_SHARE * (share.rows.sum() + cells.unknown)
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
        unknown = dict.fromkeys(("value", "low", "high", "n"), cells.unknown)
        rows.append({"attribute": cells.attribute, "metric": "unknown_rows", **unknown})
    table = pd.DataFrame(rows, columns=_HEADINGS).astype(
        dict.fromkeys(("value", "low", "high"), float)
    )
    return table.fillna({"group": "", "reference": "", "note": ""})
