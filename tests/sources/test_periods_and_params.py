"""The calendar, the common type of a column's batches, and what params refuse."""

import itertools
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from small_projects import PARAMS

from reaudit.base.calendar import Period
from reaudit.base.errors import InputError
from reaudit.base.periods import in_time_order
from reaudit.reading.origin import Origin
from reaudit.settings.loading import parse_params
from reaudit.sources.freezing import freeze

QUERY = {"database": "sqlite:///a.db", "query": "SELECT 1 WHERE d >= :start AND d < :end"}
ORIGIN = Origin(source="test", start="2026-01-01", end="2026-02-01")


@pytest.mark.parametrize(
    ("first", "frequency"), [("2019-11", "M"), ("2019-Q4", "Q"), ("2019-W50", "W"), ("2019", "Y")]
)
def test_periods_tile_time_as_pandas_does_and_their_names_sort(first, frequency):
    periods = [Period.named(first)]
    for expected in pd.period_range(periods[0].start, periods=70, freq=frequency):
        assert periods[-1].start == expected.start_time.date()
        assert Period.named(periods[-1].name) == periods[-1]
        periods.append(periods[-1].next)
    names = [period.name for period in periods]
    assert in_time_order(names) == names
    assert all(list(filter(period.is_named_by, names)) == [period.name] for period in periods)


def frozen(batches, folder):
    freeze((pa.table({"x": cells}) for cells in batches), ORIGIN, folder / "whole", None)
    return pq.read_table(folder / "whole")["x"].to_pylist()


def test_however_rows_fall_into_batches_the_values_are_the_same(tmp_path):
    random = np.random.default_rng(0)
    columns = [
        [None] * 9 + [10**17 + 1] * 3,
        [1, 2, None, 2.5] * 3,
        [Decimal("1.5"), None, Decimal("12345.678"), Decimal(1) / 3] * 3,
    ]
    for values in columns * 10:
        cuts = [0, *sorted(set(random.integers(1, 12, 4))), 12]
        batches = [values[start:end] for start, end in itertools.pairwise(cuts)]
        assert frozen(batches, tmp_path) == values
    assert frozen([[1, 2], ["n/a"]], tmp_path) == ["1", "2", "n/a"]
    with pytest.raises(InputError, match="no one type holds exactly"):
        frozen([[10**17 + 1], [0.5]], tmp_path)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (QUERY | {"database": "postgresql://me:hunter2@db/x"}, "holds a password"),
        (QUERY | {"database": "postgresql://me@db/x?password=hunter2"}, "holds a password"),
        (QUERY | {"database": "mssql:///?odbc_connect=UID%3Dme%3BPWD%3Dhunter2"}, "a password"),
        (QUERY | {"password_variable": "hunter2"}, "a variable's name"),
        ("postgresql://me:hunter2@db/x", "should be a section"),
        ({"files": "s3://me:hunter2@exports/{period}"}, "holds a password"),
        (QUERY | {"query": "SELECT * FROM loans"}, "must use :start and :end"),
        (QUERY | {"query": "SELECT 1 WHERE d >= :start::date AND d < :end"}, "CAST"),
        (QUERY | {"query": "SELECT 1 WHERE d BETWEEN :start AND :end"}, "would count twice"),
        (QUERY | {"query": "SELECT 1 WHERE d >= :start AND d <= :end"}, "would count twice"),
        ({"query": QUERY["query"]}, "needs rows.database"),
        ({"files": "drop/{month}/*.csv"}, "the same files"),
        ({"files": "drop/{day}.csv"}, "only year, month or period"),
        ({}, "either query or files"),
    ],
)
def test_a_source_that_would_go_wrong_is_refused_without_its_password(rows, cause):
    with pytest.raises(InputError, match=cause) as caught:
        parse_params(PARAMS | {"source": {"first": "2026-01", "rows": rows}}, source="params.yaml")
    assert "hunter2" not in str(caught.value)
