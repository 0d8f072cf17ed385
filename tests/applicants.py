"""Made-up applicants, for tests of classifiers and of the search among them."""

import numpy as np
import pandas as pd
from scipy.special import expit

from reaudit.alternatives.comparison import compare_models
from reaudit.alternatives.goal import Goal
from reaudit.base.workers import Workers
from reaudit.learning.applicants import Applicants
from reaudit.learning.classifiers.on_representations import fit_on_representation
from reaudit.learning.classifiers.registry import Job, train_fair
from reaudit.learning.dataset import Dataset, prepare
from reaudit.learning.representations.registry import ORIGINAL, ORIGINAL_P
from reaudit.settings.classify import Boosted, MeasureSettings
from reaudit.settings.columns import Columns
from reaudit.settings.normalize import Normalize
from reaudit.settings.policy import Policy

COLUMNS = Columns(label={"name": "repaid", "favourable": ["1"]}, protected={"sex": {}, "age": {}})
QUICK = Boosted(trees=30, folds=0, points=6, drop_proxies=0, kde_trees={"limited_points": 0})


def applicants(rows, *, groups=2, head_start=1.0, seed=0):
    """Ingested rows. Later groups earn more, and `district` gives the group away."""
    rng = np.random.default_rng(seed)
    group = rng.integers(groups, size=rows)
    income = rng.normal(size=rows) + head_start * (group / (groups - 1) - 0.5)
    sex = pd.Categorical([f"g{code:02}" for code in group])
    age = pd.Categorical(rng.choice(["old", "young"], rows))
    return pd.DataFrame(
        {
            "label": (rng.random(rows) < expit(3 * income)).astype(float),
            "feature:income": income,
            "feature:district": group + rng.normal(0, 0.25, rows),
            "feature:colour": pd.Categorical(rng.choice(["red", "green", "blue"], rows)),
            "group:sex": sex,
            "protected:sex": sex,
            "group:age": age,
            "protected:age": age,
        }
    )


def dataset_of(frame, seed=0):
    return Dataset.encode(*prepare(frame, COLUMNS, Normalize(), seed=seed))


def job_of(dataset, approval_rate=None, columns=COLUMNS, **measure):
    goal = MeasureSettings(approval_rate=approval_rate, **measure)
    return Job.of(dataset, 0, Workers()).toward(goal, Applicants.of(dataset, "train", columns), 50)


def candidates(dataset, settings=QUICK, approval_rate=None, **aims):
    ridges = [fit_on_representation(fit, dataset.train, 1.0) for fit in (ORIGINAL, ORIGINAL_P)]
    return ridges + train_fair("boosted", job_of(dataset, approval_rate, **aims), settings)


def compared(fits, dataset, columns=COLUMNS, **measure):
    """These applicants' gap closes only by reversing `district`, so that is allowed by default."""
    lenient = {
        "accuracy_to_spare": 0.1,
        "access": ["blind", "inferred"],
        "allow_reversed_features": True,
    }
    goal = Goal.of(MeasureSettings(**lenient | measure), Policy())
    return compare_models(fits, dataset, goal, columns, Policy(), 0)
