"""NRL as one setting varies and the others stay (Feng et al., Figures 6 to 8)."""

from collections.abc import Iterator

import numpy as np

from reaudit.base.tables import Row
from reaudit.base.workers import Workers
from reaudit.learning.dataset import UNKNOWN, Rows
from reaudit.learning.representations import registry
from reaudit.learning.representations.nrl import critic_value
from reaudit.learning.representations.reconstruction import reconstruction_error
from reaudit.papers.scores import classifier_figures, scores_of
from reaudit.settings.represent import Nrl

_ALPHAS = (0.001, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100, 1000)
_CS = (1e-5, 1e-4, 0.001, 0.01, 0.1, 1, 100)


def sweep(
    train: Rows, held_out: Rows, settings: Nrl, *, c: float, seed: int, workers: Workers
) -> Iterator[Row]:
    """NRL's figures as each of its dimensions, alpha and the classifier's C is varied.

    People choose settings from these curves, so give it validation rows, not test rows.
    """
    width = train.inputs(settings.access).shape[1]
    dimensions = np.unique(np.geomspace(1, width, 9).round().astype(int)).tolist()
    points = [("dimensions", d) for d in dimensions] + [("alpha", alpha) for alpha in _ALPHAS]
    points += [] if UNKNOWN in train.label else [("c", value) for value in _CS]
    return workers.map(_point, points, train, held_out, settings, c, seed, workers.device)


def _point(
    point: tuple[str, float],
    train: Rows,
    held_out: Rows,
    settings: Nrl,
    c: float,
    seed: int,
    device: str,
) -> Row:
    swept, value = point
    if swept == "c":
        c = value
    else:
        settings = settings.model_copy(update={swept: value})
    fitted = registry.fit("nrl", train, settings, seed, device)
    record = {
        "swept": swept,
        "value": value,
        "mse": reconstruction_error(fitted, train, held_out),
        "critic_value": critic_value(registry.represent(fitted, held_out), held_out),
        "note": fitted.flaw,
    }
    if UNKNOWN in train.label:
        return record | {"note": "no labels, so no scores"}
    return record | classifier_figures(scores_of(fitted, train, held_out, c=c), held_out)
