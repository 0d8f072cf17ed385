"""LFR: each row as its memberships of a few prototypes (Zemel et al., 2013)."""

import numpy as np
import torch
from torch import Tensor

from reaudit.learning.dataset import CannotApply, Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.moments import contrasts
from reaudit.learning.representations.network import closeness_layer, name_layers
from reaudit.learning.training import (
    Adam,
    choose_device,
    cosine_decay,
    to_array,
    to_tensor,
    trainable,
)
from reaudit.settings.represent import Lfr

_RATE = 0.1
_FIRST_SCALE = 0.1
# The loss may still fall by this share over the third quarter of the steps.
_SETTLED = 0.05
_CELLS_AT_ONCE, _FEWEST_ROWS = 3_000_000, 7000
"""A table several times this size is dealt into batches, each with its share of every group."""


def loss(
    prototypes: Tensor,
    log_scales: Tensor,
    logits: Tensor,
    *,
    inputs: Tensor,
    label: Tensor,
    share: Tensor,
    contrast: Tensor,
    settings: Lfr,
) -> tuple[Tensor, Tensor]:
    """Ax × MSE + cross-entropy + Az × ‖gap of mean memberships‖₁, and each row's prediction.

    Memberships are a softmax of −Σ scale × (x − prototype)². The terms are means, where the paper
    has sums, so its weights do not carry over. The MSE lacks the constant mean of x². Many groups
    are each set against the rest, and the gaps averaged. `inputs` has one column per row.
    """
    scaled = prototypes * log_scales.exp()
    closeness = torch.addmm(-(scaled * prototypes).sum(1, keepdim=True), 2 * scaled, inputs)
    # The floor keeps out subnormal numbers, which slow the products down.
    membership = closeness.softmax(0) + 1e-12
    weighted = membership * share
    error = (prototypes * (weighted @ membership.T @ prototypes - 2 * (weighted @ inputs.T))).sum()
    prediction = (logits.sigmoid() @ membership).clamp(1e-6, 1 - 1e-6)
    entropy = -share @ (1 - label + (2 * label - 1) * prediction).log()
    gap = (contrast @ membership.T).abs().sum(1).mean()
    reconstruction = settings.reconstruction_weight * error / len(inputs)
    return reconstruction + entropy + settings.fairness_weight * gap, prediction


def fit(rows: Rows, settings: Lfr, *, seed: int, device: str) -> Fitted:
    """Train with Adam, starting from prototypes that are data rows of alternating labels."""
    rng, where = np.random.default_rng(seed), choose_device(device)
    inputs = rows.inputs(settings.access)
    if not np.ptp(inputs, axis=0).any():
        raise CannotApply("every feature is constant")
    sides = np.arange(settings.prototypes) % 2
    first = [rng.choice(np.flatnonzero(rows.label == side)) for side in sides]
    start = [inputs[first], np.full(inputs.shape[1], np.log(_FIRST_SCALE)), 2.0 * sides - 1]
    parameters = trainable(start, where)
    count = int(np.clip(min(inputs.size // _CELLS_AT_ONCE, len(rows) // _FEWEST_ROWS), 1, None))
    order = np.lexsort((rows.label, rows.group, rows.weight > 0))
    batches = [_batch(rows.take(np.sort(order[k::count])), settings, where) for k in range(count)]
    optimiser, losses = Adam(parameters, _RATE), []
    for step in range(settings.steps):
        value, prediction = loss(*parameters, **batches[step % count], settings=settings)
        optimiser.step(value, slowed_to=cosine_decay(step, settings.steps))
        losses.append(value.item())

    prototypes, log_scales, _ = (to_array(p).astype(float) for p in parameters)
    weights = name_layers("encoder", closeness_layer(prototypes, np.exp(log_scales)))
    setting = f"prototypes={settings.prototypes}, fairness_weight={settings.fairness_weight:g}"
    return Fitted(
        "lfr", setting, settings.access, weights, flaw=_flaw(to_array(prediction), losses)
    )


def _batch(rows: Rows, settings: Lfr, where: torch.device) -> dict[str, Tensor]:
    return {
        "inputs": to_tensor(np.ascontiguousarray(rows.inputs(settings.access).T), where),
        "label": to_tensor(rows.label.astype(float), where),
        "share": to_tensor(rows.weight / rows.weight.sum(), where),
        "contrast": to_tensor(contrasts(rows), where),
    }


def _flaw(prediction: np.ndarray, losses: list[float]) -> str:
    if len(np.unique(prediction >= 0.5)) == 1:
        return "collapsed: it predicts the same for everyone"
    quarters = np.array_split(losses, 4)
    if quarters[2].min() - quarters[3].min() > _SETTLED * (losses[0] - min(losses)):
        return "did not converge: raise its steps"
    return ""
