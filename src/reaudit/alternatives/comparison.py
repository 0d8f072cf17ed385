"""The search for a fairer model, from candidates to answer."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.alternatives.champion import Champion
from reaudit.alternatives.effects import Effects, effects_of
from reaudit.alternatives.goal import Goal
from reaudit.alternatives.model_groups import groupings_of, rates_by_group
from reaudit.alternatives.model_table import measure_models
from reaudit.alternatives.search import DEPLOYED, search
from reaudit.alternatives.verdict import RECOMMENDED, VERDICTS, Conclusion, conclude
from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.disparity.counts import Labelled
from reaudit.disparity.figures import figure_table
from reaudit.disparity.parity import assessable
from reaudit.disparity.performance import decision_counts, performance
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.dataset import UNKNOWN, Dataset, Rows
from reaudit.learning.fitted import Fitted
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy

MIN_DECIDED = 0.5
"""The deployed decision is the baseline if it is known for this share of the held-out rows."""


class HeldOutRows(BaseModel):
    """The rows on which models were chosen and reported."""

    total: int = 0
    validation: int = 0
    undecided: int = 0
    """Those with no deployed decision, where params name one."""
    weighted: bool = False
    labelled: Labelled = "all"
    unlabelled: int = 0
    """Test rows with no usable label."""
    ungrouped: int = 0
    """Test rows whose group is unknown, or too small to train on."""
    small_groups: int = 0
    """Groups with too few test rows for the impact ratio."""


@dataclass(frozen=True)
class Alternatives:
    goal: Goal
    conclusion: Conclusion = "not_searched"
    obstacle: str = ""
    """Why there was no search."""
    attribute: str = ""
    held_out: HeldOutRows = field(default_factory=HeldOutRows)
    deployed: dict[str, float] | None = None
    """The deployed decision's figures on all its rows, where it is the baseline."""
    cost_of_goal: float | None = None
    """Accuracy lost on validation rows, where all candidates that meet the goal lose too much."""
    effects: Effects | None = None
    champion: Champion | None = None
    models: pd.DataFrame = field(default_factory=published.MODELS.of)
    model_effects: pd.DataFrame = field(default_factory=published.MODEL_EFFECTS.of)
    model_groups: pd.DataFrame = field(default_factory=published.GROUPS.of)
    """Rows of groups.csv."""

    @property
    def verdict(self) -> str:
        return VERDICTS[self.conclusion]

    @property
    def baseline(self) -> Row | None:
        """Its row of models.csv, as are the next two."""
        return _marked(self.models, "baseline")

    @property
    def chosen(self) -> Row | None:
        """Chosen on validation rows. None too where the baseline already meets the goal."""
        return None if self.verdict == "already_met" else _marked(self.models, "chosen")

    @property
    def recommended(self) -> Row | None:
        """The chosen model, if the test rows confirm that it is fairer."""
        return _marked(self.models, "recommended")


def compare_models(
    fits: list[Fitted], dataset: Dataset, goal: Goal, columns: Columns, policy: Policy, seed: int
) -> Alternatives:
    preparation = dataset.preparation
    frames = (frame for frame in (dataset.frame, dataset.unlabelled) if frame is not None)
    everyone = pd.concat(frame.filter([schema.SPLIT, schema.DECISION]) for frame in frames)
    held_out = everyone[everyone[schema.SPLIT] != "train"]
    has_decision = schema.DECISION in held_out
    decided = has_decision and held_out[schema.DECISION].notna().mean() >= MIN_DECIDED
    validation, validation_frame = _part(dataset, "validation", decided)
    test, test_frame = _part(dataset, "test", decided)
    if not (validation.weight.any() and test.weight.any()):
        return Alternatives(goal, obstacle="no rows are left to choose or to test on")
    deployed = validation_frame[schema.DECISION].to_numpy(bool) if decided else None
    if dataset.labelled != "all" and deployed is not None and goal.approval_rate is None:
        # A model of approved people's outcomes would approve nearly everyone, and look fair.
        rate = float(np.average(deployed, weights=validation.weight))
        goal = goal.model_copy(update={"approval_rate": rate})
    choice = search(fits, validation, deployed, goal, test_size=len(test), seed=seed)

    scorer = Scorer(test)
    scores = [
        test_frame[schema.DECISION].to_numpy(float) if t.fit is DEPLOYED else scorer.score(t.fit)
        for t in choice.trials
    ]
    decisions = [s >= t.fit.threshold for t, s in zip(choice.trials, scores, strict=True)]
    models = measure_models(choice, scores, test, preparation.groups, goal, seed)
    baseline, whole = _marked(models, "baseline"), _deployed(dataset, goal) if decided else None
    assert baseline is not None
    conclusion = conclude(choice, baseline, _marked(models, "chosen"), goal, whole)
    models["recommended"] = models["chosen"] & (VERDICTS[conclusion] in RECOMMENDED)
    groupings = groupings_of(test_frame, columns)
    rates = [
        figure
        for trial, decision in zip(choice.trials, decisions, strict=True)
        for figure in rates_by_group(trial.fit, decision, test, groupings, columns, policy)
    ]
    sizes = np.bincount(test.group[test.group >= 0], minlength=len(preparation.groups))
    costly = choice.too_costly
    found = Alternatives(
        goal,
        conclusion,
        attribute=preparation.attribute,
        held_out=HeldOutRows(
            total=len(held_out),
            validation=len(validation),
            undecided=held_out[schema.DECISION].isna().sum() if has_decision else 0,
            weighted=np.ptp(test.weight) > 0,
            labelled=dataset.labelled,
            unlabelled=(test.label == UNKNOWN).sum(),
            ungrouped=(test.group < 0).sum(),
            small_groups=(~assessable(sizes, goal.min_group_size)).sum(),
        ),
        deployed=whole,
        cost_of_goal=choice.baseline.accuracy - costly.accuracy if costly else None,
        models=models,
        model_groups=figure_table(rates, policy),
    )
    if found.chosen is None:
        return found
    effects, table = effects_of(
        decisions[models["chosen"].argmax()],
        decisions[models["baseline"].argmax()],
        test,
        groupings,
        mitigated=preparation.attribute,
        level=goal.level,
        seed=seed,
    )
    return replace(found, effects=effects, model_effects=table)


def _part(dataset: Dataset, split: str, decided: bool) -> tuple[Rows, pd.DataFrame]:
    """All applicants or, with `decided`, those who have a deployed decision.

    Where labels follow the decision, none is used: accuracy on them would favour approving all.
    """
    rows, frame = dataset.applicants(split)
    if dataset.labelled != "all":
        rows = replace(rows, label=np.full(len(rows), UNKNOWN))
    kept = frame[schema.DECISION].notna().to_numpy() if decided else np.ones(len(frame), bool)
    return rows.take(kept), frame[kept]


def _deployed(dataset: Dataset, goal: Goal) -> dict[str, float]:
    groups, parts = dataset.preparation.groups, []
    for split in ("train", "validation", "test"):
        rows, frame = _part(dataset, split, decided=True)
        decision = frame[schema.DECISION].to_numpy(bool)
        parts.append(decision_counts(decision, rows.label, rows.group, rows.weight, groups))
    cells = sum(parts[1:], parts[0])
    figures = performance(cells, goal.level, goal.min_group_size)
    return figures | {"n": float(cells.total[..., 0].sum())}


def _marked(models: pd.DataFrame, mark: str) -> Row | None:
    return next(iter(models[models[mark]].to_dict("records")), None)
