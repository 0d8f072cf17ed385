"""Made-up people with a known bias, for the tests of representations and their studies."""

import numpy as np
import pandas as pd

from reaudit.learning.dataset import Dataset, prepare
from reaudit.settings.columns import Columns
from reaudit.settings.normalize import Normalize


def people(rows=1500, *, groups=2, bias=1.5, seed=0):
    """`skill` decides the label. `proxy` follows the group, and lifts the label by the bias."""
    rng = np.random.default_rng(seed)
    code = rng.integers(groups, size=rows)
    skill, proxy = rng.normal(size=rows), rng.normal(size=rows) + 2 * bias * code / (groups - 1)
    merit = 2 * skill + 0.7 * (proxy - proxy.mean()) + rng.normal(size=rows) / 2
    group = pd.Categorical([f"g{c}" for c in code])
    return pd.DataFrame(
        {
            "row": np.arange(rows) + 1,
            "label": (merit > 0).astype("int8"),
            "group:kind": group,
            "protected:kind": group,
            "feature:skill": skill,
            "feature:proxy": proxy,
            "feature:noise": rng.normal(size=rows),
            "feature:echo": skill + rng.normal(size=rows),
            "feature:region": pd.Categorical(rng.choice(["north", "south", "west"], rows)),
        }
    )


def dataset_of(frame, *, continuous=False, **normalize):
    protected = {"kind": {"bins": [0], "continuous": True} if continuous else {}}
    columns = Columns(label={"name": "y", "favourable": ["1"]}, protected=protected)
    return Dataset.encode(*prepare(frame, columns, Normalize(**normalize), seed=0))


def with_continuous_attribute(frame):
    amount = frame["feature:proxy"] - frame["feature:proxy"].mean() + frame["feature:noise"] / 2
    bins = pd.Categorical(np.where(amount < 0, "low", "high"))
    return frame.assign(**{"protected:kind": amount, "group:kind": bins})
