"""Audits months in memory, carrying history as the pipeline does."""

import numpy as np
import pandas as pd

from reaudit.base.tables import to_csv
from reaudit.disparity.tally import COUNTS_FORMAT
from reaudit.monitoring.memory import Definitions
from reaudit.monitoring.movement import movement_tables
from reaudit.monitoring.review import review_month
from reaudit.monitoring.timeline import Timeline
from reaudit.quick_audit import measured
from reaudit.reading.snapshot import SnapshotReader
from reaudit.records.history import History, Month
from reaudit.settings.loading import parse_params

DECIDED = {
    "decision": {"name": "decided", "favourable": [1]},
    "protected": {"group": {"reference": "A"}},
}
COMPAS = {
    "label": {"name": "two_year_recid", "favourable": [0], "words": "not charged again"},
    "decision": {"name": "decile_score", "below": 5, "words": "rated low risk"},
    "protected": {
        "race": {"reference": "Caucasian"},
        "sex": {"reference": "Male"},
        "age": {"bins": [25, 46], "reference": "25 to 45"},
    },
    "intersections": [["race", "sex"]],
    "features": ["priors_count", "c_charge_degree", "juv_fel_count", "juv_misd_count"],
}


def people(**groups):
    """people(A=(48, 80)) is 80 people of group A, of whom 48 get the favourable decision."""
    rows = [
        (group, int(person < favoured))
        for group, (favoured, size) in groups.items()
        for person in range(size)
    ]
    return pd.DataFrame(rows, columns=["group", "decided"])


def figure(table, **key):
    """The one row of a table with these values."""
    rows = table[np.all([table[name] == value for name, value in key.items()], axis=0)]
    assert len(rows) == 1, rows
    return rows.iloc[0]


def compas_months(public_data):
    """ProPublica's filter, cut by screening month."""
    rows = pd.read_csv(public_data / "compas" / "compas-scores-two-years.csv")
    rows = rows[rows["days_b_screening_arrest"].between(-30, 30)]
    return dict(iter(rows.groupby(rows["compas_screening_date"].str[:7])))


class Months:
    def __init__(self, columns=DECIDED, **sections):
        self.history = History()
        self.set(columns, **sections)

    def set(self, columns=DECIDED, **sections):
        values = {"columns": columns, "monitor": {"simulations": 200}, **sections}
        self.params = parse_params(values, source="test")

    def audit(self, frame, name=None, sha256=None):
        """Returns the review and all tables, and adds the month to history."""
        params, name = self.params, name or f"m{len(self.history.months) + 1}"
        parts = list(SnapshotReader(frame, params.columns, params.ingest))
        tables = measured(parts, params)
        definitions = Definitions.of(params.columns, params.ingest)
        timeline = Timeline.of(name, sha256 or name, tables["counts"], definitions, self.history)
        reviewed = review_month(timeline, definitions, params)
        tables |= reviewed.tables
        tables |= movement_tables(timeline, self.history, parts, len(frame), params)
        files = {
            "counts.csv": to_csv(tables["counts"].assign(format=COUNTS_FORMAT)),
            "features.csv": to_csv(tables["features"]),
            "memory.json": reviewed.review.memory.model_dump_json(),
        }
        self.history.months.append(Month(snapshot=name, sha256=sha256 or name, files=files))
        return reviewed.review, tables
