"""The test over all months."""

import numpy as np
import pytest
from months import DECIDED, Months, figure, people, said
from scipy.stats import binom

from benchmarks.always_valid import WORLDS, World, first_alarms, histories
from reaudit.stats.betting import allowances, log_factors
from reaudit.stats.proportions import Proportion
from reaudit.stats.ratio_tests import Limit

ONLY = {"always_valid": "only"}
TINY_AND_BEHIND = people(A=(560, 800), B=(1, 8))


@pytest.mark.parametrize("limit", [Limit(0.8, 1), Limit(1.25, -1), Limit(1.0, 1)])
@pytest.mark.parametrize("rate", [0.05, 0.4, 0.79])
@pytest.mark.parametrize("before", [1, 25])
def test_a_bet_on_the_limit_has_an_exact_mean_of_at_most_one(limit, rate, before):
    """Summed over every outcome of 12 against 30 people, after a month that misleads the guess."""
    hits, others = (grid.ravel() for grid in np.meshgrid(np.arange(13), np.arange(31)))
    chance = binom.pmf(hits, 12, limit.ratio * rate) * binom.pmf(others, 30, rate)
    group = Proportion.of_counts([hits, hits], 12)
    reference = Proportion.of_counts([0 * others + before, others], 30)
    means = np.exp(log_factors(group, reference, limit)[:, 1]) @ chance
    assert (means <= 1 + 1e-12).all()


def test_allowances_add_up_to_one():
    assert allowances(np.arange(1_000_000)).sum() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("world", [name for name, w in WORLDS.items() if w.ratio == w.limit.ratio])
def test_on_the_limit_at_most_one_history_in_twenty_alarms(world):
    assert np.isfinite(first_alarms(WORLDS[world], 300, seed=1)).mean() <= 0.05


def test_a_ratio_of_seven_tenths_alarms_by_month_six():
    assert np.median(first_alarms(World(0.7), 300, seed=1)) <= 6


@pytest.mark.parametrize("seed", range(3))
def test_an_audit_opens_its_finding_in_the_month_that_the_benchmark_counts(seed):
    world, months = World(0.7), Months(policy=ONLY)
    group, reference = histories(world, 1, seed)
    for month in range(60):
        rows = people(A=(reference.hits[month, 0], 800), B=(group.hits[month, 0], 200))
        if months.audit(rows)[0].open_findings:
            break
    assert month + 1 == first_alarms(world, 1, seed).item()


def until(months, rows, verdict):
    for count in range(1, 25):
        review, tables = months.audit(rows)
        if review.verdict == verdict:
            return count, review, tables
    raise AssertionError(f"never {verdict}")


@pytest.mark.parametrize("columns", [DECIDED, {**DECIDED, "protected": {"group": {}}}])
@pytest.mark.slow
def test_it_reaches_a_group_too_small_for_any_window_and_can_clear_it(columns):
    months = Months(columns)
    count, _, tables = until(months, TINY_AND_BEHIND, "action")
    finding = figure(tables["findings"], group="B", window="all")
    assert finding[["status", "n", "period"]].tolist() == ["breach", 8 * count, f"m1 to m{count}"]
    assert count == 4 and finding["value"] == pytest.approx(0.125 / 0.7)
    assert "The sequential test confirmed this problem" in said(months)

    mended = people(A=(560, 800), B=(8, 8))
    _, review, _ = until(months, mended, "cleared")
    assert [finding.group for finding in review.closed] == ["B"]
    assert not any(months.audit(mended)[0].open_findings for _ in range(3))


@pytest.mark.slow
def test_old_evidence_does_not_keep_a_mended_finding_open():
    months, fair = Months(), people(A=(700, 1000), B=(700, 1000))
    for _ in range(6):
        months.audit(people(A=(700, 1000), B=(350, 1000)))
    assert [months.audit(fair)[0].verdict for _ in range(4)] == ["action"] + ["cleared"] * 3


@pytest.mark.slow
def test_a_late_fall_is_given_with_its_own_period():
    months = Months(policy=ONLY)
    for _ in range(8):
        months.audit(people(A=(560, 800), B=(140, 200)))
    _, _, tables = until(months, people(A=(560, 800), B=(84, 200)), "action")
    finding = figure(tables["findings"], window="all")
    assert finding["period"].startswith("m9") and finding["value"] == pytest.approx(0.6)


def test_as_the_only_opener_it_leaves_a_windows_breach_a_warning():
    rows = people(A=(560, 800), B=(96, 200))
    assert Months().audit(rows)[0].verdict == "action"
    months = Months(policy=ONLY)
    assert months.audit(rows)[0].verdict == "warning"
    assert "waits for the sequential test" in said(months)
    assert until(months, rows, "action")[1].new_breaches


def test_its_silence_costs_no_pass():
    months = Months()
    for _ in range(5):
        review, tables = months.audit(people(A=(700, 1000), B=(700, 1000), C=(6, 8)))
    assert figure(tables["findings"], group="C", window="all")["status"] == "inconclusive"
    assert review.verdict == "cleared"


@pytest.mark.parametrize("policy", [{"always_valid": "never"}, {"windows": []}])
def test_it_can_be_switched_off(policy):
    months = Months(policy=policy)
    assert not any(months.audit(TINY_AND_BEHIND)[0].open_findings for _ in range(6))
