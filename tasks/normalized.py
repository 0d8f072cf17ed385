"""Reads the normalize stage's output, for the stages that follow it."""

from dataclasses import replace

import pandas as pd

from reaudit.learning.dataset import Dataset, Preparation
from reaudit.learning.summary import Normalized
from reaudit.tasks.results import read_result
from reaudit.tasks.stage import Stage

UNLABELLED = "unlabelled.parquet"


def load_dataset(stage: Stage, *, with_unlabelled: bool = False) -> Dataset:
    """Load the normalize stage's dataset. Check `stage.skipped("normalize")` first."""
    folder = stage.input("normalize")
    preparation = Preparation.model_validate_json((folder / "preparation.json").read_bytes())
    dataset = Dataset.encode(pd.read_parquet(folder / "rows.parquet"), preparation)
    if not (with_unlabelled and (folder / UNLABELLED).exists()):
        return dataset
    labelled = read_result(folder, Normalized).labelled
    return replace(dataset, unlabelled=pd.read_parquet(folder / UNLABELLED), labelled=labelled)
