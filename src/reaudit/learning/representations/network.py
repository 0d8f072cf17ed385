"""The one stored form of every representation: layers with ReLU between them, then an output."""

from collections.abc import Callable, Sequence

import numpy as np

_ROWS_AT_ONCE = 512
"""The rows per block, few enough for a wide layer to stay in the processor's cache."""


def name_layers(part: str, layers: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Key [weight, bias, weight, bias, ...] for `Fitted.weights`. A part is encoder or decoder."""
    return {f"{part}{index}": np.asarray(layer, np.float64) for index, layer in enumerate(layers)}


def apply_layers(weights: dict[str, np.ndarray], part: str, inputs: np.ndarray) -> np.ndarray:
    count = sum(name.startswith(part) for name in weights)
    if not count:
        return np.asarray(inputs, np.float64)
    maps = [_times(weights[f"{part}{index}"]) for index in range(0, count, 2)]
    biases = [weights[f"{part}{index}"] for index in range(1, count, 2)]
    outputs = np.empty((len(inputs), len(biases[-1])))
    for start in range(0, len(inputs), _ROWS_AT_ONCE):
        values = np.asarray(inputs[start : start + _ROWS_AT_ONCE], np.float64)
        for depth, (times, bias) in enumerate(zip(maps, biases, strict=True)):
            values = times(np.maximum(values, 0) if depth else values) + bias
        outputs[start : start + _ROWS_AT_ONCE] = values
    return outputs


def _times(weight: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that multiplies by `weight`, or just copies columns if that is equivalent."""
    copied = weight.argmax(axis=0)
    if np.array_equal(weight, np.arange(len(weight))[:, None] == copied):
        return lambda values: values.take(copied, axis=1)
    return lambda values: values @ weight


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
    """One-hot encode each row's closest cell."""
    return np.eye(closeness.shape[1])[closeness.argmax(axis=1)]
