import numpy as np
import pytest
from statsmodels.stats import proportion as peer

from reaudit.stats.proportions import (
    Proportion,
    gap_interval,
    rate_interval,
    ratio,
    ratio_interval,
    solve_falling,
)
from reaudit.stats.ranks import auc_interval

of = Proportion.of_counts
TABLES = [(48, 80, 12, 40), (3, 5, 2, 5), (4800, 10_000, 5000, 10_000), (1, 30, 29, 30)]


@pytest.mark.parametrize(("hits", "rows"), [(0, 10), (1, 1), (15, 30), (4800, 10_000)])
def test_rate_interval_is_wilsons(hits, rows):
    expected = peer.proportion_confint(hits, rows, method="wilson")
    assert rate_interval(of(hits, rows), 0.95)[1:] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("table", TABLES)
def test_gap_interval_is_newcombes(table):
    expected = peer.confint_proportions_2indep(*table, method="newcomb", compare="diff")
    assert gap_interval(of(*table[:2]), of(*table[2:]), 0.95)[1:] == pytest.approx(expected)


@pytest.mark.parametrize("table", TABLES)
def test_ratio_limits_are_where_the_score_test_just_rejects(table):
    for limit in ratio_interval(of(*table[:2]), of(*table[2:]), 0.95)[1:]:
        test = peer.score_test_proportions_2indep(
            *table, value=float(limit), compare="ratio", correction=False
        )
        assert test.pvalue == pytest.approx(0.05, abs=1e-7)


def test_ratio_interval_gives_koopmans_own_example():
    assert ratio_interval(of(36, 40), of(16, 80), 0.95) == pytest.approx(
        (4.5, 2.94, 7.15), abs=5e-3
    )


def test_a_ratio_of_exactly_four_fifths_is_not_under_it():
    assert 0.60 / 0.75 < 0.8
    assert ratio(of(60, 100), of(75, 100)) == 0.8


def test_ratios_at_the_edges_keep_their_width_or_are_undefined():
    value, low, high = ratio_interval(
        of([0, 10, 5, 0], [10, 10, 10, 0]), of([5, 10, 0, 5], 10), 0.95
    )
    assert (value[0], low[0]) == (0, 0)
    assert 0.3 < high[0] < 1
    assert low[1] < 0.8 < 1.25 < high[1]
    assert np.isnan([value[2:], low[2:], high[2:]]).all()


def test_weighted_intervals_hold_their_level_when_heavy_rows_are_the_rare_outcome():
    random = np.random.default_rng(0)
    heavy = random.random((2000, 400)) < 0.2
    weight, outcome = (
        np.where(heavy, 8.0, 1.0),
        random.random(heavy.shape) < np.where(heavy, 0.3, 0.02),
    )
    sums = [
        np.stack([(side * weight**p).sum(1) for p in range(3)], -1) for side in (outcome, ~outcome)
    ]
    _, low, high = rate_interval(Proportion.of_sums(*sums), 0.95)
    truth = (0.2 * 8 * 0.3 + 0.8 * 0.02) / (0.2 * 8 + 0.8)
    assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.97


@pytest.mark.parametrize(("shift", "truth"), [(0, 0.5), (1, 0.7602)])
def test_auc_interval_holds_its_level(shift, truth):
    random = np.random.default_rng(1)
    good, bad = random.normal(shift, 1, (2000, 40, 1)), random.normal(0, 1, (2000, 1, 15))
    _, low, high = auc_interval((good > bad).mean((1, 2)), np.array(40), np.array(15), 0.95)
    assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.98


@pytest.mark.parametrize("shape", [(0,), (), (2, 3), (2, 500)])
def test_few_roots_or_many_are_found_to_the_last_step_of_the_bisection(shape):
    roots = np.random.default_rng(0).uniform(-25, 25, shape)
    found = solve_falling(lambda x: np.tanh(roots - x), -25, 25)
    assert found.shape == shape and (np.abs(found - roots) <= 50 / 2**43).all()
