"""Intervals hold their level, also where there is no disparity."""

import numpy as np
import pytest

from reaudit.disparity.performance import lowest_ratio
from reaudit.stats import paired
from reaudit.stats.proportions import Proportion
from reaudit.stats.sums import cell_sums

TRIALS = 150
MIN_COVERED = 0.91


def true_ddp(rates):
    return np.abs(np.array(rates) - np.mean(rates)).sum()


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([0.3, 0.3], [0.5, 0.5]),
        ([0.3, 0.3], [0.2, 0.5]),
        ([0.3, 0.35], [0.35, 0.3]),
        ([0.1] * 6, [0.5] * 6),
        ([0.3] * 6, [0.1, 0.2, 0.3, 0.3, 0.4, 0.5]),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_change_of_gap_is_covered(first, second, weighted, monkeypatch):
    monkeypatch.setattr(paired, "DRAWS", 300)
    rng = np.random.default_rng(0)
    truth, covered, claimed = true_ddp(first) - true_ddp(second), 0, 0
    for _ in range(TRIALS):
        group, merit = rng.integers(len(first), size=900), rng.random(900)
        one, other = (merit < np.array(rates)[group] for rates in (first, second))
        weight = rng.exponential(size=900) if weighted else np.ones(900)
        sums = paired.paired_sums(one, other, rng.integers(2, size=900), group, weight)
        _, low, high = paired.gap_change(sums, "demographic_parity", 0.95, rng)
        covered += low <= truth <= high
        claimed += high < 0
    assert covered / TRIALS >= MIN_COVERED
    if truth < -0.1:
        assert claimed / TRIALS > (0.2 if weighted else 0.8)
    else:
        assert claimed / TRIALS <= 0.05


def test_a_change_of_rate_is_bonett_and_prices():
    first, second = np.repeat([[1, 1], [1, 0], [0, 1], [0, 0]], [60, 12, 3, 25], axis=0).T
    value, low, high = paired.rate_change(cell_sums((first, second), (2, 2), np.ones(100)), 0.95)
    half = 1.959964 * np.sqrt((17 / 102 - (9 / 102) ** 2) / 102)
    assert [value, low, high] == pytest.approx([0.09, 9 / 102 - half, 9 / 102 + half])


@pytest.mark.parametrize("rates", [[0.3, 0.3], [0.2, 0.4], [0.3] * 6, [0.2, 0.2, 0.4, 0.4]])
def test_the_lowest_ratio_is_covered(rates):
    hits = np.random.default_rng(0).binomial(100, rates, (TRIALS, len(rates)))
    _, low, high = np.array([lowest_ratio(Proportion.of_counts(h, 100), 0.95) for h in hits]).T
    truth = min(rates) / max(rates)
    assert np.mean((low <= truth) & (truth <= high)) >= MIN_COVERED
    assert np.median(high - low) < 0.7
