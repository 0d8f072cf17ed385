"""Made-up loans whose true race is hidden, and in which one feature is a proxy for it."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

from reaudit.alternatives.comparison import compare_models
from reaudit.alternatives.goal import Goal
from reaudit.base.workers import Workers
from reaudit.learning.applicants import Applicants
from reaudit.learning.classifiers.registry import Job, train_fair
from reaudit.learning.classifiers.scoring import score
from reaudit.learning.dataset import Dataset, prepare
from reaudit.learning.estimates import frame_of
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.loading import parse_params
from tests.census_people import inferring, residents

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


def searched(rows, columns=COLUMNS, methods=("boosted",), **sections):
    """Run the search as the stages do, without the true race. Also returns the models and rows."""
    params = parse_params({"columns": columns, **sections}, source="test")
    columns, least = params.columns, params.normalize.min_group_rows
    table = pa.concat_tables(SnapshotReader(rows.drop(columns="truth"), columns, params.ingest))
    dataset = Dataset.encode(*prepare(frame_of(table), columns, params.normalize, seed=0))
    job = Job.of(dataset, 0, Workers()).toward(
        params.measure, Applicants.of(dataset, "train", columns), least
    )
    fits = [fit for m in methods for fit in train_fair(m, job, getattr(params.train_fair, m))]
    goal = Goal.of(params.measure, params.policy)
    return compare_models(fits, dataset, goal, columns, params.policy, 0), fits, dataset


def decisions(row, fits, dataset, rows):
    """The decisions of a row of models.csv on new people, from their features alone."""
    (fit,) = (f for f in fits if (f.method, f.setting) == (row["model"], row["setting"]))
    features = pd.DataFrame({f"feature:{name}": rows[name] for name in FEATURES})
    features["group:sex"] = features["protected:sex"] = rows["sex"]
    return score(fit, dataset.preparation.encode(features)) >= row["threshold"]


def true_ratio(decision, rows, group="Black"):
    return decision[rows["truth"] == group].mean() / decision[rows["truth"] == "White"].mean()
