"""People count once."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from months import DECIDED, Months, figure, people, said

from reaudit import audit
from reaudit.disparity.people import IdTally, People, overlapping

WITH_ID = {**DECIDED, "id": "id"}
WARNING = people(A=(105, 150), B=(74, 150))


def with_ids(rows, start=0):
    return rows.assign(id=[f"person-{start + row}" for row in range(len(rows))])


def people_of(numbers):
    return People.of(IdTally.of(pa.chunked_array([[f"p{number}" for number in numbers]])))


def test_the_same_people_each_month_are_not_pooled():
    months = Months(WITH_ID)
    for _ in range(6):
        review, tables = months.audit(with_ids(WARNING))
    assert (review.verdict, set(tables["findings"]["window"])) == ("warning", {""})
    assert tables["history"]["n"].max() == 150
    assert "appear again later, so those snapshots are not pooled" in said(months)
    assert "person-" not in json.dumps(months.history.model_dump())


@pytest.mark.parametrize(("step", "policy"), [(300, {}), (0, {"assumed": ["new_people"]})])
def test_other_people_are_pooled(step, policy):
    months = Months(WITH_ID, policy=policy)
    for month in range(3):
        review, tables = months.audit(with_ids(WARNING, step * month))
    assert (review.verdict, figure(tables["findings"], window="3")["n"]) == ("action", 450)


@pytest.mark.parametrize("columns", [DECIDED, WITH_ID])
def test_a_corrected_file_takes_the_place_of_the_first(columns):
    months = Months(columns, policy={"windows": [2]})
    months.audit(with_ids(WARNING), "2026-01")
    review, _ = months.audit(with_ids(WARNING), "2026-01_corrected")
    assert (review.verdict, list(review.periods)) == ("warning", [""])
    assert "2026-01_corrected covers the same period as 2026-01" in said(months)
    review, _ = months.audit(with_ids(WARNING, 1000), "2026-02")
    assert review.periods["2"] == ["2026-01_corrected", "2026-02"]


def test_ids_show_that_a_second_file_of_a_month_holds_other_people():
    months = Months(WITH_ID, policy={"windows": [2]})
    months.audit(with_ids(WARNING), "2026-01")
    assert "2" in months.audit(with_ids(WARNING, 1000), "2026-01_online")[0].periods


def test_repeating_every_row_adds_no_certainty():
    once = audit(with_ids(WARNING), WITH_ID)
    thrice = audit(pd.concat([with_ids(WARNING)] * 3), WITH_ID)
    for table in ("findings", "groups"):
        first, second = (getattr(result, table) for result in (once, thrice))
        rates = first["metric"] != "shortfall"
        np.testing.assert_allclose(first.loc[rates, "low"], second.loc[rates, "low"])
    assert thrice.verdict == "warning"
    assert "900 rows stand for about 300 people" in said(thrice)


@pytest.mark.parametrize(
    ("size", "shared", "least", "most"),
    [(20, 1, 1, 1), (300, 0.5, 0.9, 1), (300, 0, 0, 0), (5000, 0.25, 0.95, 1), (5000, 0.02, 0, 0)],
)
def test_how_often_an_overlap_is_found(size, shared, least, most):
    found = []
    for start in range(0, 200 * size, 2 * size):
        later = start + round(size * (1 - shared))
        months = [people_of(range(first, first + size)) for first in (start, later)]
        found.append(bool(overlapping(months)))
    assert least <= np.mean(found) <= most


def test_a_large_snapshot_is_tallied_in_parts_from_a_sample():
    ids = pa.chunked_array([(np.arange(600_000) // 2).astype(str)])
    found = People.of(IdTally.merged([IdTally.of(ids[:1001]), IdTally.of(ids[1001:])]))
    assert (found.rows, found.distinct, found.design_effect) == (600_000, 300_000, 2)
    assert found.sketch == People.of(IdTally.of(ids)).sketch


def test_stored_sketches_stay_comparable():
    assert people_of(range(16)).sketch == "2 2 0 1 -2 -1 0 0"
