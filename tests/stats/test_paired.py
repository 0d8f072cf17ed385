"""Intervals hold their level, also where there is no disparity."""

import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

from reaudit.disparity.performance import lowest_ratio
from reaudit.stats import paired
from reaudit.stats.proportions import Proportion
from reaudit.stats.quality import Ranking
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
        keys = group, rng.integers(2, size=900), one, other
        sums = cell_sums(keys, (len(first), 2, 2, 2), weight)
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


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([0.5, 0.5], [0.5, 0.5]),
        ([0.45, 0.5], [0.3, 0.6]),
        ([0.4, 0.5], [0.5, 0.4]),
        ([0.5, 0.4, 0.5, 0.6], [0.3, 0.5, 0.5, 0.6]),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_change_of_the_lowest_ratio_is_covered(first, second, weighted):
    rng, count = np.random.default_rng(0), len(first)
    truth, found = min(first) / max(first) - min(second) / max(second), []
    for _ in range(TRIALS):
        group, merit = rng.integers(count, size=2000), rng.random(2000)
        other_merit = np.where(rng.random(2000) < 0.3, rng.random(2000), merit)
        keys = group, merit < np.array(first)[group], other_merit < np.array(second)[group]
        weight = rng.exponential(size=2000) if weighted else np.ones(2000)
        sums = cell_sums(keys, (count, 2, 2), weight)
        found.append(tuple(paired.PairedRatios(sums, np.zeros(count, bool), 0.95).lowest_change()))
    _, low, high = np.array(found).T
    assert np.mean((low <= truth) & (truth <= high)) >= MIN_COVERED
    assert np.mean(low > 0) > 0.9 if truth > 0.3 else np.median(high - low) < 0.45


@pytest.mark.parametrize("gain", [0, 0.05])
def test_small_groups_neither_hide_a_large_groups_gain_nor_invent_one(gain):
    rng, group = np.random.default_rng(0), np.repeat(np.arange(5), [9000, 2000, 60, 60, 60])
    before, found = np.array([0.8, 0.6, 0.75, 0.75, 0.75])[group], []
    for _ in range(400):
        merit = rng.random(len(group))
        other = np.where(rng.random(len(group)) < 0.1, rng.random(len(group)), merit)
        keys = group, other < before + gain * (group == 1), merit < before
        sums = cell_sums(keys, (5, 2, 2), np.ones(len(group)))
        ratios = paired.PairedRatios(sums, np.arange(5) == 0, 0.95)
        found.append([*ratios.worst_change(), ratios.lowest_change().low])
    value, low, _, lowest_low = np.array(found).T
    assert np.median(value) == pytest.approx(gain / 0.8, abs=0.003)
    assert np.mean(low > 0) > 0.9 if gain else np.mean(low > 0) < 0.025
    assert np.mean(lowest_low > 0) < 0.25


def scored(rng, rows):
    label = rng.random(rows) < 0.7
    shared = rng.normal(size=rows)
    return label * 1, *(
        lead * label + 0.8 * shared + 0.6 * rng.normal(size=rows) for lead in (1, 1.3)
    )


def test_auc_and_ks_are_scikit_learns_and_scipys():
    rng = np.random.default_rng(0)
    label, score, _ = scored(rng, 500)
    score, copies = score.round(1), rng.integers(1, 4, 500)
    found = Ranking.of(score, label, copies * 1.0)
    assert found.auc == pytest.approx(roc_auc_score(label, score, sample_weight=copies))
    sides = (np.repeat(score, copies * (label == value)) for value in (0, 1))
    assert found.ks == pytest.approx(ks_2samp(*sides).statistic)


def test_changes_of_auc_and_of_the_bad_rate_are_covered_and_no_wider_than_their_noise():
    rng, weight, found = np.random.default_rng(0), np.ones(800), []
    for _ in range(400):
        label, *scores = scored(rng, 800)
        after, before = (Ranking.of(score, label, weight) for score in scores)
        sums = cell_sums((label, *(score > 0.5 for score in scores)), (2, 2, 2), weight)
        found.append([after.auc_change(before, 0.95), paired.bad_rate_change(sums, 0.95)])
    leads = np.array([1, 1.3])
    bad_rates = 0.3 * ndtr(-0.5) / (0.3 * ndtr(-0.5) + 0.7 * ndtr(leads - 0.5))
    for (first, second), (value, low, high) in zip(
        (ndtr(leads / 2**0.5), bad_rates), np.transpose(found, (1, 2, 0)), strict=True
    ):
        assert np.mean((low <= first - second) & (first - second <= high)) >= 0.93
        assert np.mean(high - low) / 3.92 == pytest.approx(value.std(), rel=0.12)
