from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from applicants import applicants, dataset_of
from scipy.special import huber
from scipy.stats import gaussian_kde, norm

from reaudit.learning.classifiers.kde import KdePenalty, automatic_bandwidth, fit_kde
from reaudit.learning.classifiers.networks import Member, Trainer
from reaudit.learning.classifiers.scoring import decide, score
from reaudit.learning.dataset import Dataset, prepare
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.classify import Kde
from reaudit.settings.loading import load_params
from reaudit.stats import gaps
from reaudit.stats.criteria import BLOCKS, cell_members

CPU = torch.device("cpu")
MEMBERS = [Member(criterion, 0.7, seed) for seed, criterion in enumerate(BLOCKS)]
REPOSITORY = Path(__file__).parents[3]
PARITY = {"criteria": ["demographic_parity"], "steps": 200, "batch": 512}


@pytest.fixture(scope="module")
def dataset():
    return dataset_of(applicants(4000, groups=3))


def penalty_by_the_slides(scores, label, group, labels, delta):
    smoothed = norm.sf((0.5 - scores) / 0.1)
    return sum(
        huber(delta, smoothed[rows & (group == code)].mean() - smoothed[rows].mean())
        for rows in (np.isin(label, among) for among in labels)
        for code in np.unique(group[rows])
    )


@pytest.mark.parametrize("delta", [1.0, 0.02])
def test_the_penalty_is_the_slides_formula_even_with_an_empty_cell(delta):
    rng = np.random.default_rng(0)
    logits, label, group = rng.normal(size=60), rng.integers(2, size=60), rng.integers(3, size=60)
    label[group == 2] = 0
    cells = torch.tensor(cell_members(label, group, 4), dtype=torch.float64)
    penalty = KdePenalty(Kde(bandwidth=0.1, delta=delta), MEMBERS, 4, CPU)
    scores = 1 / (1 + np.exp(-logits))
    expected = [
        penalty_by_the_slides(scores, label, group, labels, delta)
        for labels in ([[0, 1]], [[1]], [[0], [1]])
    ]
    np.testing.assert_allclose(penalty(torch.tensor(logits).expand(3, -1), cells), expected)


@pytest.mark.parametrize("bandwidth", [0.1, "auto"])
@pytest.mark.parametrize("hidden", [0, 3])
def test_the_loss_passes_a_numerical_gradient_check(dataset, bandwidth, hidden):
    penalty = partial(KdePenalty, Kde(bandwidth=bandwidth, delta=0.05))
    trainer = Trainer(dataset.train.take(np.arange(40)), "blind", MEMBERS, penalty, CPU)
    for name in ("inputs", "label", "weight", "cells", "fairness"):
        setattr(trainer, name, getattr(trainer, name).double())
    start = {
        k: v.detach().double().requires_grad_() for k, v in trainer.initial_weights(hidden).items()
    }

    def losses(*weights):
        everyone = torch.arange(len(trainer.label))
        return trainer.losses(dict(zip(start, weights, strict=True)), everyone)

    assert torch.autograd.gradcheck(losses, tuple(start.values()), atol=1e-7)


def test_the_automatic_bandwidth_is_silvermans():
    scores = np.random.default_rng(0).beta(2, 5, 500)
    expected = gaussian_kde(scores, "silverman").factor * scores.std()
    assert automatic_bandwidth(torch.tensor(scores)).item() == pytest.approx(expected, rel=1e-5)


def test_a_model_trained_in_a_batch_equals_the_same_model_alone(dataset):
    settings = Kde(lambdas=[0, 0.5, 0.9], hidden=[4], steps=40, batch=256)
    together = fit_kde(dataset.train, settings, seed=0, repeats=2)
    one = {"lambdas": [0.9], "criteria": ["equalised_odds"]}
    (alone,) = fit_kde(dataset.train, settings.model_copy(update=one), seed=0)
    twin = next(f for f in together if f.setting == "equalised_odds hidden=4 lambda=0.9 seed=0")
    assert len({fit.setting for fit in together}) == len(together) == 10
    np.testing.assert_allclose(score(twin, dataset.test), score(alone, dataset.test), atol=1e-4)


@pytest.mark.parametrize("criterion", ["demographic_parity", "equalised_odds"])
def test_the_penalty_closes_its_gap_among_three_groups(criterion):
    frame = applicants(12_000, groups=3, head_start=2)
    dataset = dataset_of(frame.assign(**{"feature:income": frame["feature:income"].round()}))
    settings = Kde(**PARITY | {"criteria": [criterion]}, lambdas=[0, 0.9], hidden=[8])
    test = dataset.test
    decisions = [decide(fit, test) for fit in fit_kde(dataset.train, settings, seed=0)]
    plain, fair = (
        gaps.ddp(decision, test.group, test.weight)
        if criterion == "demographic_parity"
        else gaps.deo(decision, test.label, test.group, test.weight)
        for decision in decisions
    )
    assert plain > 0.3 and fair < plain / 2
    assert (decisions[1] == test.label).mean() > 0.7


def test_batches_that_lack_a_group_still_train(dataset):
    group = np.where(np.arange(len(dataset.train)) < 5, 3, dataset.train.group)
    settings = Kde(lambdas=[0.1], hidden=[0], steps=200, batch=32)
    for fit in fit_kde(replace(dataset.train, group=group), settings, seed=0):
        assert (decide(fit, dataset.test) == dataset.test.label).mean() > 0.8


def test_too_little_training_is_marked(dataset):
    settings = Kde(**PARITY, lambdas=[0.5], hidden=[8])
    flaws = [
        fit_kde(dataset.train, settings.model_copy(update=change), seed=0)[0].flaw
        for change in ({}, {"steps": 2, "learning_rate": 1e-4}, {"learning_rate": 1e30})
    ]
    assert flaws == ["", "did not converge", "did not converge"]


@pytest.mark.slow
@pytest.mark.parametrize("snapshot", ["adult-1", "adult-2"])
def test_a_blind_default_setting_is_accurate_and_fair_on_the_example(snapshot):
    params = load_params(REPOSITORY / "src/reaudit/scaffold/example.yaml")
    file = REPOSITORY / f"data/snapshots/{snapshot}.csv.gz"
    frame = SnapshotReader(file, params.columns, params.ingest).frame()
    dataset = Dataset.encode(*prepare(frame, params.columns, params.normalize, seed=params.seed))
    settings, test = Kde(criteria=["demographic_parity"]), dataset.test
    decisions = [decide(f, test) for f in fit_kde(dataset.train, settings, seed=params.seed)]
    fair = [d for d in decisions if gaps.ddp(d, test.group, test.weight) <= 0.03]
    assert max((decision == test.label).mean() for decision in fair) >= 0.82
