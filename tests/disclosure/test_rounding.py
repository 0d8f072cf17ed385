import numpy as np
import pytest

from reaudit.stats.rounding import coarse_spread, nobodys_value, round_step, rounded, rounded_up


def test_hand_worked_cases():
    assert [round_step(x) for x in (0.019, 0.2, 499, 500, 0, np.nan)] == [0.01, 0.2, 200, 500, 0, 0]
    assert rounded(52_317, 200) == 52_400
    assert rounded_up(0.05001, 2) == 0.051 and rounded_up(0.05, 2) == 0.05
    assert nobodys_value(52_317, np.array([52_317.0])) == 52_350
    assert nobodys_value(52_317, np.array([52_317.0, 52_350])) == 52_340
    assert nobodys_value(6.125, np.array([6.125])) == 6.124


def test_a_limit_just_past_the_tolerance_stays_past_it():
    assert rounded(-0.0504, 0.005) == -0.05
    assert rounded(-0.0504, 0.005, [(-0.05, -0.05)]) == -0.055
    assert rounded(-0.01, 0.2, [(0, 0), (-0.05, -0.05)]) == -0.025


def test_rounding_moves_little_and_crosses_no_line():
    random = np.random.default_rng(0)
    for value, line, size in random.normal(size=(2000, 3)):
        step = round_step(abs(size))
        shown = rounded(value, step, [(0, 0), (line, line)])
        assert abs(shown - value) <= step * (1 + 1e-9)
        assert (shown > 0, shown > line) == (value > 0, value > line) and shown not in (0, line)
        assert 1 <= coarse_spread(abs(value)) / abs(value) < 1.15 + 1e-6
        assert coarse_spread(coarse_spread(abs(value))) == pytest.approx(coarse_spread(abs(value)))


@pytest.mark.parametrize("unit", [0.01, 1, 50, 500])
@pytest.mark.parametrize("people", [11, 100_000])
def test_nobodys_value_is_close_and_is_nobodys(unit, people):
    pay = np.unique((np.random.default_rng(0).lognormal(11, 0.5, people) / unit).round() * unit)
    for value in pay[:: len(pay) // 10]:
        shown = nobodys_value(value, pay)
        assert shown == pytest.approx(value, rel=0.004)
        assert not np.isclose(pay, shown, rtol=1e-10, atol=0).any()
