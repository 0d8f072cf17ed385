"""Chooses among the candidates. It sees validation rows and nothing else."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from reaudit.alternatives.goal import Goal
from reaudit.alternatives.judging import Contender, Judge
from reaudit.alternatives.reversals import FeatureTest
from reaudit.disparity.parity import assessable
from reaudit.learning.applicants import Applicants
from reaudit.learning.classifiers.adjusted_score import is_simpler
from reaudit.learning.classifiers.corrections import threshold_for
from reaudit.learning.classifiers.flaws import flaw_of
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.classifiers.trees import is_blind_trees
from reaudit.learning.dataset import UNKNOWN
from reaudit.learning.fitted import Fitted
from reaudit.stats.criteria import label_states, signed_gaps
from reaudit.stats.paired import plausible_weights
from reaudit.stats.proportions import divide
from reaudit.stats.swap_sets import SwapSet

LIKELY = 0.9
"""A candidate counts as safe if it has this probability of meeting the goal on new rows."""
NEARLY_BEST = 0.9
"""If no model meets the goal, those with this share of the best improvement compete on AUC."""
NEAR_TIE = 0.002
"""Within this much AUC, boosted trees with no protected input win: they run without reaudit."""
DEPLOYED = Fitted("deployed", "", "blind", {})


@dataclass(frozen=True)
class Trial:
    """A candidate, and how it did on validation rows."""

    fit: Fitted
    contender: Contender
    sums: np.ndarray
    """[group, label, decision, sum], as `Grouping.sums` gives them."""
    is_reference: np.ndarray
    accuracy: float
    gap: float
    impact_ratio: float
    goal_ratio: float
    reversed_features: tuple[str, ...] = ()
    swaps: SwapSet | None = None

    @property
    def auc(self) -> float:
        return self.contender.ranking.auc

    @property
    def merit(self) -> tuple[float, ...]:
        if self.swaps:
            return (-self.swaps.modelled_change,)
        return tuple(np.nan_to_num([self.auc + NEAR_TIE * is_blind_trees(self.fit), self.accuracy]))


@dataclass(frozen=True)
class Choice:
    trials: list[Trial]
    """Every candidate, starting with the deployed decision if there is one."""
    baseline: Trial
    chosen: Trial | None
    cost_of_goal: tuple[str, float] | None
    """The metric (accuracy or AUC) and its loss, if meeting the goal always costs too much."""
    passed_over: list[str]
    """The attributes whose gaps would widen under a rejected model that is nearer the goal."""
    goal_is_measurable: bool
    """Whether a model with no disparity at all would be seen to meet the goal."""
    feature_effects: pd.DataFrame
    """The result of `FeatureTest.effects`."""
    reversing: list[str]
    """The features that a rejected model, which is nearer the goal, reverses."""


def search(
    fits: list[Fitted],
    applicants: Applicants,
    goal: Goal,
    feature_test: Callable[[list[Fitted]], FeatureTest],
    *,
    test_size: int,
    seed: int,
) -> Choice:
    """Choose the candidate of highest AUC that is likely to meet the goal on new rows too.

    One that only just meets it here would miss about half the time. Where no candidate is
    likely enough, the likeliest of those that meet it here is chosen, and where none meets it,
    the best improvement. None is chosen that clearly widens a group's gap, or reverses a feature.
    `feature_test` makes that test from the plain models.
    """
    scorer = Scorer(applicants.rows)
    trials = [_try(fit, scorer.score(fit), applicants, goal) for fit in fits]
    effects = feature_test(_plain_models(fits)).effects([trial.fit for trial in trials])
    faults = effects[effects["fault"] != ""].groupby(["model", "setting"])["feature"].agg(tuple)
    trials = [
        replace(t, reversed_features=faults.get((t.fit.method, t.fit.setting), ())) for t in trials
    ]
    # Limited trees were trained to the rule at a slightly different cut, and may now just miss it.
    trials = [t for t in trials if not (t.reversed_features and t.fit.form == "rescaled")]
    if applicants.deployed is None:
        plain = [trial for trial in trials if _is_plain(trial.fit)]
        baseline = max(plain, key=lambda t: (not t.fit.flaw, _keeps_order(t.fit, goal), t.merit))
    else:
        trials.insert(0, baseline := _trial(DEPLOYED, Contender.deployed(applicants), goal))
    judge = Judge(baseline.contender, goal, seed)
    trials = [t if t is baseline else replace(t, swaps=judge.swap_set(t.contender)) for t in trials]
    usable = [
        trial
        for trial in sorted(trials, key=lambda trial: trial.merit, reverse=True)
        if trial is not baseline
        and not trial.fit.flaw
        and trial.fit.access in goal.access
        and _keeps_order(trial.fit, goal)
    ]
    widened = {id(trial): judge.guard.widened(trial.contender.decision) for trial in usable}
    allowed = [t for t in usable if goal.allow_reversed_features or not t.reversed_features]
    affordable = [trial for trial in allowed if not _overspent(trial, baseline, judge)]
    noise = 1 + len(applicants.rows) / test_size

    def choose(among: list[Trial]) -> Trial | None:
        kept = [t for t in among if not (widened[id(t)] or _overspent(t, baseline, judge))]
        best = _most_promising(kept, baseline, judge, noise) or _best(kept, baseline, judge, noise)
        return best and _simplest(best, kept, baseline, judge)

    chosen, costly, passed_over, reversing = choose(allowed), None, [], []
    if chosen is None or not _meets(chosen, goal):
        tempting = _best(affordable, baseline, judge, noise)
        passed_over = [attribute for attribute, _ in widened.get(id(tempting), [])]
        meeting = [t for t in allowed if _meets(t, goal) and not widened[id(t)]]
        costly = _overspent(meeting[0], baseline, judge) if meeting else None
        other = choose(usable) or baseline
        if _distance(other, goal) < _distance(chosen or baseline, goal):
            reversing = list(other.reversed_features)
    fair = replace(baseline, sums=_without_disparity(baseline.sums))
    is_measurable = np.isfinite(baseline.gap) and _chance_of_meeting(fair, goal, 1.0, seed) >= 0.5
    return Choice(
        trials,
        baseline,
        chosen,
        costly,
        list(dict.fromkeys(passed_over)),
        bool(is_measurable),
        effects,
        reversing,
    )


def _is_plain(fit: Fitted) -> bool:
    return fit.access == "blind" and not fit.criterion


def _plain_models(fits: list[Fitted]) -> list[Fitted]:
    """The blind models with no fairness term that read the features themselves, trees first."""
    plain = [fit for fit in fits if _is_plain(fit) and not (fit.base and fit.base.weights)]
    return sorted(plain, key=is_blind_trees, reverse=True)


def _most_promising(
    trials: list[Trial], baseline: Trial, judge: Judge, noise: float
) -> Trial | None:
    """The choice where only approved people have outcomes, unless every model is expected to lose.

    It has the highest gain in fairness times its `SwapSet.promise`.
    """
    goal = judge.goal
    expected = [
        ((_distance(baseline, goal) - _distance(trial, goal)) * trial.swaps.promise(noise), trial)
        for trial in trials
        if trial.swaps
    ]
    ranked = sorted((pair for pair in expected if pair[0] > 0), key=lambda pair: -pair[0])
    return next((t for _, t in ranked if goal.is_nearer(judge.figures(t.contender))), None)


def _best(trials: list[Trial], baseline: Trial, judge: Judge, noise: float) -> Trial | None:
    """The trial likeliest to meet the goal, or else the best of those that improve most.

    `trials` must be sorted by merit, best first.
    """
    goal = judge.goal
    if meeting := [trial for trial in trials if _meets(trial, goal)]:
        return max(meeting, key=lambda trial: min(_chance(trial, baseline, judge, noise), LIKELY))
    start, best, near = _distance(baseline, goal), 0.0, []
    gains = [(start - _distance(trial, goal), trial) for trial in trials]
    for gain, trial in sorted((pair for pair in gains if pair[0] > 0), key=lambda pair: -pair[0]):
        if gain >= NEARLY_BEST * best and goal.is_nearer(judge.figures(trial.contender)):
            best = max(best, gain)
            near.append(trial)
    return max(near, key=lambda trial: trial.merit, default=None)


def _simplest(chosen: Trial, trials: list[Trial], baseline: Trial, judge: Judge) -> Trial:
    """The best adjusted score that is simpler than `chosen` and about as fair, or else `chosen`.

    It must cost no more than `chosen`, or than the baseline. Without this, sampling error would
    replace the user's model or change more features, each of which they would have to defend.
    """
    goal, least = judge.goal, min(chosen.merit, (0.0,) if chosen.swaps else baseline.merit)
    is_safe = chosen.swaps is not None and chosen.swaps.is_safe
    for rival in trials:
        if (
            is_simpler(rival.fit, chosen.fit)
            and rival.merit >= least
            and (not is_safe or (rival.swaps and rival.swaps.is_safe))
            and goal.is_nearer(judge.figures(rival.contender))
            and not goal.is_nearer(
                Judge(rival.contender, goal, judge.seed).figures(chosen.contender)
            )
        ):
            return _simplest(rival, trials, baseline, judge)
    return chosen


def _distance(trial: Trial, goal: Goal) -> float:
    return goal.shortfall(trial.gap, trial.goal_ratio)


def _meets(trial: Trial, goal: Goal) -> bool:
    return bool(goal.is_met(trial.gap, trial.goal_ratio))


def _keeps_order(fit: Fitted, goal: Goal) -> bool:
    """Whether the model respects the goal's monotone constraints, as only boosted trees can."""
    return not goal.monotone or is_blind_trees(fit)


def _overspent(trial: Trial, baseline: Trial, judge: Judge) -> tuple[str, float] | None:
    auc_change = trial.auc - baseline.auc if judge.has_labels else np.nan
    changes = {"accuracy": trial.accuracy - baseline.accuracy, "AUC": auc_change}
    if trial.swaps:
        changes["accuracy"] = trial.swaps.modelled_accuracy_change
    name = judge.goal.overspent(*changes.values())
    return (name, -changes[name]) if name else None


def _chance(trial: Trial, baseline: Trial, judge: Judge, noise: float) -> float:
    """The probability of meeting the goal on test rows, within the allowed losses."""
    goal, rows = judge.goal, judge.rows
    chance = _chance_of_meeting(trial, goal, noise, judge.seed)
    if not judge.has_labels:
        return chance
    ours, theirs = (t.contender.decision == rows.label for t in (trial, baseline))
    change, weight = ours.astype(int) - theirs, rows.labelled_weight
    error = np.linalg.norm(weight * (change - change[rows.label != UNKNOWN].mean())) / weight.sum()
    prices = [(trial.accuracy - baseline.accuracy + goal.accuracy_to_spare, error)]
    if goal.auc_to_spare is not None:
        moved = trial.contender.ranking.influence - baseline.contender.ranking.influence
        prices.append((trial.auc - baseline.auc + goal.auc_to_spare, np.linalg.norm(moved)))
    return chance * float(np.prod([ndtr(room / (e * noise**0.5)) for room, e in prices if e > 0]))


def _try(fit: Fitted, score: np.ndarray, applicants: Applicants, goal: Goal) -> Trial:
    rows = applicants.rows
    if goal.approval_rate is not None:
        fit = replace(fit, threshold=threshold_for(score, rows.weight, goal.approval_rate))
    decision = score >= fit.threshold
    flaw = "; ".join(filter(None, [flaw_of(decision, rows, goal.approval_rate), fit.flaw]))
    return _trial(replace(fit, flaw=flaw), Contender(applicants, decision, score), goal)


def _trial(fit: Fitted, contender: Contender, goal: Goal) -> Trial:
    applicants, decision = contender.applicants, contender.decision
    rows, grouping = applicants.rows, applicants.mitigated
    sums = grouping.sums((rows.label, decision), (label_states(rows.label), 2), rows.weight)
    present = sums[..., 1].sum(axis=(1, 2)) > 0
    sums, is_reference = sums[present], goal.is_reference(grouping.names)[present]
    accuracy = divide((decision == rows.label) @ rows.weight, rows.labelled_weight.sum())
    gap, ratio, goal_ratio = map(float, _disparity(sums[..., 1], sums, is_reference, goal))
    return Trial(fit, contender, sums, is_reference, float(accuracy), gap, ratio, goal_ratio)


def _disparity(
    table: np.ndarray, sums: np.ndarray, is_reference: np.ndarray, goal: Goal
) -> tuple[np.ndarray, ...]:
    """The gap, the impact ratio and the goal's ratio, of [..., group, label, decision] weights."""
    if len(sums) < 2:
        return (np.full(table.shape[:-3], np.nan),) * 3
    large = assessable(sums[..., 0].sum(axis=(1, 2)), goal.min_group_size)
    rates = divide(table[..., 1].sum(axis=-1), table.sum(axis=(-2, -1)))[..., large].clip(0, 1)
    gap = np.abs(signed_gaps(table, goal.criterion)).sum(axis=-1)
    lowest, highest = rates.min(axis=-1), rates.max(axis=-1)
    ratio = goal_ratio = divide(lowest, highest)
    if is_reference[large].any():
        reference = rates[..., is_reference[large].argmax()]
        goal_ratio = np.fmin(divide(lowest, reference), divide(reference, highest))
    return gap, ratio, goal_ratio


def _chance_of_meeting(trial: Trial, goal: Goal, noise: float, seed: int) -> float:
    tables = plausible_weights(trial.sums, np.random.default_rng(seed), noise=noise)
    gap, _, ratio = _disparity(tables, trial.sums, trial.is_reference, goal)
    return float(goal.is_met(gap, ratio).mean())


def _without_disparity(sums: np.ndarray) -> np.ndarray:
    """The table that the same groups would have if each were decided like the whole population."""
    sizes = sums.sum(axis=(1, 2), keepdims=True)
    return sizes * sums[..., 1:2].sum(axis=0) / sums[..., 1].sum()
