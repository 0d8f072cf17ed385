"""What the torch learners share: the device, seeded weights, batches and Adam."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from reaudit.base.errors import InputError


def choose_device(name: str) -> torch.device:
    """The device for `compute.device`: auto, cpu or cuda."""
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise InputError("compute.device is cuda, but torch finds no CUDA device. Use auto or cpu.")
    return torch.device("cpu")


def device_name(name: str) -> str:
    """What `compute.device` comes to on this machine, such as cpu or cuda (NVIDIA H100)."""
    device = choose_device(name)
    return "cpu" if device.type == "cpu" else f"cuda ({torch.cuda.get_device_name(device)})"


def to_tensor(array: np.ndarray, device: torch.device) -> Tensor:
    """A copy on the device: float32 for real numbers, else the array's own type."""
    return torch.tensor(array, dtype=torch.float32 if array.dtype.kind == "f" else None).to(device)


def to_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy().copy()


def initial_layers(sizes: Sequence[int], rng: np.random.Generator) -> list[np.ndarray]:
    """[weight, bias, weight, bias, ...], uniform within ±1/√inputs as in torch.nn.Linear.

    They are drawn by numpy, so every device starts from the same numbers.
    A weight has the shape (inputs, outputs).
    """
    return [
        rng.uniform(-1, 1, shape) / np.sqrt(inputs)
        for inputs, outputs in pairwise(sizes)
        for shape in ((inputs, outputs), (outputs,))
    ]


def trainable(arrays: Sequence[np.ndarray], device: torch.device) -> list[Tensor]:
    return [to_tensor(array, device).contiguous().requires_grad_() for array in arrays]


def forward(layers: Sequence[Tensor], inputs: Tensor) -> Tensor:
    """Apply `initial_layers`, with a ReLU between layers and none after the last."""
    for index in range(0, len(layers), 2):
        inputs = (inputs.relu() if index else inputs) @ layers[index] + layers[index + 1]
    return inputs


def batches(rows: int, size: int, steps: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """`steps` batches of row positions, all of one size. Each pass is shuffled afresh."""
    size = min(size, rows)
    per_pass = rows // size
    for done in range(0, steps, per_pass):
        order = rng.permutation(rows)[: per_pass * size].reshape(per_pass, size)
        yield from order[: steps - done]


class Adam:
    """torch's Adam in its functional form. Its class imports torch._dynamo, which takes seconds."""

    def __init__(self, parameters: Sequence[Tensor], rate: float, *, decay: float = 0.0) -> None:
        self.parameters = list(parameters)
        self.rate = rate
        self.decay = decay
        self._means = [torch.zeros_like(p) for p in self.parameters]
        self._squares = [torch.zeros_like(p) for p in self.parameters]
        self._steps = [torch.zeros((), device=p.device) for p in self.parameters]

    def step(self, loss: Tensor, *, slowed_to: float = 1.0) -> None:
        """Lower the loss by one step, at this share of the rate. Decay is decoupled (AdamW)."""
        gradients = [g.contiguous() for g in torch.autograd.grad(loss, self.parameters)]
        with torch.no_grad():
            adam(
                self.parameters,
                gradients,
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                decoupled_weight_decay=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.rate * slowed_to,
                weight_decay=self.decay,
                eps=1e-8,
                maximize=False,
            )


def cosine_decay(step: int, steps: int) -> float:
    """A learning rate factor that falls from 1 to nearly 0, for `Adam.step(slowed_to=...)`."""
    return float(0.5 + 0.5 * np.cos(np.pi * step / steps))
