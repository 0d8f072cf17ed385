"""The sums and estimates that later months pool: amount_sums.csv and like_for_like.csv."""

import math

import numpy as np

from reaudit.base.metrics import LIKE_FOR_LIKE_GAP, MEAN_GAP
from reaudit.base.tables import Row
from reaudit.disclosure.cells import ROUNDED, WITHHELD, Cells, Key, is_whole, key_of
from reaudit.disparity.evidence.means import SUMS
from reaudit.stats.means import spread_of_sums
from reaudit.stats.rounding import coarse_spread, round_step, rounded

_OF_AMOUNTS = SUMS[2:]
_FORWARD = ["value", "error", "raw_gap", "rate", "spread"]
_REVERSE = ["reverse_value", "reverse_error", "reverse_rate"]


def amount_sums(row: Row, cells: Cells) -> Row:
    """The changes to a row of amount_sums.csv. A small cell keeps its counts but not its sums."""
    key = key_of(row)
    if cells.is_small(key) or math.isnan(row["total"]):
        return dict.fromkeys(_OF_AMOUNTS, math.nan) | {"note": WITHHELD}
    if row["subject"] not in cells.rounded or not row["weight"]:
        return {}
    mean = stored_mean(key, cells)
    spread = _spread(float(spread_of_sums(np.array([row[name] for name in SUMS]))), key, cells)
    return {
        "total": mean * row["weight"],
        "total_by_weight": mean * row["weight_squared"],
        "squares_by_weight": (mean**2 + spread**2) * row["weight_squared"],
        "note": ROUNDED,
    }


def like_for_like(row: Row, cells: Cells) -> Row:
    """The changes to a row of like_for_like.csv.

    Its means are always rounded, because the unmatched people that they exclude may be few.
    """
    own, rival, least = key_of(row), key_of(row, "reference"), cells.min_people
    in_logs, changed = cells.scales[row["subject"]] == "log", dict[str, object]()
    for name, key in (("rate", own), ("reverse_rate", rival)):
        changed[name] = rounded(row[name], cells.level_step(key, relative=in_logs))
    if row["subject"] in cells.rounded:
        step = cells.gap_steps(own, rival, LIKE_FOR_LIKE_GAP)[0]
        changed |= {name: rounded(row[name], step) for name in ("value", "reverse_value")}
        changed["raw_gap"] = rounded(row["raw_gap"], cells.gap_steps(own, rival, MEAN_GAP)[0])
        # The errors must cover the rounding, which `Cells.floor` can make the larger of the two.
        changed |= {n: coarse_spread(max(row[n], step)) for n in ("error", "reverse_error")}
        for name, key in (("spread", own), ("reference_spread", rival)):
            is_telling = cells.has_few_recipients(key) and not math.isnan(row[name])
            changed[name] = (
                _spread(row[name], key, cells) if is_telling else coarse_spread(row[name])
            )
    if cells.is_small(own, LIKE_FOR_LIKE_GAP) or cells.is_small(rival):
        changed |= dict.fromkeys(_FORWARD + _REVERSE, math.nan) | {"note": row["note"] or WITHHELD}
    if 0 < (row["reverse_n"] or 0) < least:
        changed |= dict.fromkeys(_REVERSE, math.nan)
    if cells.is_small(rival):
        changed["reference_spread"] = math.nan
    return changed


def stored_mean(key: Key, cells: Cells) -> float:
    """The rounded mean to store for a cell.

    Whole groups are rounded relative to the largest, so that their gaps keep their precision.
    """
    is_apart = not is_whole(key) or cells.has_few_recipients(key)
    anchor = key if is_apart else cells.largest.get(key[:3], key)
    own, base = cells.means[key].mean, cells.means[anchor].mean
    level = rounded(base, cells.level_step(anchor))
    mean = level + rounded(own - base, cells.linear_gap_step(key, anchor))
    if mean <= 0 and cells.scales[key[0]] == "log":
        return rounded(own, cells.level_step(key), [0])
    return mean


def _spread(exact: float, key: Key, cells: Cells) -> float:
    """A coarse standard deviation, large enough to cover the rounding of the mean.

    With few recipients the exact one is ignored, since it would reveal their amounts.
    """
    of_rounding = round_step(cells.floor(key)) * math.sqrt(cells.rows(key))
    if cells.has_few_recipients(key):
        return 2 * of_rounding
    return coarse_spread(max(exact, of_rounding))
