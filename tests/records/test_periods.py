"""Snapshots' names, in time."""

import pytest

from reaudit.base.errors import InputError
from reaudit.base.periods import in_time_order, is_same_period, skipped_months


@pytest.mark.parametrize(
    "names",
    [
        "2026-9 2026-10 2027-1",
        "11-2026 12-2026 01-2027",
        "Jan-2026 Feb-2026 Mar-2026 Apr-2026",
        "loans_december_2026 export_JANUARY_2027",
        "2026-Dec 2027-Apr 2027-Aug",
        "202612 2027-01 022027 Mar2027",
        "Q4-2026 Q1-2027",
        "2026-W09 2026-W10 2027-W01",
        "loans-2026-12 loans-2026-13 loans-2027-01",
        "30-11-2026 31-12-2026 31-01-2027",
        "11-30-2026 12-31-2026 01-31-2027",
        "01-11-2026 01-12-2026 01-01-2027",
        "31-Dec-2026 1-Jan-2027 15-Jan-2027",
        "2026-3-9 2026-3-10",
        "2026-01 2026-01_corrected 2026-02",
        "adult-1 adult-2 adult-10",
        "adult.data adult.test",
        "26-11 26-12 27-01",
        "03-25 04-22 05-06",
        "2025 2026",
    ],
)
def test_names_are_put_in_time_order(names):
    assert in_time_order(reversed(names.split())) == names.split()


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        ("05-01-2026 02-03-2026", "either way round"),
        ("january february", "no year of four digits"),
        ("Dec-26 Jan-27", "no year of four digits"),
        ("11-26 12-26 01-27", "year of two digits"),
        ("janvier-2026 fevrier-2026", "not an English month"),
    ],
)
def test_an_unclear_order_is_refused_with_its_cause(names, cause):
    with pytest.raises(InputError, match=f"{cause}.*2026-03.csv"):
        in_time_order(names.split())


@pytest.mark.parametrize(
    ("names", "is_same"),
    [
        (("2026-01", "2026-01_corrected"), True),
        (("2026-01", "2026-01 (1)"), True),
        (("2026-01_v1", "2026-01_v2"), True),
        (("2026-01_north", "2026-01_south"), False),
        (("2026-01-1", "2026-01-15"), False),
        (("2026-1", "2026-10"), False),
        (("loans", "loans_2"), False),
    ],
)
def test_another_version_of_a_month(names, is_same):
    assert is_same_period(*names) == is_same


@pytest.mark.parametrize(
    ("names", "skipped"),
    [
        ("2026-11 2026-12 Feb-2027", ["2027-01"]),
        ("2026-03 2026-06 2026-09", []),
        ("2026-03 2026-06 2026-12", ["2026-09"]),
        ("2026-W01 2026-W02 2026-W04", []),
        ("a b 2026-01", []),
    ],
)
def test_skipped_months(names, skipped):
    assert skipped_months(names.split()) == skipped
