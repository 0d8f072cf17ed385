import pytest

from reaudit.records.table_comparison import MAX_LISTED, changed_statuses, compare_tables

PUBLISHED = "group,value,n\n01,0.25,4000000000\n"


def test_rounding_in_the_last_digits_is_no_difference():
    found = compare_tables(PUBLISHED, PUBLISHED.replace("0.25", "0.25000001"))
    assert found.mismatch == "" and found.is_rounded_otherwise
    assert not compare_tables(PUBLISHED, PUBLISHED).is_rounded_otherwise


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


def test_other_code_may_add_columns_and_nothing_else():
    later = "group,value,n,more\n01,0.25,4000000000,x\n"
    assert compare_tables(PUBLISHED, later, may_grow=True).mismatch == ""
    assert "columns" in compare_tables(PUBLISHED, later).mismatch
    for old, new, words in (("4000000000", "5", "n in row 2"), ("x", "x\n2,0,7,x", "2 recomputed")):
        assert words in compare_tables(PUBLISHED, later.replace(old, new), may_grow=True).mismatch


def test_statuses_are_compared_by_finding_whatever_the_order_and_the_other_columns():
    published = """subject,attribute,group,metric,window,status,value
decision,age,old,impact_ratio,,cleared,1.0
decision,age,young,impact_ratio,,cleared,0.9
decision,sex,female,impact_ratio,,cleared,0.9
decision,sex,female,impact_ratio,3,warning,0.7
"""
    recomputed = """subject,attribute,group,metric,stratum,window,status,value
rate,sex,female,mean_gap,card,,inconclusive,0.1
decision,sex,female,impact_ratio,,3,breach,0.7
decision,sex,female,impact_ratio,,,inconclusive,0.9
decision,age,young,impact_ratio,,,cleared,0.95
"""
    assert changed_statuses(published, published) == []
    assert changed_statuses(published, recomputed) == [
        "female (sex), decision, impact_ratio, window 3: was warning, now breach",
        "female (sex), decision, impact_ratio: was cleared, now inconclusive",
        "old (age), decision, impact_ratio: was cleared, now not listed",
        "female (sex), rate, mean_gap, stratum card: was not listed, now inconclusive",
    ]


def test_a_long_list_of_statuses_is_capped_and_keeps_its_breach():
    header = "attribute,group,status\n"
    rows = "".join(f"branch,{number},cleared\n" for number in range(MAX_LISTED + 4))
    lines = changed_statuses(header, f"{header}{rows}branch,last,breach\n")
    assert (lines[0], lines[MAX_LISTED:]) == (
        "last (branch): was not listed, now breach",
        ["and 5 more"],
    )
