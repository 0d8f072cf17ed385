"""Audits months in memory, carrying history as the pipeline does."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reaudit.base.tables import to_csv
from reaudit.disclosure.new_audit import disclosure_of
from reaudit.disparity.estimated import estimates_of
from reaudit.disparity.snapshot import measure_snapshot
from reaudit.monitoring.month import audit_month
from reaudit.monitoring.population import IngestedRows
from reaudit.monitoring.responses import matched, scopes_of, with_responses
from reaudit.reading.snapshot import SnapshotReader
from reaudit.records.history import FURTHER_MONTH_FILES, History, Month
from reaudit.records.scopes import response_key, scope_in
from reaudit.records.unit_key import UnitKey
from reaudit.report.brief import Brief
from reaudit.report.context import Context
from reaudit.report.facts import Facts
from reaudit.settings.loading import parse_params

KEY = UnitKey(bytes(32))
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


def said(result):
    """Every sentence of an `Audit`, or of the last audit of a `Months`."""
    brief = getattr(result, "brief", result)
    return " ".join([*brief.headline, *brief.details])


def compas_months(public_data):
    """ProPublica's filter, cut by screening month."""
    rows = pd.read_csv(public_data / "compas" / "compas-scores-two-years.csv")
    rows = rows[rows["days_b_screening_arrest"].between(-30, 30)]
    return dict(iter(rows.groupby(rows["compas_screening_date"].str[:7])))


class Months:
    def __init__(self, columns=DECIDED, **sections):
        self.history, self.responses, self.scopes = History(), [], {}
        self.set(columns, **sections)

    def set(self, columns=DECIDED, **sections):
        values = {"columns": columns, "monitor": {"simulations": 200}, **sections}
        self.params = parse_params(values, source="test")

    def audit(self, frame, name=None, sha256=None, features=True, words=True):
        """Returns the review and all exact tables, and adds the month to history.

        It keeps the brief, and the tables as they would be published.
        """
        name = name or f"m{len(self.history.months) + 1}"
        params = self.params.at(name)
        parts = list(SnapshotReader(frame, params.columns, params.ingest, features=features))
        measured, sha256 = measure_snapshot(parts, params), sha256 or name
        rows = IngestedRows(parts, len(frame), estimates_of(parts)) if features else None
        month = audit_month(name, measured, params, history=self.history, sha256=sha256, rows=rows)
        responses = matched(self.responses, self.scopes, month, self.history, must_match=True)
        self.disclosure = disclosure_of(name, measured, self.history, params, KEY)
        shown, stored = map(self.disclosure.result, (month, measured))
        self.scopes |= scopes_of(responses, self._scopes_seen() | self.scopes, shown, name)
        self.month = month = with_responses(month, responses, self.scopes, name, self.history)
        self.published = vars(stored) | vars(shown := replace(shown, review=month.review))
        if words:
            self.facts = Facts.of(Context(name, params), shown, stored)
            self.brief = Brief.of(self.facts)
        files = {
            "counts.csv": to_csv(stored.counts),
            **{n: to_csv(t) for n in FURTHER_MONTH_FILES if len(t := vars(stored)[n[:-4]])},
            "features.csv": to_csv(month.features),
            "memory.json": month.review.memory.model_dump_json(),
        }
        if len(measured.unit_sums):
            files["unit_sums.csv"] = to_csv(measured.unit_sums, digits=7)
        self.history.months.append(
            Month(snapshot=name, sha256=sha256, files=files, judging=params.judging)
        )
        return month.review, vars(measured) | vars(month)

    def _scopes_seen(self):
        """Of the responses, in the last audit."""
        if not (self.history.months and self.responses and hasattr(self, "published")):
            return {}
        name, rows = self.history.months[-1].snapshot, self.published["findings"].to_dict("records")
        scales = self.published["review"].memory.definitions.amounts
        seen = {response_key(r): scope_in(r, name, rows, scales) for r in self.responses}
        return {key: scope for key, scope in seen.items() if scope.findings}
