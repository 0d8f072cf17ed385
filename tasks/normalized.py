"""The normalize stage's rows on disk, for the stages that follow it."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from reaudit.base import rows as schema
from reaudit.learning.dataset import Dataset, Preparation
from reaudit.learning.estimates import frame_of
from reaudit.learning.summary import Normalized
from reaudit.tasks.results import read_result
from reaudit.tasks.stage import Stage

UNLABELLED = "unlabelled.parquet"
BY_GROUP = "by_group"
"""The part of the stage that is skipped if the work of others needs each person's group."""


def save_rows(frame: pd.DataFrame, path: Path) -> None:
    # Without pandas's own metadata, from which it cannot restore a column of probabilities.
    table = pa.Table.from_pandas(frame, preserve_index=False)
    pq.write_table(table.replace_schema_metadata(), path)


def load_dataset(
    stage: Stage, *, with_unlabelled: bool = False, with_estimates: bool = False
) -> Dataset:
    """Load the normalize stage's dataset. Check `stage.skipped("normalize")` first."""
    folder = stage.input("normalize")

    def read(name: str) -> pd.DataFrame:
        names = pq.read_schema(folder / name).names
        kept = names if with_estimates else schema.without_probabilities(names)
        return frame_of(pq.read_table(folder / name, columns=kept))

    preparation = Preparation.model_validate_json((folder / "preparation.json").read_bytes())
    dataset = Dataset.encode(read("rows.parquet"), preparation)
    if not (with_unlabelled and (folder / UNLABELLED).exists()):
        return dataset
    labelled = read_result(folder, Normalized).labelled
    return replace(dataset, unlabelled=read(UNLABELLED), labelled=labelled)
