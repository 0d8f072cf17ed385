"""Files to review: refused people, paired with approved reference people no better qualified."""

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.disparity.controlled import Controlled

MAX_FILES, COMPARATORS = 500, 3
ON_ALL, ON_TELLING = "every control", "the controls that bear on the decision"
LEADING = ["attribute", "group", "id", "chance", "comparator_id", "no_better_on"]
_MAX_CANDIDATES, _MAX_APPROVED = 2 * MAX_FILES, 20_000
_TELLING_Z = 3
_PRIOR_ROWS = 5


def pairs_of(
    case: Controlled, group: np.ndarray, reference: np.ndarray, chance: np.ndarray
) -> pd.DataFrame:
    """Pair a group's refused people with comparable approved people in the reference group.

    `group` holds row positions. `chance` is each person's probability of approval under the model
    fitted on the reference group.
    """
    refused = group[(case.outcome[group] == 0) & (chance[group] >= 0.5)]
    refused = refused[np.argsort(-chance[refused], kind="stable")][:_MAX_CANDIDATES]
    approved = np.flatnonzero(reference & (case.outcome == 1))
    approved = approved[:: len(approved) // _MAX_APPROVED + 1]
    merit, is_telling = _merit(case, reference)
    theirs, found = merit[approved], []
    for person in refused:
        # A blank is comparable only with a blank.
        lead = np.where(np.isnan(theirs) & np.isnan(merit[person]), 0, merit[person] - theirs)
        for basis, counted in ((ON_ALL, np.ones_like(is_telling)), (ON_TELLING, is_telling)):
            if counted.any() and len(worse := np.flatnonzero((lead[:, counted] >= 0).all(axis=1))):
                distance = np.nan_to_num(lead[worse] ** 2, nan=1).sum(axis=1)
                nearest = worse[np.argsort(distance, kind="stable")[:COMPARATORS]]
                found += [(person, other, basis) for other in approved[nearest]]
                break
    table = pd.DataFrame(found, columns=["own", "other", "no_better_on"]).astype(
        {"own": int, "other": int}
    )
    people = case.people
    names = people[schema.ROW].astype("str")
    names = people[schema.ID].fillna("row " + names) if schema.ID in people else names
    sides = {"": table.pop("own").to_numpy(), "comparator_": table.pop("other").to_numpy()}
    own = sides[""]
    table = table.assign(
        attribute=case.attribute, group=np.array(case.groups)[case.group[own]], chance=chance[own]
    )
    for prefix, rows in sides.items():
        table[f"{prefix}id"] = names.to_numpy()[rows]
        table[f"{prefix}row"] = people[schema.ROW].to_numpy()[rows]
    for name in case.names:
        shown = f"{name} (control)" if name in (*LEADING, "row") else name
        for prefix, rows in sides.items():
            table[prefix + shown] = people[schema.CONTROL + name].to_numpy()[rows]
    return table


def ranked_pairs(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Merge the pairs and keep the MAX_FILES people most likely to have been approved."""
    table = (
        pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=[*LEADING, "row"])
    )
    table = table.sort_values("chance", ascending=False, kind="stable")
    kept = table[table["row"].isin(table["row"].unique()[:MAX_FILES])]
    return kept[[*LEADING, *table.columns.drop(LEADING)]].reset_index(drop=True)


def _merit(case: Controlled, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The controls oriented so that higher is better, and a mask of those that predict approval.

    Both are determined on the reference group. A category is scored by its approval rate there.
    """
    outcome, merits, is_telling = case.outcome[reference], [], []
    for values, is_category in zip(case.controls.values.T, case.controls.is_category, strict=True):
        merit = values
        if is_category:
            codes = values.astype(int)
            passed, people = (
                np.bincount(codes[reference], w, codes.max() + 1) for w in (outcome, None)
            )
            merit = ((passed + _PRIOR_ROWS * outcome.mean()) / (people + _PRIOR_ROWS))[codes]
        known = ~np.isnan(merit[reference])
        x, y = merit[reference][known], outcome[known]
        has_spread = len(x) > 1 and x.std() > 0 and y.std() > 0
        correlation = np.corrcoef(x, y)[0, 1] if has_spread else 0
        merits.append(merit * (-1 if correlation < 0 else 1) / (x.std() if has_spread else 1))
        is_telling.append(abs(correlation) * np.sqrt(len(x)) >= _TELLING_Z)
    return np.column_stack(merits), np.array(is_telling)
