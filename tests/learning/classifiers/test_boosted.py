from dataclasses import replace

import numpy as np
import pytest
from applicants import QUICK, applicants, candidates, dataset_of, job_of

from reaudit.learning.classifiers.joint import known_cells, rule_scores
from reaudit.learning.classifiers.plug_in import fit_rules
from reaudit.learning.classifiers.scoring import Scorer, decide, score
from reaudit.learning.classifiers.without_proxies import fit_without_proxies
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.stats import gaps


def test_group_thresholds_match_an_exhaustive_search():
    rng = np.random.default_rng(0)
    group = (rng.random(20_000) < 0.3).astype(int)
    chance = rng.beta(2 + 2 * group, 3)
    label = (rng.random(len(group)) < chance).astype(int)
    rows = Rows(np.empty((len(group), 0)), None, group, label, np.ones(len(group)))
    cells = Fitted("cells", "", "aware", {"shares": np.array([0.7, 0.3])})
    chances = known_cells(cells.weights, chance, rows)
    grid = np.linspace(0.2, 0.8, 241)
    favoured = [chance[group == code, None] >= grid for code in (0, 1)]
    gain = [(2 * chance[group == code] - 1) @ favoured[code] / len(group) for code in (0, 1)]
    gap = np.abs(favoured[0].mean(0)[:, None] - favoured[1].mean(0))
    reached = []
    for rule in fit_rules(cells, chances, rows, "demographic_parity", 4):
        decision = rule_scores(rule.weights, chances) >= 0.5
        reached.append(gaps.ddp(decision, group, rows.weight))
        best = np.add.outer(*gain)[gap <= reached[-1] + 1e-3].max()
        assert np.mean(decision * (2 * chance - 1)) == pytest.approx(best, abs=5e-4)
    assert reached == sorted(reached, reverse=True) and reached[0] > 0.15 and reached[-1] < 0.005


@pytest.mark.parametrize("groups", [2, 6])
def test_each_curve_closes_its_own_gap_on_new_rows(groups):
    frame = applicants(8000, groups=groups, head_start=2)
    dataset = dataset_of(
        frame.assign(
            **{"feature:income": frame["feature:income"].round() + 0.1 * np.cos(np.arange(8000))}
        )
    )
    fits = {
        f.name: f
        for f in candidates(dataset, QUICK.model_copy(update={"folds": 2, "kde_head": False}))
    }
    new = applicants(40_000, groups=groups, head_start=2, seed=1)
    new["feature:income"] = new["feature:income"].round() + 0.1 * np.cos(np.arange(40_000))
    rows = dataset.preparation.encode(new)
    scorer = Scorer(rows)
    for criterion, gap in {
        "demographic_parity": lambda d: gaps.ddp(d, rows.group, rows.weight),
        "equal_opportunity": lambda d: gaps.summed_gap(
            d, rows.label, rows.group, rows.weight, "equal_opportunity"
        ),
        "equalised_odds": lambda d: gaps.deo(d, rows.label, rows.group, rows.weight),
    }.items():
        plain = gap(scorer.score(fits["boosted"]) >= 0.5)
        for name in (f"plug_in ({criterion} point=6)", f"group_thresholds ({criterion} point=3)"):
            assert gap(scorer.score(fits[name]) >= 0.5) < plain / 2, name


def test_rules_keep_a_fixed_approval_rate():
    dataset = dataset_of(applicants(6000))
    settings = QUICK.model_copy(update={"trees": 100})
    rules = [fit for fit in candidates(dataset, settings, 0.3) if fit.form == "rule"]
    rates = [decide(rule, dataset.validation).mean() for rule in rules]
    np.testing.assert_allclose(rates, 0.3, atol=0.03)


def test_the_strongest_proxy_is_dropped_first_and_then_never_read():
    dataset = dataset_of(applicants(2000))
    fits = fit_without_proxies(job_of(dataset), limit=9, trees=10)
    assert [fit.setting for fit in fits] == ["without district", "without district, income"]
    changed = dataset.test.columns.copy()
    changed[:, job_of(dataset).names.index("district")] = 99
    moved = score(fits[0], replace(dataset.test, raw=changed))
    np.testing.assert_array_equal(moved, score(fits[0], dataset.test))
    assert moved.std() > 0.1
