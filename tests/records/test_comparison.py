import pytest

from reaudit.records.method_changes import MethodChange
from reaudit.records.table_comparison import compare_tables

PUBLISHED = "group,value,n\n01,0.25,4000000000\n"


def test_rounding_in_the_last_digits_is_no_difference():
    assert compare_tables(PUBLISHED, PUBLISHED.replace("0.25", "0.25000001")).mismatch == ""


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("0.25", "0.2501", "value in row 2"),
        ("0.25", "", "value in row 2"),
        ("01", "1", "group in row 2"),
        ("4000000000", "4000000001", "n in row 2"),
        ("value", "rate", "columns"),
        ("01,0.25,4000000000\n", "", "1 rows were published and 0"),
    ],
)
def test_any_other_change_is_named(old, new, words):
    assert words in compare_tables(PUBLISHED, PUBLISHED.replace(old, new)).mismatch


def test_a_method_change_explains_its_own_rows_and_columns_and_no_others():
    changes = [
        MethodChange(2, (), "a group is new", rows=lambda row: row["group"] == "02"),
        MethodChange(2, (), "values are better", columns=("value",)),
    ]
    later = "group,value,n,more\n02,0.1,7,x\n01,0.5,4000000000,x\n"
    found = compare_tables(PUBLISHED, later, changes, may_grow=True)
    assert (found.mismatch, found.additions) == ("", ["1 row is new: a group is new"])
    assert found.superseded == [
        "1 figure differs, in value: values are better. "
        "For example, value in row 2 was published as '0.25', and is now '0.5'"
    ]
    assert "columns" in compare_tables(PUBLISHED, later, changes).mismatch
    for old, new, words in (("4000000000", "5", "n in row 2"), ("02", "03", "2 recomputed")):
        other = later.replace(old, new)
        assert words in compare_tables(PUBLISHED, other, changes, may_grow=True).mismatch
