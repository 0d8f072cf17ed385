"""counts.csv, from a snapshot's tally."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.disparity.attributes import attributes_of
from reaudit.disparity.counts import AXES, COUNTS_FORMAT, ESTIMATED_FORMAT, SUMS
from reaudit.disparity.estimated import Estimated, Estimates, estimated_part, positions_by_code
from reaudit.disparity.tally import Tally, group_of_cells
from reaudit.settings.columns import Columns
from reaudit.stats.unmixing import whole_people

_WIDENED = "ids repeat, so weight_squared is multiplied by {:g}"


def counts_table(
    tally: Tally, columns: Columns, estimates: Estimates, *, counts_repeats: bool = False
) -> pd.DataFrame:
    """Build counts.csv. An empty group, label or decision is unknown; an empty stratum is all rows.

    Every confidence interval on a rate, in this month and in later windows, depends on
    `weight_squared`. With `counts_repeats`, that column is inflated in each group and stratum in
    which people have several rows.
    """
    cells = tally.cells
    outcomes = cells.reindex(columns=[*AXES, *SUMS], fill_value="")
    strata = [f"{name}=" + cells[schema.STRATUM + name] for name in columns.strata]
    tables = []
    for attribute, parts in attributes_of(columns).items():
        for stratum in ["", *strata]:
            table = outcomes.assign(stratum=stratum)
            if is_recorded := not (estimated := estimated_part(estimates, parts)):
                table = table.assign(group=group_of_cells(cells, parts), format=COUNTS_FORMAT)
            alike = ["stratum", "group"] if is_recorded else ["stratum"]
            table["widening"] = 1.0
            if counts_repeats and tally.ids:
                table["widening"] = tally.ids.design_effects(
                    table.groupby(alike).ngroup().to_numpy()
                )
            if estimated:
                widening = dict(zip(table["stratum"], table["widening"], strict=True))
                table = pd.DataFrame(_estimated(table, tally, estimated, parts, columns))
                table["widening"] = table["stratum"].map(widening)
            tables.append(table.assign(attribute=attribute))
    key = ["attribute", "group", "stratum", *AXES, "format", "widening"]
    table = pd.concat(tables).reindex(columns=[*key, *SUMS, "calibration_error"])
    table = table.groupby([*key, "calibration_error"], sort=False, dropna=False).sum().reset_index()
    notes = [_WIDENED.format(factor) if factor != 1 else "" for factor in table["widening"]]
    widened = table["weight_squared"] * table["widening"]
    return published.COUNTS.of(table.assign(weight_squared=widened, note=notes))


def _estimated(
    table: pd.DataFrame, tally: Tally, estimated: Estimated, parts: list[str], columns: Columns
) -> Iterator[Row]:
    """Yield the counts of estimated groups, unmixed within each stratum and recorded group."""
    assert tally.cell_of_row is not None
    state, states = pd.MultiIndex.from_frame(table[list(AXES)]).factorize(sort=True)
    stratum, strata = pd.factorize(table["stratum"], sort=True)
    patterns = estimated.patterns(tally.cells, parts, columns)
    for code, rows in positions_by_code(np.append(stratum, -1)[tally.cell_of_row]).items():
        cell = tally.cell_of_row[rows]
        is_in_state = state.astype(np.int8)[cell] == np.arange(len(states))[:, None]
        groups, errors, sums = estimated.sums(rows, patterns.take(cell), is_in_state)
        sums[..., 0] = whole_people(sums[..., 0].T).T
        for group, error, by_state in zip(groups, errors, sums, strict=True):
            about = {"group": group, "stratum": strata[code], "format": ESTIMATED_FORMAT}
            for outcomes, own in zip(states, by_state, strict=True):
                if own.any():
                    figures = dict(zip((*AXES, *SUMS), (*outcomes, *own), strict=True))
                    yield about | figures | {"calibration_error": error}
