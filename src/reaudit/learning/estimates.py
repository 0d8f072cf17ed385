"""Estimated groups' probabilities among the rows that models see. No model reads them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from reaudit.base import rows as schema
from reaudit.disparity.estimate_checks import checked
from reaudit.disparity.estimated import Estimated, Estimates, estimates_of
from reaudit.settings.columns import Columns

_LEVEL = 0.95
_WILD = 5
"""Standardised inputs are clipped here, so that no outlier decides a person's probabilities."""


def usable_columns(names: Iterable[str], columns: Columns) -> list[str]:
    """The columns among `names` that belong to estimates which can tell groups apart."""
    return [
        name
        for name in names
        if name.startswith(schema.ESTIMATES)
        and not columns.protected[schema.source_name(name)].is_area_only
    ]


def frame_of(table: pa.Table) -> pd.DataFrame:
    """Convert ingested rows. Probabilities keep their Arrow type, which holds their errors."""
    return table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_struct(kind) else None
    )


def estimates_in(frame: pd.DataFrame) -> Estimates:
    """Every estimated attribute of rows that came from `frame_of`."""
    kept = (*schema.ESTIMATES, schema.WEIGHT)
    table = pa.table({name: pa.array(frame[name]) for name in frame if name.startswith(kept)})
    outcomes = frame.filter([schema.LABEL, schema.DECISION]).items()
    rates = {str(name): own.to_numpy(float, na_value=np.nan) for name, own in outcomes}
    return {name: checked(own, rates, {}, _LEVEL) for name, own in estimates_of([table]).items()}


def training_shares(estimated: Estimated, frame: pd.DataFrame, inputs: np.ndarray) -> np.ndarray:
    """Each row's weight in each group for a fairness penalty, as [group, row].

    Probabilities from names and ZIP codes alone would understate a model's gaps. They are updated
    for the encoded `inputs` and the outcomes, which makes them roughly calibrated for any function
    of those. They are too rough to report a figure from, which `stats.unmixing` is for.
    """
    outcomes = frame.filter([schema.LABEL, schema.DECISION]).to_numpy(float, na_value=np.nan)
    facts = np.hstack([np.clip(inputs, -_WILD, _WILD), outcomes == 0, outcomes == 1])
    return estimated.people.given(estimated.weight, sparse.csr_array(facts, dtype=float)).chance
