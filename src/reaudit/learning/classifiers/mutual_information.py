"""The mutual-information classifier (Cho, Hwang and Suh, ISIT 2020).

The penalty is I(group; score) = H(group) + max over D of E log D(group | score), taken within
each label for the error-rate criteria. D is a softmax on the score. It takes one step of its own
before each step of the classifier.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from reaudit.learning import training
from reaudit.learning.classifiers.networks import Member, fit_curves
from reaudit.learning.classifiers.registry import Job
from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.settings.classify import MutualInformation
from reaudit.settings.section import Access
from reaudit.stats.criteria import BLOCKS

DISCRIMINATOR_RATE = 0.1


def train(job: Job, settings: MutualInformation) -> list[Fitted]:
    return job.each_width(fit_mutual_information, settings)


def fit_mutual_information(
    rows: Rows,
    settings: MutualInformation,
    *,
    access: Access = "blind",
    seed: int,
    device: str = "cpu",
) -> list[Fitted]:
    return fit_curves(
        "mutual_information", Discriminator, rows, settings, access=access, seed=seed, device=device
    )


class Discriminator:
    """Predicts the group from each network's score: over all rows, and within each label."""

    def __init__(self, members: Sequence[Member], groups: int, device: torch.device) -> None:
        counted = [BLOCKS[m.criterion or "demographic_parity"] for m in members]
        self.counted = training.to_tensor(np.array(counted), device)
        start = np.zeros((len(members), 3, groups, 1))
        self.slope, self.offset = training.trainable([start, start], device)
        self.adam = training.Adam([self.slope, self.offset], DISCRIMINATOR_RATE)

    def __call__(self, logits: Tensor, cells: Tensor) -> Tensor:
        scores = logits.sigmoid()
        if torch.is_grad_enabled():
            self.adam.step(-self.information(scores.detach(), cells).sum())
        return self.information(scores, cells)

    def information(self, scores: Tensor, cells: Tensor) -> Tensor:
        by_label = cells.T.reshape(2, -1, len(cells))
        members = torch.cat([by_label.sum(0, keepdim=True), by_label])
        members = members / members.sum((1, 2), keepdim=True).clamp(min=1e-12)
        shares = members.sum(2, keepdim=True)
        # D starts from the groups' shares and reads centred scores, so it has only slopes to find.
        centred = scores[:, None] - (scores @ members.sum(1).T)[..., None]
        guess = shares.clamp(min=1e-12).log() + self.offset + self.slope * centred[:, :, None]
        entropy = torch.special.entr(shares).sum((1, 2))
        information = entropy + (guess.log_softmax(2) * members).sum((2, 3))
        return (information * self.counted).sum(-1)
