"""Plain autoencoders: NRL with no critic. With one layer, that is PCA."""

from dataclasses import replace
from functools import partial
from typing import Literal

from reaudit.learning.dataset import Rows
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations import nrl
from reaudit.settings.represent import Autoencoder, Nrl


def _fit(
    method: str,
    access: Literal["blind", "aware"],
    rows: Rows,
    settings: Autoencoder,
    *,
    seed: int,
    device: str,
) -> Fitted:
    solver: Literal["closed_form", "adversarial"]
    solver = "closed_form" if settings.layers == 1 else "adversarial"
    uncriticised = Nrl(**settings.model_dump(), alpha=0, solver=solver, access=access)
    fitted = nrl.fit(rows, uncriticised, seed=seed, device=device)
    setting = f"dimensions={len(fitted.weights['encoder1'])}"
    setting += f", layers={settings.layers}" if settings.layers > 1 else ""
    return replace(fitted, method=method, setting=setting)


fit_aware = partial(_fit, "ae", "aware")
fit_blind = partial(_fit, "ae_p", "blind")
