import pytest
from months import DECIDED

from reaudit.report.context import Context
from reaudit.report.sentences.text import chance, listed, number, percent
from reaudit.settings.loading import parse_params


@pytest.mark.parametrize(
    ("ratio", "text"),
    [(0.8, "0.80"), (0.7996, "0.7996"), (0.801, "0.801"), (0.756, "0.76"), (None, "–")],
)
def test_rounding_never_moves_a_ratio_onto_the_floor(ratio, text):
    assert Context("m", parse_params({"columns": DECIDED}, source="test")).ratio(ratio) == text


def test_rounding_keeps_a_ratio_on_its_side_of_every_limit():
    policy = {"metrics": ["impact_ratio", "adverse_ratio"], "floor": 0.875}
    context = Context("m", parse_params({"columns": DECIDED, "policy": policy}, source="test"))
    shown = [context.ratio(value) for value in (0.875, 0.8749, 1.2504, 1.25)]
    assert shown == ["0.875", "0.87", "1.2504", "1.25"]


def test_rounding_never_makes_some_into_none_or_all():
    assert [percent(x) for x in (0, 0.004, 0.5, 0.996, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert (number(-0.001), chance(0, 2000), chance(1, 2000)) == ("0.00", "under 0.5%", "over 99%")


def test_lists():
    assert [listed("abcde"[:n]) for n in (1, 3, 5)] == ["a", "a, b and c", "a, b, c and 2 more"]
