import numpy as np
import pytest
from scipy.special import expit
from statsmodels.stats.proportion import power_proportions_2indep

from reaudit.stats.swap_sets import SwapSet, _trial_size


def worked(scale):
    """Of 1,000 approved, 900 stay with 45 bad, and 100 go with 20 bad. Another 100 come in.

    Those who come in have the scores of those who stay, so their predicted risk is 5 %.
    """
    sizes = scale * np.array([855, 45, 80, 20, 100])
    new, old, label, score = np.repeat(
        [[1, 1, 1, 1], [1, 1, 0, 1], [0, 1, 1, 0], [0, 1, 0, 0], [1, 0, -1, 1]], sizes, axis=0
    ).T
    return SwapSet.of(new == 1, old == 1, label, [score], np.ones(sizes.sum()), 0.95)


def test_a_hand_worked_book():
    found = worked(1000)
    assert found.break_even[0] == pytest.approx(20 / 5, abs=0.01)
    assert found.bad_rate == pytest.approx((0.050, 0.0575), abs=0.0006)
    assert found.change == pytest.approx((-0.015, -0.0075), abs=0.0004)
    assert found.modelled_accuracy_change == pytest.approx(2 * 15 / 1100, abs=1e-4)
    assert found.is_safe and not worked(1).is_safe


def book(seed, multiple, rows=6000):
    rng = np.random.default_rng(seed)
    merit, noise = rng.normal(size=(2, rows))
    today = merit + rng.uniform(0.3, 2) * noise
    old, new = today > 0, merit > 0
    risk = np.minimum(expit(-2.5 - merit) * np.where(old, 1, multiple), 1)
    label = np.where(old, rng.random(rows) > risk, -1)
    label[rng.random(rows) < 0.2] = -1
    weight = rng.choice([1.0, 3.0], rows)
    found = SwapSet.of(new, old, label, [today, expit(merit)], weight, 0.95)
    return found, risk[new].mean(), risk[old].mean()


@pytest.mark.parametrize(("multiple", "least"), [(1, 0.94), (2.5, 0.92)])
def test_the_range_holds_the_truth_at_either_end_and_is_no_wider_than_it_needs(multiple, least):
    runs = [book(seed, multiple) for seed in range(300)]
    holds = np.mean([found.bad_rate[0] <= truth <= found.bad_rate[1] for found, truth, _ in runs])
    assert least <= holds < 1
    assert np.mean([found.is_safe and truth > today for found, truth, today in runs]) <= 0.05


def test_no_trial_is_needed_exactly_where_the_break_even_is_surely_over_the_worst_multiple():
    runs = [book(seed, 1, 40_000)[0] for seed in range(30)]
    assert {found.is_safe for found in runs} == {True, False}
    assert all(found.is_safe == (found.break_even[1] > 2.5) for found in runs)


def test_a_trial_has_the_power_that_it_claims():
    size = _trial_size(0.08, 1.8, 1.96)
    power = power_proportions_2indep(0.08 * 0.8, 0.08, size, return_results=False)
    assert power == pytest.approx(0.8, abs=0.01)


def test_a_few_bad_outcomes_give_no_range():
    old = np.arange(500) < 300
    label = np.where(old, np.arange(500) >= 9, -1)
    assert SwapSet.of(~old, old, label, [np.arange(500)], np.ones(500), 0.95) is None
