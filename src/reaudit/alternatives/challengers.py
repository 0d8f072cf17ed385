"""Compares the user's own models, given as score columns, with the baseline: challengers.csv."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit.alternatives.goal import Goal
from reaudit.alternatives.judging import Contender, Judge
from reaudit.alternatives.model_groups import rates_by_group
from reaudit.alternatives.model_table import why_undefined
from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.disparity.counts import Labelled
from reaudit.learning.applicants import Applicants, is_mostly_decided
from reaudit.learning.classifiers.corrections import threshold_for
from reaudit.learning.dataset import UNKNOWN, Rows, with_answers_only
from reaudit.learning.estimates import frame_of
from reaudit.learning.groupings import RecordedGrouping, groupings_of
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy

MAX_ROWS = 1_000_000
READS = (
    *(schema.LABEL, schema.DECISION, schema.SCORE, schema.WEIGHT),
    *(schema.GROUP, schema.CHALLENGER),
)
"""The ingested columns that a comparison needs start with one of these, or are probabilities."""
SETTING = "challenger"
"""The `setting` that distinguishes a challenger from a built-in model of the same name."""
_OF_BOTH = ("approval_rate", "goal_ratio", "auc", "ks", "bad_rate", "accuracy")


def deployed_on_snapshot(
    batches: Iterable[pa.RecordBatch],
    *,
    rows: int,
    labelled: Labelled,
    columns: Columns,
    attribute: str,
    min_size: int,
    seed: int,
) -> Contender | None:
    """The deployed decision on the whole snapshot, or on a seeded sample of about MAX_ROWS.

    Nothing is fitted, so no rows need to be held out.
    """
    rng = np.random.default_rng(seed)
    sampled = [batch.filter(rng.random(len(batch)) < MAX_ROWS / rows) for batch in batches]
    frame = with_answers_only(frame_of(pa.Table.from_batches(sampled)), columns)
    groupings = groupings_of(frame, columns)
    if attribute not in groupings or not is_mostly_decided(frame):
        return None
    outcome = frame.reindex(columns=[schema.LABEL])[schema.LABEL].fillna(UNKNOWN).to_numpy(int)
    if labelled != "all":
        outcome = np.where(frame[schema.DECISION] == (labelled == "favoured"), outcome, UNKNOWN)
    weight = frame.get(schema.WEIGHT, pd.Series(1.0, frame.index)).to_numpy(float)
    label = outcome if labelled == "all" else np.full(len(frame), UNKNOWN)
    nothing, grouping = np.empty((len(frame), 0)), groupings[attribute]
    group = np.full(len(frame), UNKNOWN)
    if isinstance(grouping, RecordedGrouping):
        group = grouping.group
    people = Rows(nothing, nothing, group, label, weight)
    everyone = Applicants(
        people, outcome, frame, attribute, grouping.names, groupings, min_size=min_size
    )
    return Contender.deployed(everyone.decided(columns))


def compare_challengers(
    baseline: Contender, name: str, goal: Goal, columns: Columns, policy: Policy, seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[Row]]:
    """Return challengers.csv, and the challengers' rows for models.csv and groups.csv.

    Each challenger's threshold is set to match the baseline's approval rate.
    """
    table: list[Row] = []
    rates: list[Row] = []
    for column, settings in columns.challengers.items():
        row: Row = {"challenger": column, "baseline": name, "n": 0}
        row["attribute"] = baseline.applicants.attribute
        score = baseline.applicants.frame[schema.CHALLENGER + column].to_numpy(float)
        before = baseline.take(is_scored := ~np.isnan(score))
        score, weight = score[is_scored], before.applicants.rows.weight
        if obstacle := _obstacle(before, score):
            table.append(row | {"note": f"not compared: {obstacle}"})
            continue
        threshold = threshold_for(score, weight, np.average(before.decision, weights=weight))
        contender = Contender(before.applicants, score >= threshold, score)
        judge = Judge(before, goal, seed)
        row |= judge.figures(contender) | {"threshold": settings.sign * threshold}
        row |= {f"baseline_{k}": v for k, v in judge.figures(before).items() if k in _OF_BOTH}
        notes = why_undefined(row, contender, judge)
        if blank := int((~is_scored).sum()):
            notes.insert(0, f"rows where it gave no score ({blank:,}) are left out of both sides")
        table.append(row | {"note": "; ".join(notes)})
        rates += rates_by_group([(column, SETTING, contender)], columns, policy)
    found, models = pd.DataFrame(table), [_as_model(row) for row in table if row["n"]]
    return (
        published.CHALLENGERS.of(found.filter(published.CHALLENGERS.columns)),
        published.MODELS.of(pd.DataFrame(models).filter(published.MODELS.columns)),
        rates,
    )


def _as_model(row: Row) -> Row:
    notes = ["a challenger: challengers.csv has its baseline on the same rows", row["note"]]
    return row | {
        "model": row["challenger"],
        "setting": SETTING,
        **dict.fromkeys(("recommended", "chosen", "baseline"), False),
        "note": "; ".join(filter(None, notes)),
    }


def not_compared(columns: Columns, obstacle: str) -> pd.DataFrame:
    note = f"not compared: {obstacle}"
    return published.CHALLENGERS.of(
        [{"challenger": name, "n": 0, "note": note} for name in columns.challengers]
    )


def _obstacle(baseline: Contender, score: np.ndarray) -> str:
    counts = baseline.applicants.rows.weight > 0
    if not counts.any():
        return "it has no score on these rows"
    if not np.ptp(score[counts]):
        return "it gives everyone the same score"
    if len(np.unique(baseline.decision[counts])) < 2:
        return "the baseline gives the same decision to everyone that it scores"
    return ""
