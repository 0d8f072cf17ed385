"""Many small networks trained as one: each minimises (1 − λ) × cross-entropy + λ × a penalty.

They share batches and one matrix product per layer, but no weight, so each ends as it would
have alone. Unlike in the papers, the penalty starts at 0 and the step size falls along a cosine.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from scipy.special import entr
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from reaudit.learning import training
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.settings.classify import Penalised
from reaudit.settings.section import Access
from reaudit.stats.criteria import cell_shares

DECAY_ROWS = 1000
"""Weight decay is this over the number of rows: a fixed prior, as in ridge regression."""
WARM_UP = 0.3
"""The share of steps over which the penalty grows from 0. At full strength from the start, it
traps a network where everyone gets one decision."""
STILL_FALLING = 0.1
"""A fit has not converged if its loss fell by this share of a constant model's in the last half."""


@dataclass(frozen=True)
class Member:
    criterion: str
    """The fairness criterion, or "" if λ is 0."""
    fairness: float
    """λ, the weight of the fairness penalty."""
    seed: int


class Penalty(Protocol):
    def __call__(self, logits: Tensor, cells: Tensor) -> Tensor:
        """One value per member, from (members, rows) logits and each row's weight by cell."""


MakePenalty = Callable[[Sequence[Member], int, torch.device], Penalty]
"""Takes the members, the number of groups and the device."""


def fit_curves(
    method: str,
    make_penalty: MakePenalty,
    rows: Rows,
    settings: Penalised,
    *,
    access: Access,
    seed: int,
    repeats: int = 1,
    device: str = "cpu",
) -> list[Fitted]:
    """One model for each width, criterion, λ and repeat. Repeats start from other weights."""
    members = [
        Member(criterion if fairness else "", fairness, seed + repeat)
        for criterion in settings.criteria
        for fairness in settings.lambdas
        for repeat in range(repeats)
    ]
    members = list(dict.fromkeys(members))
    fits = []
    for hidden in dict.fromkeys(settings.hidden):
        trainer = Trainer(rows, access, members, make_penalty, training.choose_device(device))
        for member, (weights, flaw) in zip(
            members, trainer.run(hidden, settings, seed), strict=True
        ):
            words = [member.criterion, f"hidden={hidden}", f"lambda={member.fairness:.15g}"]
            words += [f"seed={member.seed}"] if repeats > 1 else []
            facts = {"lambda": member.fairness, "hidden": hidden}
            fits.append(
                Fitted(
                    method,
                    " ".join(words).strip(),
                    access,
                    weights,
                    facts,
                    flaw,
                    form="network",
                    criterion=member.criterion,
                )
            )
    return fits


def logits_of(weights: dict[str, Tensor], inputs: Tensor) -> Tensor:
    """The logits, as (members, rows). Each weight's first axis is the member."""
    if "hidden" not in weights:
        return torch.addmm(weights["output_bias"], weights["output"], inputs.T)
    members, units, _ = weights["hidden"].shape
    hidden = torch.addmm(
        weights["hidden_bias"].view(-1, 1), weights["hidden"].flatten(0, 1), inputs.T
    )
    hidden = hidden.view(members, units, -1).relu()
    return (weights["output"][:, None] @ hidden)[:, 0] + weights["output_bias"]


class Trainer:
    def __init__(
        self,
        rows: Rows,
        access: Access,
        members: Sequence[Member],
        make_penalty: MakePenalty,
        device: torch.device,
    ) -> None:
        weight = rows.weight / rows.weight.mean()
        self.members, self.device = members, device
        self.inputs = training.to_tensor(rows.inputs(access), device)
        self.label = training.to_tensor(rows.label.astype(float), device)
        self.weight = training.to_tensor(weight, device)
        cells = cell_shares(rows.label, rows.members) * weight[:, None]
        self.cells = training.to_tensor(cells, device)
        self.fairness = training.to_tensor(np.array([float(m.fairness) for m in members]), device)
        self.penalty = make_penalty(members, cells.shape[1] // 2, device)
        share = np.average(rows.label, weights=weight)
        self.constant_loss = (1 - self.fairness) * float(entr(share) + entr(1 - share))

    def losses(self, weights: dict[str, Tensor], batch: Tensor, warmth: float = 1) -> Tensor:
        inputs, label, weight, cells = (
            column.index_select(0, batch)
            for column in (self.inputs, self.label, self.weight, self.cells)
        )
        logits = logits_of(weights, inputs)
        errors = binary_cross_entropy_with_logits(logits, label.expand_as(logits), reduction="none")
        cross_entropy = errors @ weight / logits.shape[1]
        penalty = self.penalty(logits, cells)
        return (1 - self.fairness) * cross_entropy + warmth * self.fairness * penalty

    def run(
        self, hidden: int, settings: Penalised, seed: int
    ) -> list[tuple[dict[str, np.ndarray], str]]:
        """Train all members, and return each one's weights and flaw."""
        weights = self.initial_weights(hidden)
        rows, steps = len(self.label), settings.steps
        adam = training.Adam(
            list(weights.values()), settings.learning_rate, decay=DECAY_ROWS / rows
        )
        batches = training.batches(rows, settings.batch, steps, np.random.default_rng(seed))
        for step, batch in enumerate(batches):
            if step == steps // 2:
                midway = self._settled_losses(weights)
            warmth = min(1, step / (WARM_UP * steps)) ** 2
            loss = self.losses(weights, training.to_tensor(batch, self.device), warmth).sum()
            adam.step(loss, slowed_to=training.cosine_decay(step, steps))
        final = self._settled_losses(weights)
        settled = (final < self.constant_loss) & (
            midway - final < STILL_FALLING * self.constant_loss
        )
        arrays = {name: training.to_array(tensor) for name, tensor in weights.items()}
        return [
            (
                {name: array[index] for name, array in arrays.items()},
                "" if ok else "did not converge",
            )
            for index, ok in enumerate(settled.tolist())
        ]

    def initial_weights(self, hidden: int) -> dict[str, Tensor]:
        sizes = [self.inputs.shape[1], *([hidden] if hidden else []), 1]
        drawn = [
            training.initial_layers(sizes, np.random.default_rng(m.seed)) for m in self.members
        ]
        *first, output, output_bias = (np.stack(layer) for layer in zip(*drawn, strict=True))
        arrays = {"output": output[..., 0], "output_bias": output_bias}
        if hidden:
            arrays |= {"hidden": first[0].swapaxes(1, 2), "hidden_bias": first[1]}
        return dict(
            zip(arrays, training.trainable(list(arrays.values()), self.device), strict=True)
        )

    def _settled_losses(self, weights: dict[str, Tensor]) -> Tensor:
        with torch.no_grad():
            rows = len(self.label)
            return self.losses(weights, torch.arange(0, rows, 1 + rows // 8192, device=self.device))
