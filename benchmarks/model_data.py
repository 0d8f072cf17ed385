"""The public data sets, split and encoded as the pipeline does it."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from reaudit.base import rows as schema
from reaudit.base.workers import Workers
from reaudit.learning.applicants import Applicants
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.dataset import Dataset, prepare
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import load_params, parse_params
from reaudit.settings.params import Params

REPOSITORY = Path(__file__).resolve().parents[1]
CENSUS_ROWS = 20_000
FILES = {
    "compas": "compas/compas-scores-two-years.csv",
    "credit": "credit/default-of-credit-card-clients.csv",
    "census": "census-kdd/census-income.test.gz",
    "german": "german/german.data",
    "hmda-pricing": "hmda-pricing/hmda_train_preprocessed.zip",
}

# The rows and inputs of the KDE slides: ProPublica's filter, and the two largest groups.
_COMPAS = {
    "columns": {
        "label": {"name": "two_year_recid", "favourable": ["0"]},
        "protected": {"race": {}},
        "features": [
            *("age", "age_cat", "priors_count", "c_charge_degree"),
            *("juv_fel_count", "juv_misd_count", "juv_other_count"),
        ],
    },
    "ingest": {
        "keep": {
            "days_b_screening_arrest": {"at_least": -30, "at_most": 30},
            "race": {"one_of": ["African-American", "Caucasian"]},
        }
    },
}


def read(name: str, data: Path | None) -> tuple[pd.DataFrame, Params]:
    """All of Adult comes from the repository. Census is a seeded sample of its test file."""
    if name == "adult":
        params = load_params(REPOSITORY / "src/reaudit/scaffold/example.yaml")
        files = sorted((REPOSITORY / "data/snapshots").glob("adult-*"))
    else:
        assert data is not None
        files = [data / FILES[name]]
        params = (
            parse_params(_COMPAS, source=name)
            if name == "compas"
            else load_params(REPOSITORY / "examples" / name / "params.yaml")
        )
    frames = [SnapshotReader(file, params.columns, params.ingest).frame() for file in files]
    frame = pd.concat(frames, ignore_index=True)
    return frame.sample(CENSUS_ROWS, random_state=0) if name == "census" else frame, params


def splits(frame: pd.DataFrame, params: Params, count: int) -> Iterator[tuple[int, Dataset]]:
    """Seeds 0, 1, ... with their 60 / 20 / 20 splits."""
    for seed in range(count):
        yield seed, Dataset.encode(*prepare(frame, params.columns, params.normalize, seed=seed))


def with_first_attribute(frame: pd.DataFrame, params: Params) -> pd.DataFrame:
    others = list(params.columns.protected)[1:]
    return frame.drop(columns=[schema.GROUP + name for name in others])


def job_of(dataset: Dataset, params: Params, seed: int) -> Job:
    applicants = Applicants.of(dataset, "train", params.columns)
    job = Job.of(dataset, seed, Workers())
    return job.toward(params.measure, applicants, params.normalize.min_group_rows)
