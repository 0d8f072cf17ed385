"""The sequential test for gaps."""

import numpy as np
import pandas as pd
import pytest
from months import Months, said
from scipy.stats import norm

from benchmarks.sequential_gaps import WORLDS, World, first_alarms
from reaudit import InputError
from reaudit.settings.responses import Response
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
@pytest.mark.slow
def test_on_the_tolerance_at_most_one_history_in_twenty_alarms(world):
    assert np.isfinite(first_alarms(WORLDS[world], 150, seed=1)).mean() <= 0.05


def test_twice_the_tolerance_alarms_by_month_three():
    assert np.median(first_alarms(World(-0.1), 50, seed=1)) <= 3


def paying(gap, seed):
    random, is_woman = np.random.default_rng(seed), np.arange(4000) % 2 == 0
    pay = 50_000 * (1 + gap * is_woman) * random.lognormal(0, 0.1, 4000)
    return pd.DataFrame(
        {"sex": np.where(is_woman, "F", "M"), "pay": pay, "x": random.normal(size=4000)}
    )


PAID = {"amounts": {"pay": {"better": "higher", "scale": "log"}}, "controls": ["x"]}
PAID["protected"] = {"sex": {"reference": "M"}}


@pytest.mark.slow
def test_it_never_clears_beside_a_figure_that_is_past_the_limit():
    months = Months(PAID)
    for seed, gap in enumerate([-0.1, -0.2, 0, 0, 0]):
        findings = months.audit(paying(gap, seed), features=False)[1]["findings"]
        cleared = findings.query("window == 'all' and status == 'cleared'")
        assert (cleared["value"] > cleared["limit"]).all()
    assert months.month.review.verdict == "cleared"


@pytest.mark.parametrize("metric", ["mean_gap", "like_for_like_gap"])
def test_a_bound_on_a_log_scale_is_a_share_with_its_sign(metric):
    answer = {"attribute": "sex", "group": "F", "response": "accepted", "metric": metric}
    answer |= {"reason": "r", "owner": "o", "until": "m9"}
    months = Months(PAID)
    months.responses = [Response(**answer, down_to=-0.3)]
    months.audit(paying(-0.29, 0), features=False)
    assert "until m9, unless it gets significantly worse than −30.0%" in said(months)
    months.responses = [Response(**answer, down_to=0.3)]
    with pytest.raises(InputError, match=r"with its sign: -0\.3"):
        months.audit(paying(-0.29, 1), features=False)
