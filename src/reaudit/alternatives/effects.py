"""Who would gain and who would lose, in every protected group: model_effects.csv."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.alternatives.judging import Judge
from reaudit.base import published
from reaudit.stats.paired import rate_change
from reaudit.stats.proportions import divide
from reaudit.stats.sums import cell_sums

UNCLEAR = "no clear change"


class Effects(BaseModel):
    gain: int
    """Test rows that the chosen model favours and the baseline does not."""
    lose: int
    only_by_approving_fewer: bool
    """Whether fewer people are favoured overall, and no mitigated group gains significantly."""
    widened: list[tuple[str, str]]
    """The (attribute, group) pairs whose gap to their reference widens significantly."""


def effects_of(chosen: np.ndarray, judge: Judge) -> tuple[Effects, pd.DataFrame]:
    """Each group's gain or loss under the chosen model, Bonferroni-tested within its attribute."""
    applicants, baseline, weight = judge.applicants, judge.baseline.decision, judge.rows.weight
    parts, widened = [], judge.guard.widened(chosen)
    for attribute, grouping in applicants.groupings.items():
        names = grouping.names
        sums = cell_sums((grouping.group, chosen, baseline), (len(names) + 1, 2, 2), weight)[:-1]
        part = _by_group(attribute, names, sums, judge.goal.level)
        part["widened"] = [(attribute, name) in widened for name in names]
        if len(large := grouping.large(weight, judge.goal.min_group_size)):
            reference = part.iloc[grouping.reference(large, baseline, weight)]
            part["reference"] = reference["group"]
            for ratio, rate in (("baseline_ratio", "baseline_rate"), ("ratio", "rate")):
                part[ratio] = divide(part[rate].to_numpy(), reference[rate])
        parts.append(part)
    table = published.MODEL_EFFECTS.of(pd.concat(parts) if parts else ())
    lacks_ratio = table[["baseline_ratio", "ratio"]].isna().any(axis=1) & (table["note"] == "")
    table.loc[lacks_ratio, "note"] = "a ratio needs a large reference group with someone favoured"
    own = table.loc[table["attribute"] == applicants.attribute, "effect"]
    effects = Effects(
        gain=int((chosen & ~baseline).sum()),
        lose=int((baseline & ~chosen).sum()),
        only_by_approving_fewer=weight @ chosen < weight @ baseline
        and not (own == "better off").any(),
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
