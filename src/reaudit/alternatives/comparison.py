"""The search for a fairer model, from candidates to answer."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from reaudit.alternatives.challengers import compare_challengers
from reaudit.alternatives.champion import Champion
from reaudit.alternatives.effects import Effects, effects_of
from reaudit.alternatives.goal import Goal
from reaudit.alternatives.judging import Contender, Judge, decision_figures
from reaudit.alternatives.model_groups import rates_by_group
from reaudit.alternatives.model_table import measure_models
from reaudit.alternatives.reversals import COLUMNS, FeatureTest
from reaudit.alternatives.search import DEPLOYED, Choice, search
from reaudit.alternatives.verdict import RECOMMENDED, VERDICTS, Conclusion, conclude
from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.disparity.counts import Labelled
from reaudit.disparity.figures import figure_table
from reaudit.disparity.parity import assessable
from reaudit.disparity.performance import without_noise
from reaudit.learning.applicants import Applicants
from reaudit.learning.classifiers.adjusted_score import STAND_IN
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.dataset import UNKNOWN, Dataset, Rows, too_few_groups
from reaudit.learning.fitted import Fitted
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy


class HeldOutRows(BaseModel):
    """The rows on which models were chosen and reported."""

    total: int = 0
    validation: int = 0
    undecided: int = 0
    """Rows with no deployed decision, if params name one."""
    weighted: bool = False
    labelled: Labelled = "all"
    unlabelled: int = 0
    """Test rows with no usable label."""
    ungrouped: int = 0
    """Test rows whose group is unknown, or too small to train on."""
    small_groups: int = 0
    """Groups with too few test rows for the impact ratio."""
    left_out: list[str] = []
    """The estimated groups whose effective size is too small for the goal to cover them."""


@dataclass(frozen=True)
class Alternatives:
    goal: Goal
    conclusion: Conclusion = "not_searched"
    obstacle: str = ""
    """Why there was no search."""
    attribute: str = ""
    estimated: list[str] = field(default_factory=list)
    """The attributes, mitigated or not, whose groups are known only as probabilities."""
    held_out: HeldOutRows = field(default_factory=HeldOutRows)
    deployed: dict[str, float] | None = None
    """The deployed decision's figures on all its rows, if it is the baseline."""
    cost_of_goal: tuple[str, float] | None = None
    """The accuracy or AUC lost on validation rows, if meeting the goal always costs too much."""
    passed_over: list[str] = field(default_factory=list)
    """The attributes whose gaps ruled out a fairer choice, as in `Choice`."""
    reversing: list[str] = field(default_factory=list)
    """The features whose reversal ruled out a fairer choice."""
    leaks: list[str] = field(default_factory=list)
    """The features that give the label away."""
    taken_out: dict[str, float] = field(default_factory=dict)
    """The share of each feature's effect that the chosen adjusted score removes."""
    explained: float | None = None
    """The share of the deployed score's variance that the features explain."""
    rescored: list[str] = field(default_factory=list)
    """The features whose effect on the deployed score differs between the snapshots."""
    effects: Effects | None = None
    champion: Champion | None = None
    models: pd.DataFrame = field(default_factory=published.MODELS.of)
    model_effects: pd.DataFrame = field(default_factory=published.MODEL_EFFECTS.of)
    challengers: pd.DataFrame = field(default_factory=published.CHALLENGERS.of)
    challenger_models: pd.DataFrame = field(default_factory=published.MODELS.of)
    """The challengers' rows for models.csv, kept apart because they are not candidates."""
    model_groups: pd.DataFrame = field(default_factory=published.GROUPS.of)
    """The models' rows for groups.csv."""
    feature_effects: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    """Each feature's effect in each candidate, as `FeatureTest.effects` gives it."""

    @property
    def verdict(self) -> str:
        return VERDICTS[self.conclusion]

    @property
    def baseline(self) -> Row | None:
        """The baseline's row of models.csv."""
        return _marked(self.models, "baseline")

    @property
    def chosen(self) -> Row | None:
        """The row of the model chosen on validation rows. None if no choice is to be made."""
        is_void = self.conclusion in ("baseline_meets_goal", "label_leak")
        return None if is_void else _marked(self.models, "chosen")

    @property
    def recommended(self) -> Row | None:
        """The chosen model's row, if the test rows confirm that it is fairer."""
        return _marked(self.models, "recommended")

    @property
    def proposed(self) -> Row | None:
        """The recommended model's row, or that of a model that is proposed for a trial."""
        return self.chosen if self.conclusion == "choice_needs_trial" else self.recommended

    @property
    def unpriced(self) -> Row | None:
        """The chosen model's row, if it is fairer but too few outcomes are known for its cost."""
        chosen = self.chosen if self.conclusion == "cost_unknown" else None
        return chosen if chosen and self.goal.is_nearer(chosen) and not chosen["widens"] else None

    def effects_in(self, model: Row) -> list[Row]:
        """Each feature's effect in one model, with faults first and then the largest effects."""
        table = self.feature_effects
        own = table[(table["model"] == model["model"]) & (table["setting"] == model["setting"])]
        return sorted(own.to_dict("records"), key=lambda r: (not r["fault"], -r["plain_change"]))

    @property
    def shown_models(self) -> pd.DataFrame:
        """The models, with none marked as chosen if no choice is to be made."""
        return self.models.assign(chosen=False) if self.chosen is None else self.models

    @property
    def one_per_method(self) -> list[Row]:
        """Each method's chosen or baseline setting, or else its fairest on validation rows."""
        models = self.shown_models
        ranked = models.assign(
            passed_over=~(models["chosen"] | models["baseline"]),
            unusable=models["flaw"] != "",
            other_aim=models["criterion"] != self.goal.criterion,
        ).sort_values(["passed_over", "unusable", "other_aim", "validation_gap"])
        return list(ranked.drop_duplicates("model").sort_index().to_dict("records"))

    def with_challengers(
        self, baseline: Contender, name: str, columns: Columns, policy: Policy, seed: int
    ) -> Self:
        goal = self.goal if self.attribute else self.goal.among(baseline.applicants)
        table, models, rates = compare_challengers(baseline, name, goal, columns, policy, seed)
        groups = pd.concat([self.model_groups, figure_table(rates, policy)], ignore_index=True)
        return replace(
            self,
            goal=goal,
            estimated=baseline.applicants.estimated,
            challengers=table,
            challenger_models=models,
            model_groups=groups,
        )


def compare_models(
    fits: list[Fitted],
    dataset: Dataset,
    goal: Goal,
    columns: Columns,
    policy: Policy,
    seed: int,
    *,
    too_few: str = "",
) -> Alternatives:
    """Choose a model on the validation rows, and evaluate every candidate on the test rows.

    If `too_few` is given, it says why the test rows cannot confirm a choice, and none is made.
    """
    validation, test = (
        Applicants.of(dataset, part, columns, goal.min_group_size)
        for part in ("validation", "test")
    )
    if not (validation.rows.weight.any() and test.rows.weight.any()):
        return Alternatives(goal, obstacle="no rows are left to choose or to test on")
    goal = goal.among(validation, test)
    if not too_few and min(len(part.mitigated.names) for part in (validation, test)) < 2:
        rows = f"{goal.min_group_size:,} in both the validation and the test rows"
        too_few = too_few_groups(test.attribute, rows, test.mitigated.is_estimated)
    stand_in = next((fit for fit in fits if fit.form == STAND_IN), None)
    fits, leaks = [fit for fit in fits if fit is not stand_in], dataset.preparation.leaks
    names = dataset.preparation.names
    if leaks:
        flaw = f"it learnt from data in which {', '.join(leaks)} gives the label away"
        fits = [replace(fit, flaw=flaw) for fit in fits]
    people = _training_people(dataset, validation)
    tester = partial(FeatureTest.of, dataset, people, stand_in=stand_in, seed=seed)
    choice = search(fits, validation, goal, tester, test_size=len(test.rows), seed=seed)
    if too_few:
        choice = replace(choice, chosen=None, cost_of_goal=None, passed_over=[], reversing=[])
    scorer = Scorer(test.rows)
    contenders = [_contender(trial.fit, test, scorer) for trial in choice.trials]
    pairs = list(zip(choice.trials, contenders, strict=True))
    judge = Judge(next(c for trial, c in pairs if trial is choice.baseline), goal, seed)
    models = measure_models(choice, contenders, judge)
    baseline, whole = _marked(models, "baseline"), None
    assert baseline is not None
    if test.deployed is not None:
        whole = _deployed([Applicants.of(dataset, "train", columns), validation, test], goal)
    conclusion = conclude(choice, baseline, _marked(models, "chosen"), goal, whole)
    if too_few and conclusion not in ("baseline_meets_goal", "cost_unknown"):
        conclusion = "too_few_rows"
    if leaks and not (whole and conclusion == "baseline_meets_goal"):
        conclusion = "label_leak"
    models["recommended"] = models["chosen"] & (VERDICTS[conclusion] in RECOMMENDED)
    named = ((trial.fit.method, trial.fit.setting, contender) for trial, contender in pairs)
    rates = list(rates_by_group(named, columns, policy))
    found = Alternatives(
        goal,
        conclusion,
        obstacle=too_few,
        attribute=test.attribute,
        estimated=test.estimated,
        held_out=_held_out(dataset, validation, test, goal),
        deployed=whole,
        cost_of_goal=choice.cost_of_goal,
        passed_over=choice.passed_over,
        reversing=choice.reversing,
        leaks=leaks,
        taken_out=_taken_out(choice, names),
        explained=stand_in.facts["explained"] if stand_in else None,
        rescored=list(compress(names, stand_in.weights["has_changed"] if stand_in else ())),
        feature_effects=choice.feature_effects,
        models=models,
        model_groups=figure_table(rates, policy),
    )
    if whole is None and columns.challengers:
        name = choice.baseline.fit.method
        found = found.with_challengers(judge.baseline, name, columns, policy, seed)
    if found.chosen is None:
        return found
    effects, table = effects_of(contenders[models["chosen"].argmax()].decision, judge)
    return replace(found, effects=effects, model_effects=table)


def _training_people(dataset: Dataset, like: Applicants) -> Rows:
    rows, frame = dataset.applicants("train")
    return rows if like.deployed is None else rows.take(frame[schema.DECISION].notna().to_numpy())


def _taken_out(choice: Choice, names: list[str]) -> dict[str, float]:
    if choice.chosen is None or choice.chosen.fit.form != "points":
        return {}
    shares = choice.chosen.fit.weights["shares"]
    pairs = sorted(zip(names, shares, strict=True), key=lambda pair: -pair[1])
    return {name: float(share) for name, share in pairs if share}


def _contender(fit: Fitted, applicants: Applicants, scorer: Scorer) -> Contender:
    if fit is DEPLOYED:
        return Contender.deployed(applicants)
    score = scorer.score(fit)
    return Contender(applicants, score >= fit.threshold, score)


def _held_out(
    dataset: Dataset, validation: Applicants, test: Applicants, goal: Goal
) -> HeldOutRows:
    frames = (frame for frame in (dataset.frame, dataset.unlabelled) if frame is not None)
    everyone = pd.concat(frame.filter([schema.SPLIT, schema.DECISION]) for frame in frames)
    held_out, rows = everyone[everyone[schema.SPLIT] != "train"], test.rows
    found = HeldOutRows(
        total=len(held_out),
        validation=len(validation.rows),
        undecided=held_out.filter([schema.DECISION]).isna().to_numpy().sum(),
        weighted=np.ptp(rows.weight) > 0,
        labelled=dataset.labelled,
        unlabelled=(test.outcome == UNKNOWN).sum(),
    )
    if test.mitigated.is_estimated:
        names = test.groupings[test.attribute].names
        found.left_out = [name for name in names if name not in test.mitigated.names]
    else:
        sizes = np.bincount(rows.group[rows.group >= 0], minlength=len(test.groups))
        found.ungrouped = int((rows.group < 0).sum())
        found.small_groups = int((~assessable(sizes, goal.min_group_size)).sum())
    return found


def _deployed(parts: list[Applicants], goal: Goal) -> dict[str, float]:
    first, *others = (Contender.deployed(replace(part, min_size=0)).cells for part in parts)
    cells = without_noise(sum(others, first), goal.min_group_size)
    return decision_figures(cells, goal) | {"n": float(cells.total[..., 0].sum().round())}


def _marked(models: pd.DataFrame, mark: str) -> Row | None:
    return next(iter(models[models[mark]].to_dict("records")), None)
