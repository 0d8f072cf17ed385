"""Every candidate on the test rows: models.csv."""

import numpy as np
import pandas as pd

from reaudit.alternatives.goal import GAP_NAMES
from reaudit.alternatives.judging import Contender, Judge
from reaudit.alternatives.search import DEPLOYED, Choice, Trial
from reaudit.base import published
from reaudit.base.tables import Row
from reaudit.learning.classifiers import adjusted_score
from reaudit.learning.classifiers.points import ScoreScale
from reaudit.stats import gaps, quality

UNPRICED = (
    "figures that need everyone's outcome are undefined",
    "the bad rate's limits allow for the unknown outcomes of those swapped in",
)
_WHY_UNDEFINED = {
    "ddp": "gaps are undefined: fewer than two groups have test rows",
    "opportunity_gap": "the opportunity gap is undefined: a group has no favourable label",
    "deo": "DEO is undefined: a group lacks one of the labels",
    "impact_ratio": "the impact ratio is undefined: it needs two groups, and someone favoured",
    "f1": "F1 is undefined: no label or decision is favourable",
    "auc": "AUC is undefined: the test rows have one label only",
    "bad_rate": "the bad rate is undefined: no one with a label is favoured",
    "bad_rate_change": "the bad rate's change is undefined: one side favours no one with a label",
    "ratio_change": "the ratio's change is undefined: one side has no ratio",
    "validation_auc": "the validation AUC is undefined: it needs a score, and both labels",
    "score_parity": "score parity is undefined: it needs two groups with a mean score above 0",
    "validation_gap": "the validation gap is undefined: a group lacks the rows for it",
    "validation_impact_ratio": "the validation ratio is undefined: no one is favoured",
}


def measure_models(choice: Choice, contenders: list[Contender], judge: Judge) -> pd.DataFrame:
    """Build models.csv. `contenders` holds each trial's results on the test rows."""
    rows, table = judge.rows, []
    neighbours = quality.nearest_neighbours(rows.features, seed=judge.seed)
    for trial, contender in zip(choice.trials, contenders, strict=True):
        row = _described(trial, choice) | judge.figures(contender)
        if trial.fit is DEPLOYED:
            row |= {"access": "", "threshold": np.nan}
        elif trial.fit.form == "points":
            row["threshold"] *= ScoreScale.of(trial.fit.weights).sign
        elif (score := contender.score) is not None:
            row["score_parity"] = gaps.parity_of(
                judge.applicants.mitigated.means(score, rows.weight)
            )
            row["consistency"] = quality.consistency(score, neighbours, rows.weight)
        table.append(row | {"note": "; ".join(_notes(row, contender, judge))})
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
        "reversed_features": "; ".join(trial.reversed_features),
        "recommended": False,
        "chosen": trial is choice.chosen,
        "baseline": trial is choice.baseline,
        "validation_accuracy": trial.accuracy,
        "validation_auc": trial.auc,
        "validation_gap": trial.gap,
        "validation_impact_ratio": trial.impact_ratio,
    }


def _notes(row: Row, contender: Contender, judge: Judge) -> list[str]:
    notes = [row["flaw"]] if row["flaw"] else []
    if row["criterion"] and row["gap_change"] > 0:
        surely = "" if row["gap_change_low"] > 0 else ", though within noise"
        notes.append(f"widens the baseline's {GAP_NAMES[judge.goal.gap]} on test rows{surely}")
    if row["model"] == DEPLOYED.method:
        known = "decisions" if contender.score is None else "decisions and its ranking"
        notes.append(f"only its {known} are compared, and not what it reads")
    if row["model"] == adjusted_score.METHOD:
        notes.append("score parity and consistency are undefined for an adjusted score")
    return notes + why_undefined(row, contender, judge)


def why_undefined(row: Row, contender: Contender, judge: Judge) -> list[str]:
    if not judge.has_labels:
        return list(UNPRICED[: 1 + ("break_even" in row)])
    names = [name for name in _WHY_UNDEFINED if np.isnan(row.get(name, 0))]
    notes = [_WHY_UNDEFINED[n] for n in names if n != "auc" or contender.score is not None]
    if judge.baseline.score is None:
        notes.append("the deployed decision has no score, and so no AUC or KS to compare")
    return notes
