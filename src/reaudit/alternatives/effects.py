"""Who would gain and who would lose, in every protected group: model_effects.csv."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.alternatives.model_groups import Groupings
from reaudit.base import published
from reaudit.learning.dataset import Rows
from reaudit.stats.paired import gap_change, paired_sums, rate_change
from reaudit.stats.proportions import divide
from reaudit.stats.sums import cell_sums

UNCLEAR = "no clear change"


class Effects(BaseModel):
    gain: int
    """Test rows that the chosen model favours and the baseline does not."""
    lose: int
    only_by_approving_fewer: bool
    """Fewer are favoured in all, and no group of the mitigated attribute detectably gains."""
    widened: list[str]
    """Other attributes whose DDP detectably grows."""


def effects_of(
    chosen: np.ndarray,
    baseline: np.ndarray,
    rows: Rows,
    groupings: Groupings,
    *,
    mitigated: str,
    level: float,
    seed: int,
) -> tuple[Effects, pd.DataFrame]:
    """A group's effect is called only if it holds after Bonferroni within its attribute."""
    parts, widened = [], []
    for attribute, (group, groups) in groupings.items():
        sums = cell_sums((group, chosen, baseline), (len(groups) + 1, 2, 2), rows.weight)[:-1]
        parts.append(_by_group(attribute, groups, sums, level))
        paired = paired_sums(chosen, baseline, rows.label, group, rows.weight)
        _, low, _ = gap_change(paired, "demographic_parity", level, np.random.default_rng(seed))
        if attribute != mitigated and low > 0:
            widened.append(attribute)
    table = published.MODEL_EFFECTS.of(pd.concat(parts) if parts else ())
    anyone_gains = (table.loc[table["attribute"] == mitigated, "effect"] == "better off").any()
    effects = Effects(
        gain=int((chosen & ~baseline).sum()),
        lose=int((baseline & ~chosen).sum()),
        only_by_approving_fewer=rows.weight @ chosen < rows.weight @ baseline and not anyone_gains,
        widened=widened,
    )
    return effects, table


def _by_group(attribute: str, groups: list[str], sums: np.ndarray, level: float) -> pd.DataFrame:
    people, weight = sums[..., 0], sums[..., 1]
    total = weight.sum(axis=(1, 2))
    change = rate_change(sums, level)
    strict = rate_change(sums, 1 - (1 - level) / len(groups))
    return pd.DataFrame(
        {
            "attribute": attribute,
            "group": groups,
            "n": people.sum(axis=(1, 2)),
            "gain": people[:, 1, 0],
            "lose": people[:, 0, 1],
            "baseline_rate": divide(weight[:, :, 1].sum(axis=1), total),
            "rate": divide(weight[:, 1].sum(axis=1), total),
            "change": change.value,
            "low": change.low,
            "high": change.high,
            "effect": np.select(
                [strict.low > 0, strict.high < 0], ["better off", "worse off"], UNCLEAR
            ),
            "note": np.where(total > 0, "", "every row of this group has weight 0"),
        }
    )
