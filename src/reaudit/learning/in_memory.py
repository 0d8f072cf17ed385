"""What the normalize stage does, for ingested rows that are already in memory."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa

from reaudit.base import rows as schema
from reaudit.disparity.labelling import believed_labels, label_and_decision_rows, who_is_labelled
from reaudit.learning.copies import copies_in
from reaudit.learning.dataset import Dataset, prepare, split_unlabelled
from reaudit.settings.params import Params


def dataset_of(frame: pd.DataFrame, params: Params, seed: int) -> Dataset:
    """Split and encode rows that have a label column and a decision, without sampling them."""
    columns, settings = params.columns, params.normalize
    outcomes = pa.table(frame[[schema.LABEL, schema.DECISION]].astype("Int8"))
    labelled = who_is_labelled(label_and_decision_rows([outcomes]), params.policy)
    has_label = believed_labels(outcomes, labelled)
    rows, preparation = prepare(
        frame.assign(**{schema.LABEL: frame[schema.LABEL].where(has_label)}),
        columns,
        settings,
        seed=seed,
        min_people=params.report.suppress_below,
        copies=copies_in(frame),
    )
    dataset = Dataset(rows, preparation, labelled=labelled)
    if len(rows) == len(frame):
        return dataset
    others = split_unlabelled(frame[~has_label], preparation, columns, settings, seed=seed)
    return replace(dataset, unlabelled=others)
