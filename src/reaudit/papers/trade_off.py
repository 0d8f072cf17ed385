"""The slides' experiment: accuracy against DDP and DEO as λ varies, over repeated splits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reaudit.base import rows as schema
from reaudit.base.tables import Row
from reaudit.learning.classifiers.kde import fit_kde
from reaudit.learning.classifiers.mutual_information import fit_mutual_information
from reaudit.learning.classifiers.scoring import decide
from reaudit.learning.dataset import Dataset, Rows, prepare
from reaudit.learning.fitted import Fitted
from reaudit.papers.plan import Experiment
from reaudit.settings.classify import Kde, MutualInformation
from reaudit.settings.columns import Columns
from reaudit.settings.section import Access
from reaudit.stats.gaps import ddp, deo


def run_split(
    seed: int, frame: pd.DataFrame, columns: Columns, experiment: Experiment, device: str
) -> tuple[list[Row], list[Row]]:
    """Test figures of the models chosen without the test rows, and of every point of the curves."""
    dataset = Dataset.encode(*prepare(frame, columns, experiment.normalize, seed=seed))
    seen = dataset.preparation.encode(dataset.frame[dataset.frame[schema.SPLIT] != "test"])
    chosen, points = {}, []
    for fits in _curves(dataset.train, experiment, seed, device):
        method, access = fits[0].method, fits[0].access
        for_parity = [fit for fit in fits if fit.criterion in ("", "demographic_parity")]
        chosen[f"{method}_{access}"] = choose(
            for_parity, seen, experiment.classifiers[method].max_ddp
        )
        chosen |= {f"unconstrained_{access}": fit for fit in fits if not fit.criterion}
        points += [
            {"method": method, "access": access, "criterion": fit.criterion}
            | {"lambda": fit.facts["lambda"], **_figures(fit, dataset.test)}
            for fit in fits
        ]
    records = [
        {"method": name, "metric": metric, "value": value, "flaw": fit.flaw}
        for name, fit in chosen.items()
        for metric, value in _figures(fit, dataset.test).items()
    ]
    return records, points


def choose(fits: list[Fitted], rows: Rows, max_ddp: float) -> Fitted:
    """The most accurate fit whose DDP is at most `max_ddp`, or else the closest to that."""

    def rank(fit: Fitted) -> tuple[float, float]:
        figures = _figures(fit, rows)
        return max(figures["ddp"], max_ddp), -figures["accuracy"]

    return min(fits, key=rank)


def _curves(rows: Rows, experiment: Experiment, seed: int, device: str) -> Iterator[list[Fitted]]:
    kde = Kde.model_validate(experiment.classifiers["kde"].settings)
    rival = MutualInformation.model_validate(experiment.classifiers["mutual_information"].settings)
    accesses: tuple[Access, ...] = ("aware", "blind")
    for access in accesses:
        yield fit_kde(rows, kde, access=access, seed=seed, device=device)
    yield fit_mutual_information(rows, rival, access="aware", seed=seed, device=device)


def _figures(fit: Fitted, rows: Rows) -> dict[str, float]:
    decision = decide(fit, rows).astype(float)
    return {
        "accuracy": float(np.average(decision == rows.label, weights=rows.weight)),
        "ddp": ddp(decision, rows.group, rows.weight),
        "deo": deo(decision, rows.label, rows.group, rows.weight),
    }
