"""Reads the normalize stage's output, for the stages that follow it."""

import pandas as pd

from reaudit.learning.dataset import Dataset, Preparation
from reaudit.tasks.stage import Stage


def load_dataset(stage: Stage) -> Dataset:
    """Check `stage.skipped("normalize")` first."""
    folder = stage.input("normalize")
    preparation = Preparation.model_validate_json((folder / "preparation.json").read_bytes())
    return Dataset.encode(pd.read_parquet(folder / "rows.parquet"), preparation)
