"""Sealed: a blind encoder trained against a non-linear critic, then cut into a few cells."""

import numpy as np
import torch
from torch import Tensor

from reaudit import training
from reaudit.dataset import UNKNOWN, Rows
from reaudit.fitted import Fitted
from reaudit.representations.moments import varying_axes
from reaudit.representations.network import apply_layers, closeness_layer, name_layers, then_linear
from reaudit.representations.sides import two_sided_batches
from reaudit.settings.represent import Sealed

_HIDDEN, _LATENT, _SLICES, _BATCH = 32, 2, 8, 512
_RATE, _DECAY, _RECONSTRUCTION_WEIGHT = 0.01, 0.1, 1.0


def sliced_distance(first: Tensor, second: Tensor, directions: Tensor) -> Tensor:
    """W1 between two samples of one size, averaged over their shadows on these unit directions."""
    return (
        ((directions @ first.T).sort().values - (directions @ second.T).sort().values).abs().mean()
    )


def fit(rows: Rows, settings: Sealed, *, seed: int, device: str) -> Fitted:
    from scipy.cluster.vq import kmeans

    rng, where = np.random.default_rng(seed), training.choose_device(device)
    varying_axes(rows.features, rows.weight)
    columns = rows.features.shape[1]
    encoder = training.trainable(training.initial_layers([columns, _HIDDEN, _LATENT], rng), where)
    decoder = training.trainable(training.initial_layers([_LATENT, columns], rng), where)
    head = training.trainable(training.initial_layers([_LATENT, 16, 1], rng), where)
    labelled = (rows.label != UNKNOWN).all()
    optimiser = training.Adam(
        [*encoder, *decoder, *(head if labelled else [])], _RATE, decay=_DECAY
    )
    inputs = training.to_tensor(rows.features, where)
    label = training.to_tensor(rows.label.astype(float), where)
    batches = two_sided_batches(rows, size=_BATCH, steps=settings.steps, turn=1, rng=rng)
    for step, arrays in enumerate(batches):
        index, share = (training.to_tensor(array, where) for array in arrays)
        latent = training.forward(encoder, inputs[index])
        latent = latent - share @ latent
        latent = latent / (share @ latent.square() + 1e-8).sqrt()
        error = _RECONSTRUCTION_WEIGHT * (
            training.forward(decoder, latent) - inputs[index]
        ).square().mean(1)
        if labelled:
            error = error + torch.nn.functional.binary_cross_entropy_with_logits(
                training.forward(head, latent)[:, 0], label[index], reduction="none"
            )
        angles = np.pi * (np.arange(_SLICES) + rng.random()) / _SLICES
        directions = training.to_tensor(np.column_stack([np.cos(angles), np.sin(angles)]), where)
        distance = sliced_distance(latent[:_BATCH], latent[_BATCH:], directions)
        loss = share @ error + settings.fairness_weight * distance
        optimiser.step(loss, slowed_to=training.cosine_decay(step, settings.steps))
    layers = [training.to_array(layer).astype(float) for layer in encoder]
    raw = apply_layers(name_layers("encoder", layers), "encoder", rows.features)
    spread = raw.std(axis=0) + 1e-9
    centres, _ = kmeans(raw / spread, settings.cells, iter=3, rng=rng)
    weight, bias = closeness_layer(centres)
    weights = name_layers("encoder", then_linear(layers, weight / spread[:, None], bias))
    return Fitted("sealed", f"cells={len(centres)}", "blind", weights)
