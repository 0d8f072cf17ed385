"""Medians and scores, whose rules depend on other rows of their table."""

from collections import Counter

import numpy as np

from reaudit.base.tables import Row
from reaudit.disclosure.cells import COARSE, ROUNDED, Cells, Key, key_of
from reaudit.disclosure.figures import ESTIMATE, of_group, standard_error_of, withheld
from reaudit.stats.rounding import nobodys_value, round_step, rounded_estimate

NOBODYS = "moved by under 0.4 %, so that it is nobody's own amount"
_SCORES = ("mean_score", "standardised_mean_difference")


def groups(rows: list[Row], cells: Cells, medians: dict[Key, Row]) -> list[Row]:
    """Apply disclosure control to groups.csv. `medians` holds any `impersonal_median` results."""
    rows = [row | of_group(row, cells) if row["subject"] in cells.scales else row for row in rows]
    return _with_safe_scores(_with_safe_medians(rows, cells, medians), cells.min_people)


def calibration(rows: list[Row], min_people: int) -> list[Row]:
    """Drop small groups' calibration rows, whose score bands would reveal people's scores."""
    sizes = Counter[tuple[str, str]]()
    for row in rows:
        sizes[row["attribute"], row["group"]] += row["n"]
    return [row for row in rows if not 0 < sizes[row["attribute"], row["group"]] < min_people]


def _with_safe_medians(rows: list[Row], cells: Cells, known: dict[Key, Row]) -> list[Row]:
    """Replace medians by safe values, and recompute their gaps so that those reveal nothing."""

    def is_about(row: Row, metric: str) -> bool:
        is_known = row["subject"] in cells.scales and not np.isnan(row["value"])
        return is_known and row["metric"] == metric

    medians = {
        key_of(row): known.get(key_of(row)) or _without_rows(row)
        for row in rows
        if is_about(row, "median")
    }

    def safe(row: Row) -> Row:
        if is_about(row, "median"):
            figures = {name: medians[key_of(row)][name] for name in ESTIMATE}
            is_moved = figures["value"] != row["value"]
            return row | figures | {"note": row["note"] or NOBODYS * is_moved}
        if not is_about(row, "median_gap"):
            return row
        own, rival = (medians[key_of(row, side)]["value"] for side in ("group", "reference"))
        gap = own / rival - 1 if cells.scales[row["subject"]] == "log" else own - rival
        step = round_step(standard_error_of(row) / 10)
        return row | rounded_estimate(row | {"value": gap}, (0, step), [0])

    return list(map(safe, rows))


def _without_rows(row: Row) -> Row:
    """A safe median without access to the rows. One with a zero-width interval is kept."""
    if row["low"] == row["high"] or row["note"] == NOBODYS:
        return row
    return {name: nobodys_value(row[name], np.empty(0)) for name in ESTIMATE}


def _with_safe_scores(rows: list[Row], min_people: int) -> list[Row]:
    """Withhold small groups' mean scores, and round those from which they could be derived."""
    sizes = {(r["attribute"], r["group"]): r["n"] for r in rows if r["metric"] == _SCORES[0]}
    small = {cell for cell, n in sizes.items() if 0 < n < min_people}
    totals = Counter[str]()
    for (attribute, _), n in sizes.items():
        totals[attribute] += n
    beside = {attribute for attribute, _ in small}
    beside |= {a for a, n in totals.items() if any(0 < m - n < min_people for m in totals.values())}

    def safe(row: Row) -> Row:
        if row["metric"] not in _SCORES or row["attribute"] not in beside:
            return row
        if small & {(row["attribute"], row[side]) for side in ("group", "reference")}:
            return row | withheld(row, ESTIMATE)
        step = round_step(COARSE * standard_error_of(row))
        return row | rounded_estimate(row, (step, step), [0]) | {"note": row["note"] or ROUNDED}

    return list(map(safe, rows))
