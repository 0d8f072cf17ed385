"""A fitted representation or classifier, as plain arrays that are stored without pickle."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from safetensors.numpy import load, save

from reaudit.settings.section import Access


@dataclass(frozen=True)
class Fitted:
    method: str
    """The name in the published tables, such as ae_p or kde."""
    setting: str
    """What distinguishes it from the method's other fits, such as "lambda=0.9". May be empty."""
    access: Access
    weights: dict[str, np.ndarray]
    facts: dict[str, float] = field(default_factory=dict)
    """Figures from fitting, such as a critic's value."""
    flaw: str = ""
    """Why it must never be recommended, such as "did not converge"."""
    form: str = "representation"
    """How the weights are applied: a key of `classifiers.scoring.FORMS`."""
    base: "Fitted | None" = None
    """The fit whose output this one reads. Many fits may share one; it is stored once."""
    criterion: str = ""
    """The gap that a fair classifier was trained to close."""
    threshold: float = 0.5
    """A classifier decides favourably from this score up."""

    @property
    def name(self) -> str:
        return f"{self.method} ({self.setting})" if self.setting else self.method


def save_fitted(fits: list[Fitted], folder: Path) -> None:
    stored = list({id(part): part for fit in fits for part in _with_bases(fit)}.values())
    position = {id(fit): index for index, fit in enumerate(stored)}
    plain = [f.name for f in fields(Fitted) if f.name not in ("weights", "base")]
    descriptions = [
        {name: getattr(fit, name) for name in plain} | {"base": position.get(id(fit.base))}
        for fit in stored
    ]
    arrays = {
        f"{index}/{name}": np.array(array, order="C")
        for index, fit in enumerate(stored)
        for name, array in fit.weights.items()
    }
    index = {"listed": [position[id(fit)] for fit in fits], "fits": descriptions}
    (folder / "fitted.json").write_text(json.dumps(index, indent=1, allow_nan=False))
    (folder / "weights.safetensors").write_bytes(save(arrays))


def load_fitted(folder: Path) -> list[Fitted]:
    index = json.loads((folder / "fitted.json").read_bytes())
    stored: list[Fitted] = []
    for description in index["fits"]:
        base = description.pop("base")
        stored.append(
            Fitted(**description, weights={}, base=None if base is None else stored[base])
        )
    for key, array in sorted(load((folder / "weights.safetensors").read_bytes()).items()):
        position, name = key.split("/", 1)
        stored[int(position)].weights[name] = array
    return [stored[position] for position in index["listed"]]


def _with_bases(fit: Fitted) -> list[Fitted]:
    return [fit] if fit.base is None else [*_with_bases(fit.base), fit]
