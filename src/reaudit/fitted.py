"""A fitted representation or classifier, as plain arrays that are stored without pickle."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from reaudit.settings.section import Access


@dataclass(frozen=True)
class Fitted:
    method: str
    """The name in the published tables, such as ae_p or kde."""
    setting: str
    """What tells it from the method's other fits, such as "lambda=0.9". May be empty."""
    access: Access
    weights: dict[str, np.ndarray]
    facts: dict[str, float] = field(default_factory=dict)
    """Figures from fitting, such as a critic's value."""
    flaw: str = ""
    """Why it must never be recommended, such as "did not converge"."""


def save_fitted(fits: list[Fitted], folder: Path) -> None:
    described = [f.name for f in fields(Fitted) if f.name != "weights"]
    descriptions = [{name: getattr(fit, name) for name in described} for fit in fits]
    arrays = {
        f"{index}/{name}": np.array(array, order="C")
        for index, fit in enumerate(fits)
        for name, array in fit.weights.items()
    }
    (folder / "fitted.json").write_text(json.dumps(descriptions, indent=1, allow_nan=False))
    save_file(arrays, folder / "weights.safetensors")


def load_fitted(folder: Path) -> list[Fitted]:
    fits = [Fitted(**d, weights={}) for d in json.loads((folder / "fitted.json").read_bytes())]
    for key, array in sorted(load_file(folder / "weights.safetensors").items()):
        index, name = key.split("/", 1)
        fits[int(index)].weights[name] = array
    return fits
