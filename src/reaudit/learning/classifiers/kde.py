"""The KDE fair classifier (Cho, Hwang and Suh, NeurIPS 2020).

The penalty is Σ Huber(gap), where a group's rate is the mean of Q((1/2 − score) / h). Q is the
exact normal tail: the slides' exp(−x²/2) is a bump, not a step, for scores above the threshold.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from reaudit.learning import training
from reaudit.learning.classifiers.networks import Member, fit_curves
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.settings.classify import Kde
from reaudit.settings.section import Access
from reaudit.stats.criteria import gap_matrix, gaps_of


def train(job: Job, settings: Kde) -> list[Fitted]:
    return job.each_width(fit_kde, settings)


def fit_kde(
    rows: Rows,
    settings: Kde,
    *,
    access: Access = "blind",
    seed: int,
    repeats: int = 1,
    device: str = "cpu",
) -> list[Fitted]:
    penalty = partial(KdePenalty, settings)
    return fit_curves(
        "kde", penalty, rows, settings, access=access, seed=seed, repeats=repeats, device=device
    )


def automatic_bandwidth(scores: Tensor) -> Tensor:
    """h = σ (4 / 3n)^(1/5): least integrated squared error for normal scores (Silverman, 1986).

    It follows each member's own spread, so bunching scores at the threshold hides no gap.
    """
    spread = (scores - scores.mean(-1, keepdim=True)).square().mean(-1, keepdim=True).add(1e-8)
    return spread.sqrt() * (4 / (3 * scores.shape[-1])) ** 0.2


class KdePenalty:
    def __init__(
        self, settings: Kde, members: Sequence[Member], groups: int, device: torch.device
    ) -> None:
        self.settings = settings
        counted = [gaps_of(m.criterion or "demographic_parity", groups) for m in members]
        self.counted = training.to_tensor(np.array(counted), device)

    def __call__(self, logits: Tensor, cells: Tensor) -> Tensor:
        scores = logits.sigmoid()
        fixed = self.settings.bandwidth
        bandwidth = automatic_bandwidth(scores) if fixed == "auto" else fixed
        favoured = torch.special.ndtr((scores - 0.5) / bandwidth) @ cells
        gaps = favoured @ cells.new_tensor(gap_matrix(training.to_array(cells.sum(0))))
        huber = huber_loss(
            gaps, torch.zeros_like(gaps), reduction="none", delta=self.settings.delta
        )
        return (huber * self.counted).sum(-1)
