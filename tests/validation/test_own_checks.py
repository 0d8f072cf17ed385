"""Users' checks, against Great Expectations itself on the table that pandas reads."""

from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import yaml

from reaudit.settings.loading import load_params
from reaudit.validation.engine import Expectation, evaluate
from reaudit.validation.own_checks import run_own_checks

pytestmark = pytest.mark.filterwarnings("ignore:.*condition:DeprecationWarning")

ROWS = 40
LAST = datetime(2026, 1, 31, 23, 17, 41, 123457)
BOOK = pd.DataFrame(
    {
        "sex": np.resize(["F", "M"], ROWS),
        "hired": np.resize(["yes", "no", "no"], ROWS),
        "account": 900_000_000_000_000_000 + np.arange(ROWS),
        "age": 20 + np.arange(ROWS),
        "children": np.resize([0, 1, None], ROWS).astype(float),
        "amount": np.resize([0.5, 1250.25], ROWS),
        "rate": np.resize(["5%", "7.5%"], ROWS),
        "owner": np.resize([True, False], ROWS),
        "branch": ["north "] + ["north"] * (ROWS - 1),
        "sent": LAST - pd.to_timedelta(np.arange(ROWS), unit="h"),
    }
).assign(sent_utc=lambda rows: rows["sent"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))


def over(age):
    return {"row_condition": f"age > {age}", "condition_parser": "pandas"}


def compared(name, operator, value):
    condition = {"type": "comparison", "column": {"name": name}, "operator": operator}
    return {"row_condition": condition | {"parameter": value}}


# The expectation, its column, its other arguments, and whether it is met.
CASES = [
    ("column_values_to_be_unique", "account", {}, True),
    ("column_values_to_be_in_set", "rate", {"value_set": ["5%", "7.5%"]}, True),
    ("column_values_to_be_unique", "amount", {}, False),
    ("column_values_to_be_in_set", "account", {"value_set": [900_000_000_000_000_000]}, False),
    ("column_values_to_be_of_type", "age", {"type_": "int64"}, True),
    ("column_values_to_be_of_type", "age", {"type_": "float64"}, False),
    ("column_values_to_be_of_type", "children", {"type_": "float64"}, True),
    ("column_values_to_be_in_type_list", "owner", {"type_list": ["bool"]}, True),
    ("column_values_to_be_of_type", "sent", {"type_": "datetime64"}, True),
    ("column_values_to_be_in_set", "owner", {"value_set": [True, False]}, True),
    ("column_values_to_be_in_set", "owner", {"value_set": [True]}, False),
    ("column_values_to_not_be_in_set", "owner", {"value_set": [False]}, False),
    ("column_values_to_be_in_set", "branch", {"value_set": ["north"]}, False),
    ("column_values_to_be_in_set", "branch", {"value_set": ["north"], "mostly": 0.975}, True),
    ("column_values_to_be_in_set", "children", {"value_set": [0], "mostly": 0.51}, True),
    ("column_values_to_be_in_set", "children", {"value_set": [0], "mostly": 0.52}, False),
    ("column_values_to_not_be_null", "children", {"mostly": 0.67}, True),
    ("column_values_to_not_be_null", "children", {"mostly": 0.68}, False),
    ("column_values_to_be_between", "sent", {"max_value": LAST}, True),
    ("column_values_to_be_between", "sent", {"max_value": LAST, "strict_max": True}, False),
    ("column_max_to_be_between", "sent", {"min_value": LAST, "max_value": LAST}, True),
    ("column_values_to_be_between", "sent_utc", {"max_value": LAST.replace(tzinfo=UTC)}, True),
    ("column_max_to_be_between", "sent_utc", {"min_value": LAST.replace(tzinfo=UTC)}, True),
    ("column_sum_to_be_between", "amount", {"min_value": 25015, "max_value": 25015}, True),
    ("column_values_to_be_between", "amount", {"max_value": 1e16}, True),
    ("column_values_to_be_between", "age", {"min_value": 31, **over(30)}, True),
    ("column_values_to_be_between", "age", {"min_value": 32, **over(30)}, False),
    ("column_values_to_match_regex", "branch", {"regex": "h$", **over(20)}, True),
    ("column_values_to_match_regex", "branch", {"regex": "h$", **over(9)}, False),
    ("column_values_to_match_regex", "age", {"regex": "^5", **over(49)}, True),
    ("column_values_to_be_in_set", "sex", {"value_set": ["F"], **compared("age", "<", 21)}, True),
    ("column_values_to_be_in_set", "sex", {"value_set": ["F"], **compared("age", "<", 22)}, False),
    ("column_values_to_be_null", "age", compared("owner", "==", True), False),
    ("table_row_count_to_equal", None, {"value": 10, **over(49)}, True),
    (
        "column_quantile_values_to_be_between",
        "age",
        {"quantile_ranges": {"quantiles": [0.0, 1.0], "value_ranges": [[None, 20], [59, None]]}},
        True,
    ),
    (
        "column_pair_values_to_be_in_set",
        None,
        {"column_A": "sex", "column_B": "amount", "value_pairs_set": [["F", 0.5], ["M", 1250.25]]},
        True,
    ),
    ("compound_columns_to_be_unique", None, {"column_list": ["sex", "account"]}, True),
]


def arguments_of(column, others):
    return ({"column": column} if column else {}) | others


def judged(path, *checks, rows=ROWS):
    """Through params.yaml, as a user's checks come."""
    listed = [
        {"expectation": f"expect_{kind}", "arguments": arguments_of(column, others)}
        for kind, column, others, *_ in checks
    ]
    columns = {"label": {"name": "hired", "favourable": ["yes"]}, "protected": ["sex"]}
    file = path.with_name("params.yaml")
    file.write_text(yaml.safe_dump({"columns": columns, "validation": {"checks": listed}}))
    params = load_params(file)
    return run_own_checks(params.validation.checks, path, rows, params.columns, params.ingest)


def saved(frame, folder, suffix="parquet"):
    path = folder / f"book.{suffix}"
    getattr(frame, f"to_{suffix}")(path, index=False)
    return path


def test_the_cases_are_as_great_expectations_judges_them():
    for kind, column, others, is_met in CASES:
        expectation = Expectation("", "", f"expect_{kind}", arguments_of(column, others), "")
        (found,) = evaluate([expectation], BOOK)
        assert (found.success, found.raised) == (is_met, False), (kind, others)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_gives_the_answers_of_its_table(tmp_path, suffix):
    results = judged(saved(BOOK, tmp_path, suffix), *CASES)
    pairs = zip(CASES, results, strict=True)
    assert [(case, r.note) for case, r in pairs if (r.status == "passed") != case[-1]] == []
    assert not any("evaluated" in result.note for result in results)


@pytest.mark.slow
def test_past_the_limit_a_check_gives_the_same_answer_or_none(tmp_path, monkeypatch):
    path = saved(BOOK, tmp_path)
    whole = judged(path, *CASES)
    monkeypatch.setattr("reaudit.validation.own_checks.MAX_WHOLE_CELLS", ROWS - 1)
    monkeypatch.setattr("reaudit.reading.table.BATCH_ROWS", 16)
    for one, parted in zip(whole, judged(path, *CASES), strict=True):
        needs_all = any(w in one.check for w in ("unique", "type", "_max_", "sum", "count", "quan"))
        assert parted.status == "not_judged" if needs_all else parted == one


def test_long_ids_stay_apart_beside_blanks_and_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("reaudit.reading.table.BATCH_ROWS", 16)
    ids = BOOK["account"].astype(str).mask(BOOK["age"] == 59)
    frame = BOOK.assign(account=ids, longer="55" + ids, twice=ids.replace(ids[30], ids[0]))
    checks = [("column_values_to_be_unique", name, {}) for name in ("account", "longer", "twice")]
    results = judged(saved(frame, tmp_path, "csv"), *checks)
    assert [result.status for result in results] == ["passed", "passed", "failed"]
    assert results[-1].note.endswith("This concerns 2 rows.")


def test_stored_types_are_judged_as_stored_and_compared_by_value(tmp_path):
    frame = BOOK.assign(
        age=BOOK["age"].astype("int16"),
        code="12",
        day=LAST.date(),
        fee=Decimal("0.10"),
        owner=[None, *BOOK["owner"][1:]],
    )
    results = judged(
        saved(frame, tmp_path),
        ("column_values_to_be_of_type", "age", {"type_": "int16"}),
        ("column_values_to_be_of_type", "code", {"type_": "str"}),
        (
            "column_values_to_be_between",
            "day",
            {"min_value": LAST.date(), "max_value": LAST.date()},
        ),
        ("column_values_to_be_between", "fee", {"min_value": 0.1, "max_value": 0.1}),
        ("column_values_to_be_in_set", "owner", {"value_set": [True, False]}),
        # A bound without a zone is by the column's own clock.
        ("column_max_to_be_between", "sent_utc", {"min_value": "2026-02-01 08:17"}),
    )
    assert [result.note for result in results] == [""] * 6


@pytest.mark.parametrize(("severity", "status"), [("warning", "warning"), ("critical", "failed")])
def test_a_mild_severity_does_not_stop_the_run(tmp_path, severity, status):
    check = ("column_values_to_be_null", "age", {"severity": severity})
    assert judged(saved(BOOK, tmp_path), check)[0].status == status
