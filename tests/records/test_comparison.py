import pytest

from reaudit.records.comparison import table_difference

PUBLISHED = "group,value,n\n01,0.25,4000000000\n"


def test_rounding_in_the_last_digits_is_no_difference():
    assert table_difference(PUBLISHED, PUBLISHED.replace("0.25", "0.25000001")) == ""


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
    assert words in table_difference(PUBLISHED, PUBLISHED.replace(old, new))
