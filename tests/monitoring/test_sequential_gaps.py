"""The sequential test for gaps."""

import numpy as np
import pytest
from scipy.stats import norm

from benchmarks.sequential_gaps import WORLDS, World, first_alarms
from reaudit.stats.betting import normal_log_factors


@pytest.mark.parametrize("before", [0.5, 1, 3])
def test_a_bet_on_the_limit_has_a_mean_of_at_most_one(before):
    """Integrated over a normal estimate, after a month that misleads the guess of its spread."""
    excess, step = np.linspace(-12, 12, 4001, retstep=True)
    errors, rows = np.array([[before], [1]]) + 0 * excess, np.full((2, len(excess)), 100)
    factors = normal_log_factors(np.vstack([excess, excess]), errors, rows, rows)[:, 1]
    means = np.exp(factors) @ norm.pdf(excess) * step
    assert (means <= 1 + 1e-6).all() and means.max() > 0.9


@pytest.mark.parametrize("world", [name for name in WORLDS if name.startswith("on the tolerance")])
def test_on_the_tolerance_at_most_one_history_in_twenty_alarms(world):
    assert np.isfinite(first_alarms(WORLDS[world], 150, seed=1)).mean() <= 0.05


def test_twice_the_tolerance_alarms_by_month_three():
    assert np.median(first_alarms(World(-0.1), 50, seed=1)) <= 3
