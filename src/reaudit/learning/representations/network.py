"""The one stored form of every representation: layers with ReLU between them, then an output."""

from collections.abc import Sequence

import numpy as np


def name_layers(part: str, layers: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Key [weight, bias, weight, bias, ...] for `Fitted.weights`. A part is encoder or decoder."""
    return {f"{part}{index}": np.asarray(layer, np.float64) for index, layer in enumerate(layers)}


def apply_layers(weights: dict[str, np.ndarray], part: str, inputs: np.ndarray) -> np.ndarray:
    values = np.asarray(inputs, np.float64)
    for index in range(0, sum(name.startswith(part) for name in weights), 2):
        values = np.maximum(values, 0) if index else values
        values = values @ weights[f"{part}{index}"] + weights[f"{part}{index + 1}"]
    return values


def then_linear(
    layers: Sequence[np.ndarray], weight: np.ndarray, bias: np.ndarray
) -> list[np.ndarray]:
    """These layers followed by a linear map, folded into the last of them."""
    return [*layers[:-2], layers[-2] @ weight, layers[-1] @ weight + bias]


def closeness_layer(
    centres: np.ndarray, scales: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The linear map x → −Σ scale × (x − centre)², less the x² term that all centres share."""
    return 2 * (centres * scales).T, -(centres**2 * scales).sum(axis=1)


def nearest_cell(closeness: np.ndarray) -> np.ndarray:
    """One-hot rows."""
    return np.eye(closeness.shape[1])[closeness.argmax(axis=1)]
