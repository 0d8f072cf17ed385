from dataclasses import replace

import numpy as np
import pytest
import torch
from concept_erasure import LeaceEraser
from sklearn.decomposition import PCA
from synthetic_rows import dataset_of, people, with_continuous_attribute

from reaudit.learning.dataset import Rows
from reaudit.learning.representations.adversarial import train_critic
from reaudit.learning.representations.moments import contrasts
from reaudit.learning.representations.nrl import CLIP, critic_value
from reaudit.learning.representations.reconstruction import reconstruction_error
from reaudit.learning.representations.registry import fit, represent
from reaudit.settings.represent import Autoencoder, Leace, Nrl


@pytest.fixture(scope="module")
def rows():
    return dataset_of(people()).train


def objective(fitted, rows, alpha):
    critic = critic_value(represent(fitted, rows), rows)
    return reconstruction_error(fitted, rows, rows) + alpha * critic


def test_the_linear_autoencoder_is_pca(rows):
    inputs = rows.features.astype(float)
    pca = PCA(3).fit(inputs)
    expected = ((pca.inverse_transform(pca.transform(inputs)) - inputs) ** 2).mean()
    fitted = fit("ae_p", rows, Autoencoder(dimensions=3), 0)
    assert reconstruction_error(fitted, rows, rows) == pytest.approx(expected)


@pytest.mark.parametrize("groups", [2, 4])
def test_leace_agrees_with_the_concept_erasure_package(groups):
    data = dataset_of(people(groups=groups).drop(columns="feature:region"))
    inputs, concept = torch.tensor(data.train.features).double(), np.eye(groups)[data.train.group]
    eraser = LeaceEraser.fit(
        inputs, torch.tensor(concept), shrinkage=False, constrain_cov_trace=False, svd_tol=1e-9
    )
    expected = eraser(torch.tensor(data.test.features).double()).numpy()
    ours = represent(fit("leace", data.train, Leace(), 0), data.test)
    assert ours == pytest.approx(expected, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("alpha", [0.1, 10])
def test_algorithm_1_comes_close_to_the_closed_form_and_never_beats_it(rows, alpha):
    solved = fit("nrl", rows, Nrl(dimensions=3, alpha=alpha), 0)
    trained = fit("nrl", rows, Nrl(dimensions=3, alpha=alpha, solver="adversarial", steps=700), 0)
    assert not trained.flaw
    assert 0 <= objective(trained, rows, alpha) - objective(solved, rows, alpha) < 0.04


def test_too_few_steps_are_marked(rows):
    fitted = fit("nrl", rows, Nrl(solver="adversarial", steps=3), 0)
    assert fitted.flaw.startswith("did not converge")


@pytest.mark.parametrize("solver", ["closed_form", "adversarial"])
def test_z_is_white_so_that_shrinking_gains_nothing(rows, solver):
    latent = represent(fit("nrl", rows, Nrl(dimensions=4, solver=solver, steps=50), 0), rows)
    assert np.cov(latent.T, ddof=0) == pytest.approx(np.eye(4), abs=1e-3)
    assert critic_value(latent / 1000, rows) == pytest.approx(critic_value(latent, rows))


def test_the_trained_critic_reaches_its_closed_form_from_the_opposite_corner():
    gap = torch.tensor([0.5, -0.2, 0.1])
    critic = (-CLIP * gap.sign()).requires_grad_()
    train_critic(critic, gap)
    assert (critic @ gap).item() == pytest.approx(CLIP * 0.8)


def test_the_critics_value_by_hand():
    latent, group = np.array([[1.0], [1], [-1], [-1]]), np.array([0, 0, 1, 1])
    assert critic_value(latent, Rows(latent, latent, group, group, np.ones(4))) == pytest.approx(
        0.2
    )


def test_more_alpha_buys_a_smaller_gap_with_more_error(rows):
    fits = [fit("nrl", rows, Nrl(dimensions=3, alpha=alpha), 0) for alpha in (0, 0.3, 1, 100)]
    gaps = [critic_value(represent(fitted, rows), rows) for fitted in fits]
    errors = [reconstruction_error(fitted, rows, rows) for fitted in fits]
    assert (np.diff(gaps) <= 1e-9).all() and (np.diff(errors) >= -1e-9).all()
    assert gaps[0] > 0.1 and gaps[-1] < 1e-9


@pytest.mark.parametrize(("method", "settings"), [("nrl", Nrl(dimensions=3)), ("leace", Leace())])
def test_a_weight_of_two_is_a_row_given_twice(rows, method, settings):
    copies = 1 + np.arange(len(rows)) % 3
    repeated = rows.take(np.repeat(np.arange(len(rows)), copies))
    weighted = replace(rows, weight=copies.astype(float))
    first, second = (represent(fit(method, r, settings, 0), rows) for r in (repeated, weighted))
    assert first @ first[0] == pytest.approx(second @ second[0], abs=1e-6)


@pytest.mark.parametrize(("method", "settings"), [("nrl", Nrl()), ("leace", Leace())])
def test_a_continuous_attribute_is_left_uncorrelated(method, settings):
    rows = dataset_of(with_continuous_attribute(people()), continuous=True).train
    assert np.abs(contrasts(rows) @ rows.features).max() > 0.8
    latent = represent(fit(method, rows, settings, 0), rows)
    assert np.cov(rows.amount, latent.T)[0, 1:] == pytest.approx(0, abs=1e-7)


def test_many_layers_need_the_adversarial_solver():
    with pytest.raises(ValueError, match="solver: adversarial"):
        Nrl(layers=3)
