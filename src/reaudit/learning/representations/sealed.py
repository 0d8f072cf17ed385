"""Sealed: a blind encoder trained against a non-linear critic, then cut into a few cells.

With finitely many cells, the groups' shares of them bound the gap of every model that uses
the cells. `reaudit.proxies.certificate` turns that into a bound for new rows.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy.cluster.vq import kmeans
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from reaudit.learning import training
from reaudit.learning.dataset import UNKNOWN, CannotApply, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.moments import contrasts
from reaudit.learning.representations.network import closeness_layer, name_layers, then_linear
from reaudit.learning.representations.ramps import Ramps
from reaudit.learning.representations.sides import two_sided_batches
from reaudit.settings.represent import Sealed

# Ramps for one column, and for all: a wide table would otherwise fill the memory.
_RAMPS, _ALL_RAMPS = 24, 600
_HIDDEN, _LATENT, _SLICES, _BATCH = 32, 2, 4, 384
_RATE, _DECAY = 0.01, 0.3
_RECONSTRUCTION_WEIGHT, _SLICED_WEIGHT = 0.1, 0.6
# Z has variance 1 and logits have more, which the decoder's small steps would be slow to learn.
_LOGIT_SCALE = 3

_BORDER_STEPS, _BORDER_RATE, _SHARPNESS = 200, 0.06, (0.2, 5)
_EXPLAINED_WEIGHT, _ROUNDED_KINK, _PENALTY_STEP = 0.1, 0.005, 1.05


def fit(rows: Rows, settings: Sealed, *, seed: int, device: str) -> Fitted:
    """Encode to two dimensions, cut them by k-means, then move the borders to even the shares.

    The cells keep what predicts the label or, with no labels, what reconstructs the features.
    """
    rng, where = np.random.default_rng(seed), training.choose_device(device)
    numbers = ((rows.features != 0) & (rows.features != 1)).any(axis=0).sum()
    ramps = Ramps.fit(rows.features, limit=int(np.clip(_ALL_RAMPS // max(numbers, 1), 1, _RAMPS)))
    inputs = training.to_tensor(ramps.transform(rows.features), where)
    if not inputs.shape[1]:
        raise CannotApply("every feature is constant")
    centre = inputs.mean(0)
    inputs -= centre
    encoder, latent = _train_encoder(inputs, rows, settings, rng)
    cells = min(settings.cells, len(rows))
    centres, _ = kmeans(training.to_array(latent).astype(float), cells, iter=2, rng=rng)
    hidden = training.forward(encoder[:2], inputs).relu()
    layers = [training.to_array(layer).astype(float) for layer in encoder]
    layers = then_linear(layers, *closeness_layer(centres))
    layers[2:] = _move_borders(layers[2:], hidden, latent, rows, settings)
    layers[1] -= training.to_array(centre) @ layers[0]
    used = np.unique((training.to_array(hidden) @ layers[2] + layers[3]).argmax(axis=1))
    layers[2:] = layers[2][:, used], layers[3][used]
    flaw = "" if len(used) > 1 else "collapsed: everyone is in one cell"
    weights = name_layers("encoder", ramps.before(layers))
    return Fitted("sealed", f"cells={len(used)}", "blind", weights, flaw=flaw)


def sliced_distance(first: Tensor, second: Tensor, directions: Tensor) -> Tensor:
    """Sliced W1: the mean over unit directions of W1 between two equal samples' projections."""
    projected = [(directions @ sample.T).sort().values for sample in (first, second)]
    return (projected[0] - projected[1]).abs().mean()


def _train_encoder(
    inputs: Tensor, rows: Rows, settings: Sealed, rng: np.random.Generator
) -> tuple[list[Tensor], Tensor]:
    """The layers, and their output on every row. Each dimension is kept at variance 1."""
    where, width = inputs.device, inputs.shape[1]
    encoder = training.trainable(training.initial_layers([width, _HIDDEN, _LATENT], rng), where)
    # The decoder's last column is the label's logit.
    decoder = training.trainable(training.initial_layers([_LATENT, width + 1], rng), where)
    optimiser = training.Adam([*encoder, *decoder], _RATE, decay=_DECAY)
    label, labelled = training.to_tensor(rows.label * 1.0, where), UNKNOWN not in rows.label
    error_weight = (_RECONSTRUCTION_WEIGHT if labelled else 1) / inputs.var(0).sum()
    batches = two_sided_batches(rows, size=_BATCH, steps=settings.steps, turn=1, rng=rng)
    for step, arrays in enumerate(batches):
        index, share = (training.to_tensor(array, where) for array in arrays)
        batch = inputs.index_select(0, index)
        raw = training.forward(encoder, batch)
        latent = (raw - share @ raw) / _spread(raw, share)
        decoded = training.forward(decoder, latent)
        loss = error_weight * share @ (decoded[:, :-1] - batch).square().sum(1)
        if labelled:
            loss += binary_cross_entropy_with_logits(
                _LOGIT_SCALE * decoded[:, -1], label[index], share, reduction="sum"
            )
        angles = np.pi * (np.arange(_SLICES) + rng.random()) / _SLICES
        directions = training.to_tensor(np.column_stack([np.cos(angles), np.sin(angles)]), where)
        distance = sliced_distance(latent[:_BATCH], latent[_BATCH:], directions)
        loss += _SLICED_WEIGHT * settings.fairness_weight * distance
        optimiser.step(loss, slowed_to=training.cosine_decay(step, settings.steps))

    layers = [layer.detach() for layer in encoder]
    raw = training.forward(layers, inputs)
    share = training.to_tensor(rows.weight / rows.weight.sum(), where)
    mean, spread = share @ raw, _spread(raw, share)
    return [*layers[:2], layers[2] / spread, (layers[3] - mean) / spread], (raw - mean) / spread


def _spread(values: Tensor, share: Tensor) -> Tensor:
    return (share @ (values - share @ values).square() + 1e-8).sqrt()


def _move_borders(
    layer: list[np.ndarray], hidden: Tensor, latent: Tensor, rows: Rows, settings: Sealed
) -> list[np.ndarray]:
    """Trade the groups' total variation against the cells' accuracy and explained variance.

    Memberships start soft and harden, so that the loss ends as that of the cells themselves.
    After the first quarter, a group's weight rises while its shares differ by more than noise.
    """
    where, labelled = hidden.device, UNKNOWN not in rows.label
    parameters = training.trainable(layer, where)
    optimiser = training.Adam(parameters, _BORDER_RATE)
    share = training.to_tensor(rows.weight / rows.weight.sum(), where)
    contrast = training.to_tensor(contrasts(replace(rows, amount=None)), where)
    vote = training.to_tensor(labelled * (rows.label[:, None] - 0.5), where)
    kept = vote if labelled else latent
    kept = (kept - share @ kept) / _spread(kept, share) / kept.shape[1] ** 0.5
    terms = [share[:, None], share[:, None] * vote, share[:, None] * kept, contrast.T]
    hidden, stacked = hidden.T.contiguous(), torch.cat(terms, dim=1)
    noise, min_penalty = contrast.norm(dim=1), settings.fairness_weight / len(contrast)
    penalties = torch.full_like(noise, min_penalty)
    for step, sharpness in enumerate(np.geomspace(*_SHARPNESS, _BORDER_STEPS)):
        membership = (sharpness * (parameters[0].T @ hidden + parameters[1][:, None])).softmax(0)
        size, votes, sums, gaps = (membership @ stacked).split([t.shape[1] for t in terms], dim=1)
        accuracy = 0.5 + votes.abs().sum()
        explained = (sums.square() / (size + 1e-6)).sum()
        variation = (gaps.square() + _ROUNDED_KINK**2).sqrt().sum(0) / 2
        uneven = (gaps.detach().abs().sum(0) / 2 > noise) & (step > _BORDER_STEPS / 4)
        penalties = (penalties * torch.where(uneven, _PENALTY_STEP, 1 / _PENALTY_STEP)).clamp(
            min=min_penalty
        )
        loss = penalties @ variation - accuracy - _EXPLAINED_WEIGHT * explained
        optimiser.step(loss, slowed_to=training.cosine_decay(step, _BORDER_STEPS))
    return [training.to_array(parameter).astype(float) for parameter in parameters]
