"""NRL: an autoencoder whose groups a linear critic cannot tell apart (Feng et al., 2019)."""

import numpy as np

from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.closed_form import solve
from reaudit.learning.representations.moments import CLIP, contrasts, mean_gaps, varying_axes
from reaudit.learning.representations.network import apply_layers, name_layers
from reaudit.settings.represent import Nrl

# A trained encoder is judged by the closed form: the share of its variance that must be kept, and
# how many standard deviations further apart the groups' means may lie.
_MIN_KEPT, _MAX_EXTRA_GAP = 0.6, 0.15


def fit(rows: Rows, settings: Nrl, *, seed: int, device: str) -> Fitted:
    """Minimise MSE + alpha × the critic's value, each group against the rest.

    Unlike the paper's, this Z is kept white. Otherwise the encoder lowers the critic's value by
    shrinking the telling directions, and any classifier that rescales them gets them back.
    """
    inputs = rows.inputs(settings.access)
    axes = varying_axes(inputs, rows.weight)
    layers = solve(
        axes,
        mean_gaps(rows, inputs),
        dimensions=settings.dimensions,
        penalty=settings.alpha * CLIP,
    )
    weights = solution = name_layers("encoder", layers)
    width = len(layers[1])
    setting = f"dimensions={width}, alpha={settings.alpha:g}"
    flaw = "" if layers[0].any() else "collapsed: every direction tells the groups apart"
    if settings.solver == "adversarial" and not flaw:
        from reaudit.learning.representations.adversarial import train

        weights, error = train(rows, settings, width=width, seed=seed, device=device)
        setting += f", layers={settings.layers}, adversarial"
        kept = np.square(axes.colouring.T @ (axes.colouring @ layers[0])).sum()
        solved, trained = (
            critic_value(apply_layers(w, "encoder", inputs), rows) for w in (solution, weights)
        )
        if axes.variances.sum() - error * len(axes.mean) < _MIN_KEPT * kept:
            flaw = "did not converge: it keeps far less than the closed form; raise its steps"
        elif settings.alpha and trained > solved + _MAX_EXTRA_GAP * CLIP * np.sqrt(width):
            flaw = "did not converge: its gap is far above the closed form's; raise steps or alpha"
    return Fitted("nrl", setting, settings.access, weights, flaw=flaw)


def critic_value(latent: np.ndarray, rows: Rows) -> float:
    """What the best clipped linear critic earns: CLIP × ‖mean gap‖₁, averaged over comparisons.

    The paper calls this EMD, but it sees only means. Z is first brought to a mean variance of 1.
    """
    centred = latent - np.average(latent, axis=0, weights=rows.weight)
    scale = np.sqrt(np.average(centred**2, axis=0, weights=rows.weight).mean()) or 1.0
    return float(CLIP * np.abs(contrasts(rows) @ centred).sum(axis=1).mean() / scale)
