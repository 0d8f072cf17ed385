"""How much of its inputs a representation keeps."""

import numpy as np

from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.moments import Axes, blocks, mean_of
from reaudit.learning.representations.network import apply_layers, name_layers
from reaudit.learning.representations.registry import represent


def reconstruct(fitted: Fitted, train: Rows, rows: Rows) -> np.ndarray:
    """The inputs as decoded from Z: by its own decoder if it has one, else by least squares."""
    decoder, latent = fitted.weights, represent(fitted, rows)
    if not decoder:
        return latent
    if "decoder0" not in decoder:
        seen, inputs = represent(fitted, train), train.inputs(fitted.access)
        axes, share = Axes.fit(seen, train.weight), train.weight / train.weight.sum()
        covariance = sum(((seen[b] - axes.mean).T * share[b]) @ inputs[b] for b in blocks(seen))
        weight = axes.whitening @ (axes.whitening.T @ covariance)
        decoder = name_layers("decoder", [weight, mean_of(inputs, share) - axes.mean @ weight])
    return apply_layers(decoder, "decoder", latent)


def reconstruction_error(fitted: Fitted, train: Rows, rows: Rows) -> float:
    """The mean squared error over the rows, and over the encoded columns that it was given."""
    errors = (reconstruct(fitted, train, rows) - rows.inputs(fitted.access)) ** 2
    return float(np.average(errors.mean(axis=1), weights=rows.weight))
