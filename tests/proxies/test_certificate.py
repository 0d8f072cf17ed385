from itertools import product

import numpy as np
import pytest
from scipy.stats import binom

from reaudit.proxies.certificate import certify


def certified(*counts, weight=None):
    """Each group's rows, by cell."""
    width = len(counts[0])
    cell = np.concatenate([np.repeat(np.arange(width), row) for row in counts])
    group = np.repeat(np.arange(len(counts)), [sum(row) for row in counts])
    weight = np.ones(len(group)) if weight is None else weight
    return certify(np.eye(width)[cell], group, weight, len(counts))


def test_a_bound_by_hand():
    found = certified([600, 400], [1000, 1000])
    assert found.total_variation == pytest.approx(0.1)
    assert found.bound == pytest.approx(0.1 + np.sqrt(np.log(20) / 2 * 0.0015))


def test_the_total_variation_is_the_gap_of_the_best_attacker_on_the_worst_pair():
    counts = np.random.default_rng(0).integers(20, 200, (3, 5))
    shares = counts / counts.sum(axis=1, keepdims=True)
    best = max(np.ptp(shares @ rule) for rule in product([0, 1], repeat=5))
    assert certified(*counts).total_variation == pytest.approx(best)


@pytest.mark.parametrize(("first", "second"), [(0.7, 0.3), (0.99, 0.5), (0.6, 0.4)])
def test_at_the_least_rows_the_exact_chance_of_a_false_bound_is_under_5_percent(first, second):
    # With equal sizes, the bound depends on the counts only through their difference.
    chances = np.convolve(
        binom.pmf(range(101), 100, first), binom.pmf(range(101), 100, second)[::-1]
    )
    bounds = [certified([abs(d), 100 - abs(d)], [0, 100]).bound for d in range(-100, 101)]
    assert 0 < chances[np.array(bounds) < first - second].sum() < 0.05


def test_a_small_absent_or_unevenly_weighted_group_is_refused():
    heavy = np.append(500.0, np.ones(999))
    for found in (
        certified([500, 500], [50, 49]),
        certified([500, 500], [500, 500], [0, 0]),
        certified([250, 250], [250, 250], weight=heavy),
    ):
        assert np.isnan(found.bound) and "too few rows" in found.refusal


def test_the_unit_of_the_weights_does_not_matter_and_the_bound_stops_at_1():
    counts = [300, 200], [100, 400]
    assert certified(*counts, weight=np.full(1000, 1e4)).bound == pytest.approx(
        certified(*counts).bound
    )
    assert certified([100, 0], [0, 100]).bound == 1
