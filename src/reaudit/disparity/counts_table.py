"""counts.csv, from a snapshot's tally."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.matching import JOINT
from reaudit.disparity.attributes import attributes_of
from reaudit.disparity.counts import AXES, COUNTS_FORMAT, ESTIMATED_FORMAT, SUMS
from reaudit.disparity.tally import Tally, group_of_cells
from reaudit.settings.columns import Columns
from reaudit.stats.unmixing import unmixed

Estimator = Callable[[np.ndarray], np.ndarray]
"""An estimator of groups' sums from `stats.unmixing`."""
_WIDENED = "ids repeat, so weight_squared is multiplied by {:g}"


def counts_table(
    tally: Tally, columns: Columns, estimator: Estimator = unmixed, *, counts_repeats: bool = False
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
            if is_recorded := tally.mixtures.keys().isdisjoint(parts):
                table = table.assign(group=group_of_cells(cells, parts), format=COUNTS_FORMAT)
            alike = ["stratum", "group"] if is_recorded else ["stratum"]
            table["widening"] = 1.0
            if counts_repeats and tally.ids:
                table["widening"] = tally.ids.design_effects(
                    table.groupby(alike).ngroup().to_numpy()
                )
            if not is_recorded:
                widening = dict(zip(table["stratum"], table["widening"], strict=True))
                table = pd.DataFrame(_estimated(table, tally, parts, columns, estimator))
                table["widening"] = table["stratum"].map(widening)
            tables.append(table.assign(attribute=attribute))
    key = ["attribute", "group", "stratum", *AXES, "format", "widening"]
    table = pd.concat(tables).groupby(key, sort=False)[SUMS].sum().reset_index()
    notes = [_WIDENED.format(factor) if factor != 1 else "" for factor in table["widening"]]
    widened = table["weight_squared"] * table["widening"]
    return published.COUNTS.of(table.assign(weight_squared=widened, note=notes))


def _estimated(
    table: pd.DataFrame, tally: Tally, parts: list[str], columns: Columns, estimator: Estimator
) -> Iterator[dict[str, object]]:
    """Yield the counts of estimated groups, unmixed within each stratum and recorded group."""
    (attribute,) = tally.mixtures.keys() & parts
    groups, moments = tally.mixtures[attribute]
    others = [part for part in parts if part != attribute]
    keys = [table["stratum"], *(tally.cells[schema.GROUP + part] for part in others)]
    for (stratum, *values), block in table.groupby(keys):
        known = dict(zip(others, values, strict=True))
        states = block.groupby(list(AXES)).groups
        own = np.array([moments[cells].sum(axis=0) for cells in states.values()])
        if all(value and columns.protected[part].is_answer(value) for part, value in known.items()):
            names = [JOINT.join(known.get(part, group) for part in parts) for group in groups]
            sums = estimator(own[:, :, :-1, :-1])
            sums[:, -1] += own[:, :, -1, -1]
        else:
            names, sums = [], block.groupby(list(AXES))[SUMS].sum().to_numpy()[:, None]
        for state, by_group in zip(states, sums, strict=True):
            for name, cell in zip([*names, ""], by_group, strict=True):
                if cell.any():
                    about = {"group": name, "stratum": stratum, "format": ESTIMATED_FORMAT}
                    yield about | dict(zip((*AXES, *SUMS), (*state, *cell), strict=True))
