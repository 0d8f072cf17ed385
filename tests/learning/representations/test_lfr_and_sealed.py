from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from scipy.special import expit, softmax
from scipy.stats import wasserstein_distance
from synthetic_rows import dataset_of, people

from reaudit.learning.representations import lfr
from reaudit.learning.representations.moments import contrasts
from reaudit.learning.representations.network import (
    apply_layers,
    closeness_layer,
    name_layers,
)
from reaudit.learning.representations.ramps import Ramps
from reaudit.learning.representations.registry import fit, represent
from reaudit.learning.representations.sealed import sliced_distance
from reaudit.learning.representations.sides import two_sided_batches
from reaudit.proxies.representations import probe_representation
from reaudit.settings.represent import Lfr, Nrl, Probe, Sealed

SETTINGS = Lfr(reconstruction_weight=0.3, fairness_weight=0.7)


def lfr_problem(groups):
    rows, rng = (
        dataset_of(people(300, groups=groups)).train.take(np.arange(40)),
        np.random.default_rng(0),
    )
    width = rows.features.shape[1]
    parameters = [rng.normal(size=shape) / 2 for shape in ((4, width), width, 4)]
    loss = partial(
        lfr.loss,
        inputs=torch.tensor(rows.features.T).double(),
        label=torch.tensor(rows.label).double(),
        share=torch.full((40,), 1 / 40, dtype=torch.float64),
        contrast=torch.tensor(contrasts(rows)),
        settings=SETTINGS,
    )
    return rows, parameters, lambda *values: loss(*values)[0]


@pytest.mark.parametrize("groups", [2, 3])
def test_the_lfr_loss_passes_a_numerical_gradient_check(groups):
    _, parameters, loss = lfr_problem(groups)
    assert torch.autograd.gradcheck(loss, [torch.tensor(p, requires_grad=True) for p in parameters])


def test_the_lfr_loss_and_stored_layer_equal_the_formulas_written_out():
    rows, (prototypes, log_scales, logits), loss = lfr_problem(2)
    x, y = rows.features.astype(float), rows.label
    m = softmax(-(np.exp(log_scales) * (x[:, None] - prototypes) ** 2).sum(axis=2), axis=1)
    p = m @ expit(logits)
    expected = (
        0.3 * (((m @ prototypes - x) ** 2).mean() - (x**2).mean())
        - (y * np.log(p) + (1 - y) * np.log(1 - p)).mean()
        + 0.7 * np.abs(m[rows.group == 0].mean(0) - m[rows.group == 1].mean(0)).sum()
    )
    assert loss(*map(torch.tensor, (prototypes, log_scales, logits))).item() == pytest.approx(
        expected
    )
    weight, bias = closeness_layer(prototypes, np.exp(log_scales))
    assert softmax(x @ weight + bias, axis=1) == pytest.approx(m)


def test_lfr_with_nothing_to_predict_from_but_the_group_is_marked_collapsed():
    frame = people(600, bias=5).filter(regex="row|kind|proxy")
    frame["label"] = ((frame["group:kind"] == "g1") | (frame["row"] % 5 < 2)).astype("int8")
    rows = dataset_of(frame).train
    assert not fit("lfr", rows, Lfr(fairness_weight=0), 0).flaw
    assert fit("lfr", rows, Lfr(fairness_weight=1000), 0).flaw.startswith("collapsed")


@pytest.mark.slow
def test_sealed_defeats_the_boosted_probe_that_equal_means_do_not():
    frame = people(8000, bias=0)
    frame["feature:proxy"] *= np.where(frame["group:kind"] == "g0", 0.2, 1)
    frame["label"] = (frame["feature:skill"] + frame["feature:proxy"].abs() > 0.5).astype("int8")
    data = dataset_of(frame, test=0.4, validation=0.05)
    nrl, sealed = (
        probe_representation(
            fit(method, data.train, settings, 0), data, Probe(transport_rows=50), 1, 0
        ).overall
        for method, settings in (("nrl", Nrl(alpha=0.1)), ("sealed", Sealed(steps=300)))
    )
    assert nrl["linear_probe_auc"] < 0.55 < 0.8 < nrl["boosted_probe_auc"]
    assert sealed["boosted_probe_auc"] < 0.54
    assert sealed["total_variation"] < sealed["certified_bound"] < 0.12


def test_sealed_gives_one_cell_a_row():
    data = dataset_of(people(400))
    cells = represent(fit("sealed", data.train, Sealed(cells=3, steps=20), 0), data.test)
    assert cells.shape[1] <= 3 and set(np.unique(cells)) == {0, 1} and (cells.sum(1) == 1).all()


def test_the_sliced_distance_along_an_axis_is_w1():
    first, second = np.random.default_rng(0).normal(size=(2, 50, 2))
    ours = sliced_distance(*map(torch.tensor, (first, second, np.array([[1.0, 0]]))))
    assert ours.item() == pytest.approx(wasserstein_distance(first[:, 0], second[:, 0]))


def test_ramps_folded_into_layers_give_the_same_values_even_out_of_range():
    rng = np.random.default_rng(0)
    seen = np.column_stack([rng.normal(size=80), np.ones(80), rng.integers(2, size=80)])
    ramps, new = Ramps.fit(seen, limit=5), 3 * rng.normal(size=(30, 3))
    layers = [rng.normal(size=(6, 2)), rng.normal(size=2)]
    folded = apply_layers(name_layers("encoder", ramps.before(layers)), "encoder", new)
    assert folded == pytest.approx(ramps.transform(new) @ layers[0] + layers[1], abs=1e-6)


def test_two_sided_batches_take_groups_in_turn_and_stand_for_the_population():
    rows = dataset_of(people(groups=3)).train
    rows = replace(rows, weight=np.where(rows.label == 1, 3.0, np.arange(len(rows)) % 2))
    rng, means = np.random.default_rng(0), []
    for step, (index, share) in enumerate(
        two_sided_batches(rows, size=500, steps=12, turn=2, rng=rng)
    ):
        assert ((rows.group[index] == step // 2 % 3) == (np.arange(1000) < 500)).all()
        assert rows.weight[index].all()
        means.append(share @ rows.label[index])
    assert np.mean(means) == pytest.approx(np.average(rows.label, weights=rows.weight), abs=0.01)
