"""Every candidate on the test rows: models.csv."""

import numpy as np
import pandas as pd

from reaudit.alternatives.goal import GAP_NAMES, Goal
from reaudit.alternatives.search import DEPLOYED, Choice, Trial
from reaudit.base import published
from reaudit.base.tables import Row
from reaudit.disparity.performance import decision_counts, performance, with_limits
from reaudit.learning.dataset import Rows
from reaudit.stats import gaps, quality
from reaudit.stats.paired import gap_change, paired_sums, rate_change
from reaudit.stats.sums import cell_sums

_WHY_UNDEFINED = {
    "ddp": "gaps are undefined: fewer than two groups have test rows",
    "opportunity_gap": "the opportunity gap is undefined: a group has no favourable label",
    "deo": "DEO is undefined: a group lacks one of the labels",
    "impact_ratio": "the impact ratio is undefined: it needs two groups, and someone favoured",
    "f1": "F1 is undefined: no label or decision is favourable",
    "auc": "AUC is undefined: the test rows have one label only",
    "score_parity": "score parity is undefined: it needs two groups with a mean score above 0",
    "validation_gap": "the validation gap is undefined: a group lacks the rows for it",
    "validation_impact_ratio": "the validation ratio is undefined: no one is favoured",
}


def measure_models(
    choice: Choice, scores: list[np.ndarray], rows: Rows, groups: list[str], goal: Goal, seed: int
) -> pd.DataFrame:
    """`scores` has one entry for each trial. The deployed decision's is its 0 or 1."""
    neighbours = quality.nearest_neighbours(rows.features, seed=seed)
    pairs = list(zip(choice.trials, scores, strict=True))
    baseline = next(s >= t.fit.threshold for t, s in pairs if t is choice.baseline)
    table = []
    for trial, score in pairs:
        decision = score >= trial.fit.threshold
        cells = decision_counts(decision, rows.label, rows.group, rows.weight, groups)
        row = _described(trial, choice) | performance(cells, goal.level, goal.min_group_size)
        row |= _changes(decision, baseline, rows, goal, seed) | {"n": len(rows)}
        if trial is choice.baseline:
            row |= with_limits(accuracy_change=(0, 0, 0), gap_change=(0, 0, 0))
        if trial.fit is DEPLOYED:
            row |= {"access": "", "threshold": np.nan}
        else:
            row["auc"] = quality.auc(score, rows.label, rows.weight)
            row["score_parity"] = gaps.score_parity(score, rows.group, rows.weight)
            row["consistency"] = quality.consistency(score, neighbours, rows.weight)
        table.append(
            row
            | {"note": "; ".join(_notes(row, goal, has_labels=bool(rows.labelled_weight.any())))}
        )
    return published.MODELS.of(table)


def _described(trial: Trial, choice: Choice) -> Row:
    fit = trial.fit
    return {
        "model": fit.method,
        "setting": fit.setting,
        "access": fit.access,
        "criterion": fit.criterion,
        "threshold": fit.threshold,
        "flaw": fit.flaw,
        "recommended": False,
        "chosen": trial is choice.chosen,
        "baseline": trial is choice.baseline,
        "validation_accuracy": trial.accuracy,
        "validation_gap": trial.gap,
        "validation_impact_ratio": trial.impact_ratio,
    }


def _changes(
    decision: np.ndarray, baseline: np.ndarray, rows: Rows, goal: Goal, seed: int
) -> dict[str, float]:
    right = cell_sums(
        (decision == rows.label, baseline == rows.label), (2, 2), rows.labelled_weight
    )
    sums = paired_sums(decision, baseline, rows.label, rows.group, rows.weight)
    return with_limits(
        accuracy_change=rate_change(right, goal.level),
        gap_change=gap_change(sums, goal.criterion, goal.level, np.random.default_rng(seed)),
    )


def _notes(row: Row, goal: Goal, *, has_labels: bool) -> list[str]:
    notes = [row["flaw"]] if row["flaw"] else []
    if row["criterion"] and row["gap_change"] > 0:
        surely = "" if row["gap_change_low"] > 0 else ", though within noise"
        notes.append(f"widens the baseline's {GAP_NAMES[goal.gap]} on test rows{surely}")
    if row["model"] == DEPLOYED.method:
        notes.append("only its decisions are compared: not its scores, nor what it reads")
    if not has_labels:
        return [*notes, "figures that need everyone's outcome are undefined"]
    return notes + [why for name, why in _WHY_UNDEFINED.items() if np.isnan(row.get(name, 0))]
