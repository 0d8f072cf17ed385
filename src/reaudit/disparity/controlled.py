"""Each audited outcome, with the controls and groups of the people whom it concerns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.disparity.amounts import chosen_reference
from reaudit.disparity.held_rows import DRAW
from reaudit.disparity.stages import stage_outcomes
from reaudit.settings.columns import Amount, Columns
from reaudit.settings.policy import Policy
from reaudit.stats.controls import Controls
from reaudit.stats.cross_fitting import FOLDS

MAX_CATEGORIES = 100
"""Of one control. The rarer ones count as one."""


@dataclass(frozen=True)
class Controlled:
    """The people who have one outcome, and a known group of one attribute."""

    subject: str
    attribute: str
    amount: Amount | None
    """None for a yes-or-no outcome."""
    people: pd.DataFrame
    outcome: np.ndarray
    """1 or 0; or the amount, in logs if that is its scale."""
    names: list[str]
    controls: Controls
    groups: list[str]
    group: np.ndarray
    reference: int | None

    @property
    def weight(self) -> np.ndarray:
        return self.people[schema.WEIGHT].to_numpy()

    @property
    def fold(self) -> np.ndarray:
        """A person's rows share one, lest they predict each other."""
        draws = self.people[DRAW].to_numpy()
        if person := schema.person_column(self.people):
            codes = pd.factorize(self.people[person])[0]
            draws = np.where(codes < 0, draws, pd.Series(draws).groupby(codes).transform("first"))
        return np.asarray(draws % FOLDS)


def controlled(sample: pd.DataFrame, columns: Columns, policy: Policy) -> Iterator[Controlled]:
    for subject, name, values in _outcomes(sample, columns):
        amount, names = columns.amounts.get(name), [c for c in columns.controls if c != name]
        for attribute, protected in columns.protected.items():
            if not names or (given := sample.get(schema.GROUP + attribute)) is None:
                continue
            answers = list(filter(protected.is_answer, given.dropna().unique()))
            kept = (given.isin(answers) & (sample[schema.WEIGHT] > 0)).to_numpy() & ~np.isnan(
                values
            )
            people, outcome = sample[kept].reset_index(drop=True), values[kept]
            group, groups = pd.factorize(given[kept].astype("str"), sort=True)
            weight = people[schema.WEIGHT].to_numpy()
            means = np.bincount(group, outcome * weight) / np.bincount(group, weight)
            standing = means * (amount.sign if amount else 1)
            reference = chosen_reference(
                attribute, list(groups), np.bincount(group), standing, columns, policy
            )
            if amount and amount.scale == "log":
                outcome = np.log(outcome)
            controls = _controls(people, names)
            yield Controlled(
                subject,
                attribute,
                amount,
                people,
                outcome,
                names,
                controls,
                list(groups),
                group,
                reference,
            )


def _outcomes(sample: pd.DataFrame, columns: Columns) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each subject, the column if it is an amount, and its values: NaN for whom there is none."""
    if columns.outcomes:
        yield columns.subject, "", sample[columns.subject].to_numpy(float)
    results = [sample[schema.STAGE + s.name].fillna(-1).to_numpy(int) for s in columns.stages]
    for subject, (reached, result) in stage_outcomes(results, columns).items():
        yield subject, "", np.where(reached & (result >= 0), result, np.nan)
    for name in columns.amounts:
        yield columns.subject_of(name), name, sample[schema.AMOUNT + name].to_numpy(float)


def _controls(people: pd.DataFrame, names: list[str]) -> Controls:
    given = [people[schema.CONTROL + name] for name in names]
    is_category = np.array([not pd.api.types.is_numeric_dtype(values) for values in given])
    coded = [
        _codes(v) if kind else v.to_numpy(float) for v, kind in zip(given, is_category, strict=True)
    ]
    return Controls(np.column_stack(coded), is_category)


def _codes(values: pd.Series) -> np.ndarray:
    """Commonest first, and then by name, so that the file's order does not matter."""
    codes = pd.factorize(values.astype("str").fillna(""), sort=True)[0]
    rank = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.asarray(np.minimum(rank, MAX_CATEGORIES)[codes], float)
