import math

import numpy as np
import pytest

from reaudit.stats.rounding import (
    coarse_spread,
    nobodys_value,
    round_step,
    rounded,
    rounded_estimate,
    rounded_up,
)


def test_hand_worked_cases():
    assert [round_step(x) for x in (0.019, 0.2, 499, 500, 0, np.nan)] == [0.01, 0.2, 200, 500, 0, 0]
    assert rounded(52_317, 200) == 52_400
    assert rounded_up(0.05001, 2) == 0.051 and rounded_up(0.05, 2) == 0.05
    assert nobodys_value(52_317, np.array([52_317.0])) == 52_350
    assert nobodys_value(52_317, np.array([52_317.0, 52_350])) == 52_340
    assert nobodys_value(6.125, np.array([6.125])) == 6.124


def test_a_limit_just_past_the_tolerance_stays_past_it():
    assert rounded(-0.0514, 0.005) == -0.05
    assert rounded(-0.0514, 0.005, [-0.05]) == -0.052
    assert rounded(-0.0514, 0.005, [-0.05], math.ceil) == -0.051


def test_rounding_moves_little_crosses_no_line_and_only_widens_an_interval():
    random = np.random.default_rng(0)
    for value, line, size, half in random.normal(size=(2000, 4)):
        step, exact = (
            round_step(abs(size)),
            {"value": value, "low": value - half**2, "high": value + half**2},
        )
        shown = rounded_estimate(exact, (step, step), [0, line])
        assert abs(shown["value"] - value) <= step / 2 * (1 + 1e-9)
        assert shown["low"] <= exact["low"] + 1e-9 and shown["high"] >= exact["high"] - 1e-9
        for name, figure in exact.items():
            assert (shown[name] > 0, shown[name] > line) == (figure > 0, figure > line)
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
