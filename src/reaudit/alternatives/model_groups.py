"""Each model's rates by group, in the form of groups.csv."""

import numpy as np
import pandas as pd
import pyarrow as pa

from reaudit import rows as schema
from reaudit.metrics.counting import Tally, counts_table, tally_part
from reaudit.metrics.groups import group_figures
from reaudit.settings.columns import Columns, Outcome
from reaudit.settings.policy import Policy

METRICS = [
    "favourable_rate",
    "impact_ratio",
    "true_positive_rate",
    "false_positive_rate",
    "precision",
]


def countable(rows: pa.Table) -> pa.Table:
    """The groups, label and weight, without the deployed decision."""
    kept = (schema.LABEL, schema.WEIGHT)
    return rows.select([c for c in rows.column_names if c in kept or c.startswith(schema.GROUP)])


def tally_decisions(people: pa.Table, decision: np.ndarray) -> Tally:
    """`people` is from `countable`."""
    return tally_part(people.append_column(schema.DECISION, pa.array(decision.astype(np.int8))))


def counts_of(tally: Tally, columns: Columns) -> pd.DataFrame:
    return counts_table(tally, _with_a_decision(columns))


def rates_by_group(
    counts: pd.DataFrame, model: str, setting: str, columns: Columns, policy: Policy
) -> pd.DataFrame:
    figures = group_figures(counts, _with_a_decision(columns), policy)
    wanted = (figures["subject"] == "decision") & figures["metric"].isin(METRICS)
    return figures[wanted].assign(subject=model, setting=setting)


def _with_a_decision(columns: Columns) -> Columns:
    decision = Outcome.model_validate({"name": "model", "favourable": ["1"]})
    return columns.model_copy(update={"strata": [], "decision": decision})
