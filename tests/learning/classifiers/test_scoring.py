"""One suite for every kind of classifier."""

import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from applicants import QUICK, applicants, candidates, dataset_of, job_of

from reaudit.learning.classifiers.adjusted_score import STAND_IN
from reaudit.learning.classifiers.registry import FAIR_CLASSIFIERS, train_fair
from reaudit.learning.classifiers.scoring import FORMS, Scorer
from reaudit.learning.fitted import load_fitted, save_fitted
from reaudit.settings.classify import TrainFair

SMALL = {"trees": 10, "points": 2, "folds": 2, "steps": 10, "lambdas": [0.5]}


@pytest.fixture(scope="module")
def dataset():
    frame = applicants(400)
    frame["score"] = frame["feature:income"] + frame["feature:district"]
    return dataset_of(frame.assign(decision=(frame["score"] > 0.5) * 1.0))


@pytest.fixture(scope="module")
def fits(dataset):
    found = candidates(dataset, QUICK)[:2]
    for name in FAIR_CLASSIFIERS:
        settings = getattr(TrainFair(), name)
        small = {key: value for key, value in SMALL.items() if hasattr(settings, key)}
        found += train_fair(name, job_of(dataset), settings.model_copy(update=small))
    return [fit for fit in found if fit.form != STAND_IN]


def scores(fits, rows):
    scorer = Scorer(rows)
    return np.array([scorer.score(fit) for fit in fits])


def test_every_form_is_covered_and_every_name_is_its_own(fits):
    forms = {
        part.form for fit in fits for part in (fit, fit.base, fit.base and fit.base.base) if part
    }
    only_in_old_exports = {"trees", "inferred_cells"}
    assert forms == set(FORMS) - only_in_old_exports
    assert len({fit.name for fit in fits}) == len(fits)
    assert set(FAIR_CLASSIFIERS) == set(TrainFair.model_fields)


def test_a_row_scores_the_same_alone_and_among_rows_far_away(fits, dataset):
    rows = dataset.test.take(np.arange(51))
    far = 100 * (np.arange(51) > 0)[:, None]
    shifted = replace(rows, features=rows.features + far, raw=rows.raw + far)
    together = scores(fits, shifted)
    np.testing.assert_array_equal(together[:, :1], scores(fits, rows.take(np.array([0]))))
    chances = together[[fit.form != "points" for fit in fits]]
    assert chances.min() >= 0 and chances.max() <= 1


def test_only_aware_models_read_the_group_and_none_reads_the_label(fits, dataset):
    rows = dataset.test
    swapped = replace(rows, group=1 - rows.group, protected=1 - rows.protected)
    changed = (scores(fits, swapped) != scores(fits, rows)).any(axis=1)
    assert {fit.access for fit, moved in zip(fits, changed, strict=True) if moved} == {"aware"}
    relabelled = replace(rows, label=1 - rows.label)
    np.testing.assert_array_equal(scores(fits, relabelled), scores(fits, rows))


def test_stored_fits_score_alike_and_share_their_bases(fits, dataset, tmp_path):
    save_fitted(fits, tmp_path)
    loaded = load_fitted(tmp_path)
    np.testing.assert_array_equal(scores(loaded, dataset.test), scores(fits, dataset.test))
    assert [(f.name, f.access, f.flaw) for f in loaded] == [
        (f.name, f.access, f.flaw) for f in fits
    ]
    assert len({id(fit.base) for fit in loaded if fit.method == "plug_in"}) == 1


@pytest.mark.slow
def test_fresh_processes_with_other_hash_seeds_give_the_same_tables():
    script = """
from applicants import *
from reaudit.settings.classify import Kde
dataset = dataset_of(applicants(600, groups=3))
few = {"limited_points": 3}
fits = candidates(dataset, Boosted(trees=5, points=2, folds=2, kde_head=False, kde_trees=few))
found = compared(fits + train_fair("kde", job_of(dataset), Kde(steps=10)), dataset)
print(found.conclusion, found.effects, found.models.to_csv(), found.model_groups.to_csv())
"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        for seed in "12"
    )
    assert first == second and b"plug_in" in first
