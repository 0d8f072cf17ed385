"""Blind trees under the KDE penalty, judged on many new rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from applicants import applicants, dataset_of, job_of
from sklearn.metrics import roc_auc_score

from reaudit import InputError
from reaudit.learning.classifiers.joint import fit_label_trees
from reaudit.learning.classifiers.kde_trees import fit_kde_trees
from reaudit.learning.classifiers.scoring import Scorer, score
from reaudit.learning.classifiers.trees import standalone
from reaudit.settings.classify import KdeTrees
from reaudit.stats import gaps


def curve(dataset, others="hold", **measure):
    job = job_of(dataset, **measure)
    plain = fit_label_trees(job.train, job.grower(40))
    return [plain, *fit_kde_trees(job, plain, KdeTrees(points=4, others=others))]


def ratio(decision, groups):
    rates = pd.Series(decision).groupby(np.asarray(groups)).mean()
    return rates.min() / rates.max()


@pytest.mark.slow
@pytest.mark.parametrize("criterion", ["demographic_parity", "equal_opportunity", "equalised_odds"])
@pytest.mark.parametrize("groups", [2, 4])
def test_each_criterions_gap_closes_on_new_rows(criterion, groups):
    dataset = dataset_of(applicants(20_000, groups=groups))
    new = dataset.preparation.encode(applicants(60_000, groups=groups, seed=1))
    plain, *_, fairest = (
        gaps.summed_gap(score(fit, new) >= 0.5, new.label, new.group, new.weight, criterion)
        for fit in curve(dataset, criterion=criterion, max_gap=0.05)
    )
    assert fairest < plain / 3


def two_gaps(rows, seed):
    frame = applicants(rows, seed=seed)
    is_old = (frame["group:age"] == "old") * 1.0
    frame["feature:income"] += 0.8 * is_old - 0.4
    frame["feature:tenure"] = is_old + np.random.default_rng(seed).normal(0, 0.3, rows)
    frame["label"] = np.random.default_rng(seed).logistic(size=rows) < 3 * frame["feature:income"]
    return frame.astype({"label": float})


def test_other_protected_columns_are_held_or_closed_at_once_and_the_ranking_survives():
    dataset, frame = dataset_of(two_gaps(12_000, 0)), two_gaps(40_000, 1)
    new, found = dataset.preparation.encode(frame), {}
    plain, *_, held = curve(dataset, approval_rate=0.6)
    closed = curve(dataset, "close", approval_rate=0.6)[-1]
    for name, fit in {"plain": plain, "held": held, "closed": closed}.items():
        scores = score(fit, new)
        decision = scores >= np.quantile(scores, 0.4)
        found[name] = [ratio(decision, frame[f"group:{column}"]) for column in ("sex", "age")]
        assert roc_auc_score(new.label, scores) > 0.85
    assert max(found["plain"]) < 0.7 and min(found["closed"]) > 0.88
    assert found["held"][0] > 0.9 and found["plain"][1] - 0.03 < found["held"][1] < 0.8


@pytest.mark.parametrize("seed", range(4))
def test_monotone_features_are_monotone_though_the_labels_are_not(seed):
    rng, frame = np.random.default_rng(seed), applicants(2000, seed=seed)
    frame["label"] = (rng.logistic(size=2000) < 4 * np.sin(2 * frame["feature:income"])) * 1.0
    frame.loc[rng.random(2000) < 0.05, "feature:income"] = np.nan
    dataset, ways = dataset_of(frame), rng.choice(["higher", "lower"], 2)
    bound = curve(dataset, monotone={"Income": ways[0], "district": ways[1]})
    rows = dataset.test.take(np.repeat(np.arange(30), 60))

    def steps(fits, column):
        raw = rows.raw.copy()
        raw[:, column] = np.tile(np.sort(rng.normal(0, 2, 60)), 30)
        scorer = Scorer(replace(rows, raw=raw))
        return np.diff([scorer.score(fit).reshape(30, 60) for fit in fits])

    for column, way in enumerate(ways):
        assert (steps(bound, column) * (1 if way == "higher" else -1)).min() >= -1e-9
    assert np.abs(steps(bound, 0)).max() > 0.01
    free = steps(curve(dataset), 0)
    assert free.min() < -0.01 and free.max() > 0.01


@pytest.mark.parametrize(("name", "cause"), [("incme", "'income'"), ("colour", "no order")])
def test_a_monotone_feature_must_be_a_known_number(name, cause):
    with pytest.raises(InputError, match=cause):
        job_of(dataset_of(applicants(400)), monotone={name: "higher"})


def test_a_stop_cut_out_of_its_run_scores_as_it_did():
    dataset = dataset_of(applicants(2000))
    for fit in curve(dataset)[1:]:
        alone = standalone(fit)
        assert alone.base is None
        np.testing.assert_allclose(score(alone, dataset.test), score(fit, dataset.test), atol=1e-9)
