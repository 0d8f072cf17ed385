"""LEACE: least-squares concept erasure (Belrose et al., 2023)."""

import numpy as np

from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.moments import mean_gaps, varying_axes
from reaudit.learning.representations.network import name_layers
from reaudit.settings.represent import Leace


def fit(rows: Rows, settings: Leace, *, seed: int, device: str) -> Fitted:
    """x − W⁺ P W (x − mean), where W whitens and P projects onto the groups' whitened mean gaps.

    Of all affine maps that give every group the same mean, it moves the rows least.
    """
    inputs = rows.inputs(settings.access)
    axes = varying_axes(inputs, rows.weight)
    gaps = mean_gaps(rows, inputs) @ axes.whitening
    _, sizes, directions = np.linalg.svd(gaps, full_matrices=False)
    erased = directions[sizes > 1e-7]
    encoder = np.eye(inputs.shape[1]) - axes.whitening @ erased.T @ erased @ axes.colouring
    flaw = ""
    if len(erased) == len(axes.variances):
        # Exact zeros, since a classifier would rescale the rounding error and learn from it.
        encoder, flaw = 0 * encoder, "collapsed: erasing the groups' means leaves nothing"
    weights = name_layers("encoder", [encoder, axes.mean - axes.mean @ encoder])
    return Fitted("leace", "", settings.access, weights, flaw=flaw)
