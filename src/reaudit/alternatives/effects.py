"""Who would gain and who would lose, in every protected group: model_effects.csv."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.alternatives.judging import Judge
from reaudit.base import published
from reaudit.learning.groupings import EstimatedGrouping, Grouping
from reaudit.stats.paired import rate_change
from reaudit.stats.proportions import divide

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
    """Each group's gain or loss under the chosen model, Bonferroni-tested within its attribute.

    Estimated groups whose effective size is below the minimum are left out.
    """
    applicants, baseline, weight = judge.applicants, judge.baseline.decision, judge.rows.weight
    parts, widened = [], judge.guard.widened(chosen)
    overall = float(divide(weight @ chosen - weight @ baseline, weight.sum()))
    for attribute, whole in applicants.groupings.items():
        grouping = _shown(whole, weight, judge.goal.min_group_size)
        if not grouping.names:
            continue
        sums = grouping.sums((chosen, baseline), (2, 2), weight)
        part = _by_group(attribute, grouping, sums, judge.goal.level, overall)
        part["widened"] = [(attribute, name) in widened for name in grouping.names]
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


def _shown(grouping: Grouping, weight: np.ndarray, min_size: int) -> Grouping:
    if not isinstance(grouping, EstimatedGrouping):
        return grouping
    return grouping.only([grouping.names[code] for code in grouping.large(weight, min_size)])


def _by_group(
    attribute: str, grouping: Grouping, sums: np.ndarray, level: float, overall: float
) -> pd.DataFrame:
    people, weight = sums[..., 0], sums[..., 1]
    size, total = people.sum(axis=(1, 2)), weight.sum(axis=(1, 2))
    if grouping.is_estimated:
        # Counting by probability would spread one group's gain over the others.
        people = (weight * (size / total)[:, None, None]).clip(0, size[:, None, None]).round()
    change = rate_change(sums, level, overall)
    strict = rate_change(sums, 1 - (1 - level) / len(sums), overall)
    return pd.DataFrame(
        {
            "attribute": attribute,
            "group": grouping.names,
            "n": size.round(),
            "gain": people[:, 1, 0],
            "lose": people[:, 0, 1],
            "baseline_rate": divide(weight[:, :, 1].sum(axis=1), total).clip(0, 1),
            "rate": divide(weight[:, 1].sum(axis=1), total).clip(0, 1),
            "change": change.value,
            "low": change.low,
            "high": change.high,
            "effect": np.select(
                [strict.low > 0, strict.high < 0], ["better off", "worse off"], UNCLEAR
            ),
            "note": np.where(total > 0, "", "every row of this group has weight 0"),
        }
    )
