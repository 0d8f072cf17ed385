"""The search for a fairer model, from candidates to answer."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.alternatives import effects, model_table
from reaudit.alternatives.champion import Champion
from reaudit.alternatives.effects import Effects
from reaudit.alternatives.goal import Goal
from reaudit.alternatives.model_groups import groupings_of, rates_by_group
from reaudit.alternatives.search import DEPLOYED, search
from reaudit.alternatives.verdict import RECOMMENDED, SearchResult, judge
from reaudit.base import rows as schema
from reaudit.disparity.figures import figure_table
from reaudit.disparity.performance import assessable, decision_counts, performance
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.dataset import Dataset, Rows
from reaudit.learning.fitted import Fitted
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy

MIN_DECIDED = 0.5
"""The deployed decision is the baseline if it is known for this share of the held-out rows."""


class SearchSummary(BaseModel):
    verdict: SearchResult
    headline: str
    goal: Goal
    attribute: str = ""
    validation_rows: int = 0
    baseline: dict[str, Any] | None = None
    """Its row of models.csv, as are the next two."""
    chosen: dict[str, Any] | None = None
    """Chosen on validation rows. None too where the baseline already meets the goal."""
    recommended: dict[str, Any] | None = None
    """The chosen model, if the test rows confirm that it is fairer."""
    effects: Effects | None = None
    notes: list[str] = []
    champion: Champion | None = None


@dataclass(frozen=True)
class Alternatives:
    summary: SearchSummary
    models: pd.DataFrame
    groups: pd.DataFrame
    effects: pd.DataFrame = field(default_factory=lambda: effects.as_table([]))

    @classmethod
    def not_searched(cls, reason: str, goal: Goal, policy: Policy) -> Self:
        headline = f"No fairer model was looked for: {reason}."
        summary = SearchSummary(verdict="not_searched", headline=headline, goal=goal)
        return cls(summary, model_table.as_table([]), figure_table([], policy))


def compare_models(
    fits: list[Fitted], dataset: Dataset, goal: Goal, columns: Columns, policy: Policy, seed: int
) -> Alternatives:
    preparation = dataset.preparation
    decided, notes = _rows_to_compare(dataset)
    validation, validation_frame = _part(dataset, "validation", decided)
    test, test_frame = _part(dataset, "test", decided)
    if not (validation.weight.any() and test.weight.any()):
        return Alternatives.not_searched("no rows are left to choose or to test on", goal, policy)
    deployed = validation_frame[schema.DECISION].to_numpy(bool) if decided else None
    choice = search(fits, validation, deployed, goal, test_size=len(test), seed=seed)

    scorer = Scorer(test)
    scores = [
        test_frame[schema.DECISION].to_numpy(float) if t.fit is DEPLOYED else scorer.score(t.fit)
        for t in choice.trials
    ]
    decisions = [s >= t.fit.threshold for t, s in zip(choice.trials, scores, strict=True)]
    models = model_table.measure_models(choice, scores, test, preparation.groups, goal, seed)
    baseline = _marked(models, "baseline")
    assert baseline is not None
    chosen, whole = _marked(models, "chosen"), _deployed(dataset, goal) if decided else None
    verdict, headline = judge(choice, baseline, chosen, goal, preparation.attribute, whole)
    if verdict == "already_met":
        chosen = None
    models["recommended"] = models["chosen"] & (verdict in RECOMMENDED)
    summary = SearchSummary(
        verdict=verdict,
        headline=headline,
        goal=goal,
        attribute=preparation.attribute,
        validation_rows=len(validation),
        baseline=baseline,
        chosen=chosen,
        recommended=_marked(models, "recommended"),
        notes=notes + _notes_on_rows(dataset, test, goal),
    )
    groupings = groupings_of(test_frame, columns)
    rates = [
        figure
        for trial, decision in zip(choice.trials, decisions, strict=True)
        for figure in rates_by_group(trial.fit, decision, test, groupings, columns, policy)
    ]
    groups = figure_table(rates, policy)
    if chosen is None:
        return Alternatives(summary, models, groups)
    summary.effects, table = effects.effects_of(
        decisions[models["chosen"].argmax()],
        decisions[models["baseline"].argmax()],
        test,
        groupings,
        mitigated=preparation.attribute,
        level=goal.level,
        seed=seed,
    )
    return Alternatives(summary, models, groups, table)


def _rows_to_compare(dataset: Dataset) -> tuple[bool, list[str]]:
    """Whether the deployed decision is the baseline, and what the reader should know of that."""
    if schema.DECISION not in dataset.frame:
        return False, []
    known = dataset.frame.loc[dataset.frame[schema.SPLIT] != "train", schema.DECISION].notna()
    missing = f"{(~known).sum():,} of {len(known):,} held-out rows have no deployed decision"
    if known.mean() < MIN_DECIDED:
        return False, [f"{missing}, so it is not the baseline."]
    return True, [] if known.all() else [f"{missing}, and are left out of every comparison."]


def _part(dataset: Dataset, split: str, decided: bool) -> tuple[Rows, pd.DataFrame]:
    rows, frame = getattr(dataset, split), dataset.part(split)
    kept = frame[schema.DECISION].notna().to_numpy() if decided else np.ones(len(frame), bool)
    return rows.take(kept), frame[kept]


def _deployed(dataset: Dataset, goal: Goal) -> dict[str, float]:
    """The deployed decision's figures on every row that has one."""
    groups, parts = dataset.preparation.groups, []
    for split in ("train", "validation", "test"):
        rows, frame = _part(dataset, split, decided=True)
        decision = frame[schema.DECISION].to_numpy(bool)
        parts.append(decision_counts(decision, rows.label, rows.group, rows.weight, groups))
    cells = replace(parts[0], sums=np.sum([part.sums for part in parts], axis=0))
    figures = performance(cells, goal.level, goal.min_group_size)
    return figures | {"n": int(cells.sums[..., 0].sum())}


def _marked(models: pd.DataFrame, mark: str) -> dict[str, Any] | None:
    return next(iter(models[models[mark]].to_dict("records")), None)


def _notes_on_rows(dataset: Dataset, test: Rows, goal: Goal) -> list[str]:
    attribute, notes = dataset.preparation.attribute, []
    if np.ptp(test.weight):
        notes.append("Rates are weighted; counts of people are counts of rows.")
    if outside := int((test.group < 0).sum()):
        notes.append(
            f"Test rows whose {attribute} is unknown, or in a group too small to train on "
            f"({outside:,}), count toward accuracy but toward no gap."
        )
    sizes = np.bincount(test.group[test.group >= 0], minlength=len(dataset.preparation.groups))
    if small := int((~assessable(sizes, goal.min_group_size)).sum()):
        notes.append(
            f"Groups of {attribute} with under {goal.min_group_size} test rows ({small}) are "
            "left out of the impact ratio."
        )
    return notes
