"""Made-up loans whose true race is hidden, and in which one feature is a proxy for it."""

import numpy as np
import pandas as pd
import pyarrow as pa
from census_people import inferring, residents
from scipy.special import expit

from reaudit.learning.classifiers.scoring import score
from reaudit.learning.dataset import Dataset, prepare
from reaudit.learning.estimates import frame_of
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params

MIX = np.array([0.56, 0.25, 0.14, 0.04, 0.005, 0.005])
FEATURES = ["income", "tenure"]
COLUMNS = {
    "label": {"name": "repaid", "favourable": [1]},
    "protected": inferring()["protected"],
    "features": FEATURES,
}


def loans(rows, seed, *, proxy=1.5, place=0.0, **people):
    """`tenure` says a little about repayment, and is `proxy` lower for Black people.

    `place` is taken off it in a wholly Black ZIP area, and in proportion elsewhere.
    """
    random = np.random.default_rng(seed)
    frame = residents(rows, random, **{"mix": MIX} | people)
    income, tenure = random.normal(size=(2, rows))
    tenure -= proxy * (frame["race"] == "Black") + place * frame.pop("black_share")
    return frame.rename(columns={"race": "truth"}).assign(
        sex=random.choice(["female", "male"], rows),
        income=income.round(3),
        tenure=tenure.round(3),
        repaid=(random.random(rows) < expit(0.8 + 2 * income + 0.9 * tenure)).astype(int),
    )


def ingested(rows, columns=COLUMNS, **sections):
    """The rows as the ingest stage writes them, and their params."""
    params = parse_params({"columns": columns, **sections}, source="test")
    reader = SnapshotReader(rows, params.columns, params.ingest)
    return pa.concat_tables(reader), params


def dataset_of(rows, columns=COLUMNS, **sections):
    table, params = ingested(rows, columns, **sections)
    return Dataset.encode(
        *prepare(frame_of(table), params.columns, params.normalize, seed=0)
    ), params


def decisions(fit, threshold, dataset, rows):
    """A model's decisions on new people, from their features alone."""
    features = pd.DataFrame({f"feature:{name}": rows[name] for name in FEATURES})
    return score(fit, dataset.preparation.encode(features)) >= threshold


def true_ratio(decision, rows, group="Black"):
    return decision[rows["truth"] == group].mean() / decision[rows["truth"] == "White"].mean()
