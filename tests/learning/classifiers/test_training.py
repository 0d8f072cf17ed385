import numpy as np
import pytest
import torch

from reaudit.base.errors import InputError
from reaudit.learning import training

CPU = torch.device("cpu")


def test_adam_solves_least_squares():
    rng = np.random.default_rng(0)
    inputs, target = rng.normal(size=(50, 3)), rng.normal(size=(50, 1))
    layers = training.trainable(training.initial_layers([3, 1], rng), CPU)
    x, y = training.to_tensor(inputs, CPU), training.to_tensor(target, CPU)
    adam = training.Adam(layers, 0.1)
    for step in range(300):
        loss = (training.forward(layers, x) - y).square().mean()
        adam.step(loss, slowed_to=training.cosine_decay(step, 300))
    exact = np.linalg.lstsq(np.column_stack([inputs, np.ones(50)]), target)[0]
    np.testing.assert_allclose(training.to_array(layers[0]), exact[:3], atol=1e-4)


def test_a_pass_of_batches_repeats_no_row():
    drawn = list(training.batches(10, 3, 7, np.random.default_rng(0)))
    assert [len(batch) for batch in drawn] == [3] * 7
    assert len(set(np.concatenate(drawn[:3]))) == 9


@pytest.mark.parametrize(("present", "chosen"), [(True, "cuda"), (False, "cpu")])
def test_auto_takes_cuda_where_it_exists(monkeypatch, present, chosen):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: present)
    assert training.choose_device("auto").type == chosen
    assert training.choose_device("cpu").type == "cpu"


def test_cuda_is_refused_where_it_is_missing(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="no CUDA device"):
        training.choose_device("cuda")
