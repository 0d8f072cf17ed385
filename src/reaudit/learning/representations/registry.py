"""Every representation: how to fit it, and how to apply it with numpy alone."""

import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.special import softmax

from reaudit.learning.classifiers.ridge import fit_ridge
from reaudit.learning.dataset import CannotApply, Rows
from reaudit.learning.fitted import Fitted, load_fitted
from reaudit.learning.representations.network import apply_layers, nearest_cell
from reaudit.settings.section import Method


@dataclass(frozen=True)
class Representation:
    title: str
    """Its name in the report."""
    stage: str = ""
    """Its item in dvc.yaml and its section under `represent`. Empty if nothing is learnt."""
    fit: str = ""
    """module:function in this package, imported only when used, since most need torch."""
    output: Callable[[np.ndarray], np.ndarray] = np.asarray
    """What follows the encoder's last layer."""
    labels: Literal["unused", "optional", "needed"] = "unused"

    @property
    def needs_labels(self) -> bool:
        return self.labels == "needed"

    @property
    def has_cells(self) -> bool:
        return self.output is nearest_cell


REPRESENTATIONS = {
    "original": Representation("All columns"),
    "original_p": Representation("Protected columns dropped"),
    "ae": Representation("Autoencoder", "ae", "autoencoder:fit_aware"),
    "ae_p": Representation("Autoencoder, protected dropped", "ae", "autoencoder:fit_blind"),
    "lfr": Representation("LFR", "lfr", "lfr:fit", partial(softmax, axis=1), labels="needed"),
    "nrl": Representation("NRL", "nrl", "nrl:fit"),
    "leace": Representation("LEACE", "leace", "leace:fit"),
    "sealed": Representation("Sealed", "sealed", "sealed:fit", nearest_cell, labels="optional"),
}

NETWORKS = ("lfr", "sealed")
"""The stages that have no closed form."""

ORIGINAL = Fitted("original", "", "aware", {})
ORIGINAL_P = Fitted("original_p", "", "blind", {})


def fit(method: str, rows: Rows, settings: Method, seed: int, device: str = "cpu") -> Fitted:
    """Fit a method on these rows, with its section of `represent`. May raise CannotApply."""
    representation = REPRESENTATIONS[method]
    if representation.needs_labels and np.unique(rows.label).tolist() != [0, 1]:
        raise CannotApply(f"{representation.title} needs labels of both kinds")
    function = pkgutil.resolve_name(f"{__package__}.{representation.fit}")
    return function(rows, settings, seed=seed, device=device)


def transform(fitted: Fitted, inputs: np.ndarray) -> np.ndarray:
    """Z in float64, for `rows.inputs(fitted.access)`. Each row's result depends on it alone."""
    return REPRESENTATIONS[fitted.method].output(apply_layers(fitted.weights, "encoder", inputs))


def represent(fitted: Fitted, rows: Rows) -> np.ndarray:
    return transform(fitted, rows.inputs(fitted.access))


def ridge_on(fitted: Fitted, rows: Rows, c: float) -> dict[str, np.ndarray]:
    """Fit a ridge classifier on a representation, or directly on the original columns."""
    inputs = represent(fitted, rows) if fitted.weights else rows.inputs(fitted.access)
    return fit_ridge(inputs, rows.label, rows.weight, c=c)


def methods_of(stage: str) -> list[str]:
    return [name for name, entry in REPRESENTATIONS.items() if entry.stage == stage]


def load_all(folder: Path) -> list[Fitted]:
    """The two originals, then whatever the stages under this represent/ folder fitted."""
    stages = dict.fromkeys(entry.stage for entry in REPRESENTATIONS.values() if entry.stage)
    return [ORIGINAL, ORIGINAL_P, *(f for stage in stages for f in load_fitted(folder / stage))]
