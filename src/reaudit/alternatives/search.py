"""Chooses among the candidates. It sees validation rows and nothing else."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from reaudit.alternatives.goal import Goal
from reaudit.disparity.parity import assessable
from reaudit.learning.classifiers.flaws import flaw_of
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.dataset import UNKNOWN, Rows
from reaudit.learning.fitted import Fitted
from reaudit.stats.criteria import label_states, signed_gaps
from reaudit.stats.paired import plausible_weights
from reaudit.stats.proportions import divide
from reaudit.stats.sums import cell_sums

LIKELY = 0.9
"""A candidate is safe when it has this chance of meeting the whole goal on new rows."""
DEPLOYED = Fitted("deployed", "", "blind", {})


@dataclass(frozen=True)
class Trial:
    """A candidate, and how it did on validation rows."""

    fit: Fitted
    sums: np.ndarray
    """[group, label, decision, (rows, Σw, Σw²)], for known groups."""
    right: np.ndarray
    """1 for each row that it decides as labelled, else 0."""
    accuracy: float
    gap: float
    impact_ratio: float


@dataclass(frozen=True)
class Choice:
    trials: list[Trial]
    """The deployed decision first, if there is one."""
    baseline: Trial
    chosen: Trial | None
    too_costly: Trial | None
    """The most accurate candidate that meets the goal, where all that do lose too much."""
    goal_is_measurable: bool
    """Whether a model with no disparity at all would be seen to meet the goal."""


def search(
    fits: list[Fitted],
    rows: Rows,
    deployed: np.ndarray | None,
    goal: Goal,
    *,
    test_size: int,
    seed: int,
) -> Choice:
    """Choose the most accurate candidate that is likely to meet the goal on new rows too.

    One that only just meets it here would miss about half the time. Where no candidate is
    likely enough, the likeliest of those that meet it here is chosen.
    """
    scorer = Scorer(rows)
    trials = [_try(fit, scorer.score(fit), rows, goal) for fit in fits]
    if deployed is None:
        plain = [t for t in trials if t.fit.access == "blind" and not t.fit.criterion]
        baseline = max(plain, key=lambda trial: (not trial.fit.flaw, trial.accuracy))
    else:
        baseline = _trial(DEPLOYED, deployed, rows, goal)
        trials.insert(0, baseline)
    noise = 1 + len(rows) / test_size

    def chance(trial: Trial) -> float:
        change = trial.right - baseline.right
        room = trial.accuracy - baseline.accuracy + goal.accuracy_to_spare
        weight, mean = rows.labelled_weight, change[rows.label != UNKNOWN].mean()
        error = np.linalg.norm(weight * (change - mean)) / weight.sum()
        affords = ndtr(room / (error * np.sqrt(noise))) if error else 1.0
        return float(affords) * _chance_of_meeting(trial.sums, goal, noise, seed)

    meeting = [
        trial
        for trial in trials
        if not trial.fit.flaw
        and trial.fit.access in goal.access
        and goal.is_met(trial.gap, trial.impact_ratio)
        and trial is not baseline
    ]
    meeting.sort(key=lambda trial: -trial.accuracy)
    affordable = [t for t in meeting if goal.can_spare(t.accuracy - baseline.accuracy)]
    chosen = max(affordable, key=lambda trial: min(chance(trial), LIKELY), default=None)
    fair = _chance_of_meeting(_without_disparity(baseline.sums), goal, 1.0, seed)
    return Choice(
        trials,
        baseline,
        chosen,
        too_costly=meeting[0]
        if meeting and not affordable and rows.labelled_weight.any()
        else None,
        goal_is_measurable=bool(np.isfinite(baseline.gap) and fair >= 0.5),
    )


def threshold_for(score: np.ndarray, weight: np.ndarray, approval_rate: float) -> float:
    """The cut that comes nearest to the rate. It lies midway between two scores, never on one."""
    values, position = np.unique(score, return_inverse=True)
    above = 1 - np.cumsum(np.bincount(position, weight))[:-1] / weight.sum()
    if not len(above):
        return float(values[0])
    best = np.abs(above - approval_rate).argmin()
    return float(values[best : best + 2].mean())


def _try(fit: Fitted, score: np.ndarray, rows: Rows, goal: Goal) -> Trial:
    if goal.approval_rate is not None:
        fit = replace(fit, threshold=threshold_for(score, rows.weight, goal.approval_rate))
    decision = score >= fit.threshold
    flaws = [flaw_of(decision, rows, goal.approval_rate), fit.flaw]
    return _trial(replace(fit, flaw="; ".join(filter(None, flaws))), decision, rows, goal)


def _trial(fit: Fitted, decision: np.ndarray, rows: Rows, goal: Goal) -> Trial:
    shape = (int(rows.group.max()) + 2, label_states(rows.label), 2)
    sums = cell_sums((rows.group, rows.label, decision), shape, rows.weight)[:-1]
    sums = sums[sums[..., 1].sum(axis=(1, 2)) > 0]
    gap, impact_ratio = _disparity(sums[..., 1], sums, goal)
    right = (decision == rows.label).astype(np.int8)
    accuracy = divide((right * rows.weight).sum(), rows.labelled_weight.sum())
    return Trial(fit, sums, right, float(accuracy), float(gap), float(impact_ratio))


def _disparity(table: np.ndarray, sums: np.ndarray, goal: Goal) -> tuple[np.ndarray, np.ndarray]:
    """The gap and the impact ratio of [..., group, label, decision] weights."""
    if len(sums) < 2:
        undefined = np.full(table.shape[:-3], np.nan)
        return undefined, undefined
    large = assessable(sums[..., 0].sum(axis=(1, 2)), goal.min_group_size)
    rates = divide(table[..., 1].sum(axis=-1), table.sum(axis=(-2, -1)))[..., large]
    gap = np.abs(signed_gaps(table, goal.criterion)).sum(axis=-1)
    return gap, divide(rates.min(axis=-1), rates.max(axis=-1))


def _chance_of_meeting(sums: np.ndarray, goal: Goal, noise: float, seed: int) -> float:
    tables = plausible_weights(sums, np.random.default_rng(seed), noise=noise)
    return float(goal.is_met(*_disparity(tables, sums, goal)).mean())


def _without_disparity(sums: np.ndarray) -> np.ndarray:
    """The same groups, each decided like the whole."""
    sizes = sums.sum(axis=(1, 2), keepdims=True)
    return sizes * sums[..., 1:2].sum(axis=0) / sums[..., 1].sum()
