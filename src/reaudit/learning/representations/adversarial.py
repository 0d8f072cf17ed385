"""Algorithm 1 of Feng et al.: an autoencoder and a clipped linear critic, trained in turn."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from reaudit.learning import training
from reaudit.learning.dataset import Rows
from reaudit.learning.representations.moments import CLIP, contrasts
from reaudit.learning.representations.network import apply_layers, name_layers, then_linear
from reaudit.learning.representations.sides import two_sided_batches
from reaudit.settings.represent import Nrl

_RATE, _CRITIC_RATE = 0.01, 0.1
_CRITIC_SETTLED = 1e-3
_STEPS_PER_GROUP = 10
_BATCH = 1024
_FIRST_ALPHA, _WARMING_SHARE = 0.1, 0.9


def train(
    rows: Rows, settings: Nrl, *, width: int, seed: int, device: str
) -> tuple[dict[str, np.ndarray], float]:
    """Train, and return the weights and the last batch's MSE. Hidden layers are as wide as Z.

    Departures from the paper: each batch of Z is whitened before the critic and the decoder see
    it, the two sides weigh in the MSE as they do in the population, and the rate decays.
    """
    rng, where = np.random.default_rng(seed), training.choose_device(device)
    inputs = rows.inputs(settings.access)
    sizes = [inputs.shape[1], *[width] * settings.layers]
    encoder = training.trainable(_live_layers(sizes, rng), where)
    decoder = training.trainable(_live_layers(sizes[::-1], rng), where)
    critic = torch.zeros(width, device=where, requires_grad=True)
    optimiser = training.Adam([*encoder, *decoder], _RATE)
    everyone = training.to_tensor(inputs, where)
    for step, arrays in enumerate(_batches(rows, settings.steps, rng)):
        index, share, contrast = (training.to_tensor(array, where) for array in arrays)
        batch = everyone[index]
        latent = _whitened(training.forward(encoder, batch), share)
        loss = error = share @ (training.forward(decoder, latent) - batch).square().mean(1)
        if settings.alpha:
            gap = contrast @ latent
            train_critic(critic, gap.detach())
            loss = loss + _alpha(settings, step) * gap @ critic.detach()
        optimiser.step(loss, slowed_to=training.cosine_decay(step, settings.steps))

    layers = [training.to_array(layer).astype(float) for layer in encoder]
    raw = apply_layers(name_layers("encoder", layers), "encoder", inputs)
    mean = np.average(raw, axis=0, weights=rows.weight)
    share = torch.tensor(rows.weight / rows.weight.sum())
    whitening = _whitening(torch.tensor(raw - mean), share).numpy()
    weights = name_layers("encoder", then_linear(layers, whitening, -mean @ whitening))
    if settings.layers > 1:
        weights |= name_layers("decoder", [training.to_array(layer) for layer in decoder])
    return weights, error.item()


def _alpha(settings: Nrl, step: int) -> float:
    """The critic's weight at this step.

    With hidden layers it rises geometrically, since starting at full weight prevents
    reconstruction.
    """
    first = min(settings.alpha, _FIRST_ALPHA) if settings.layers > 1 else settings.alpha
    return first * (settings.alpha / first) ** min(step / settings.steps / _WARMING_SHARE, 1)


def train_critic(critic: Tensor, gap: Tensor) -> None:
    """Raise critic · gap, clipping after each step, until it settles.

    Adam starts afresh: momentum from the last batch would hold the critic against its old clip,
    and that would pass for convergence.
    """
    optimiser, before = training.Adam([critic], _CRITIC_RATE), -np.inf
    while (value := critic @ gap).item() - before >= _CRITIC_SETTLED:
        before = value.item()
        optimiser.step(-value)
        critic.data.clamp_(-CLIP, CLIP)


def _batches(rows: Rows, steps: int, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, ...]]:
    """Row positions, their shares, and the contrast whose product with Z the critic scores."""
    if rows.amount is None:
        contrast = np.repeat([1 / _BATCH, -1 / _BATCH], _BATCH)
        sides = two_sided_batches(rows, size=_BATCH, steps=steps, turn=_STEPS_PER_GROUP, rng=rng)
        yield from ((index, share, contrast) for index, share in sides)
        return
    share = rows.weight / rows.weight.sum()
    standardised = contrasts(rows)[0] / np.where(share > 0, share, 1)
    even = np.full(2 * _BATCH, 1 / (2 * _BATCH))
    for _ in range(steps):
        index = rng.choice(len(rows), len(even), p=share)
        yield index, even, even * standardised[index]


def _live_layers(sizes: list[int], rng: np.random.Generator) -> list[np.ndarray]:
    """Initial layers with positive hidden biases, since a dead unit would lose a dimension."""
    layers = training.initial_layers(sizes, rng)
    for index in range(1, len(layers) - 2, 2):
        layers[index] += 1
    return layers


def _whitened(latent: Tensor, share: Tensor) -> Tensor:
    centred = latent - share @ latent
    return centred @ _whitening(centred, share)


def _whitening(centred: Tensor, share: Tensor) -> Tensor:
    covariance = (centred.T * share @ centred).double()
    identity = torch.eye(len(covariance), dtype=torch.float64, device=centred.device)
    jitter = 1e-6 * covariance.trace().detach() + 1e-12
    root = torch.linalg.cholesky(covariance + jitter * identity, upper=True)
    return torch.linalg.solve_triangular(root, identity, upper=True).to(centred.dtype)
