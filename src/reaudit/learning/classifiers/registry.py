"""The fair classifiers. Each is a module with `train(job, settings) -> list[Fitted]`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from reaudit.base.errors import InputError
from reaudit.base.matching import listing, name_key, suggestion
from reaudit.base.workers import Workers
from reaudit.learning.applicants import Applicants
from reaudit.learning.classifiers.trees import Grower
from reaudit.learning.dataset import Dataset, Preparation, Rows
from reaudit.learning.estimates import estimates_in, training_shares
from reaudit.learning.fitted import Fitted, load_fitted
from reaudit.settings.classify import Criterion, MeasureSettings, Penalised
from reaudit.settings.section import Method

FAIR_CLASSIFIERS = {
    "kde": "reaudit.learning.classifiers.kde",
    "mutual_information": "reaudit.learning.classifiers.mutual_information",
    "boosted": "reaudit.learning.classifiers.boosted",
    "adjusted_score": "reaudit.learning.classifiers.adjusted_score",
}
"""Each classifier's module, by its name in params.yaml. It is imported only for training."""


@dataclass(frozen=True)
class Job:
    """What a fair classifier may learn from. It holds no test row."""

    train: Rows
    validation: Rows
    groups: int
    seed: int
    workers: Workers = Workers()  # noqa: RUF009
    preparation: Preparation | None = None
    """How the rows were encoded. Arrays from the Python API have none."""
    monotone: tuple[int, ...] = ()
    """The monotone constraints, as in `Grower`."""
    applicants: Applicants | None = None
    """The training rows, including those with no label."""
    approval_rate: float | None = None
    criterion: Criterion = "demographic_parity"
    min_group_rows: int = 0

    @classmethod
    def of(cls, dataset: Dataset, seed: int, workers: Workers) -> "Job":
        preparation = dataset.preparation
        train = _with_shares(dataset) if preparation.is_estimated else dataset.train
        return cls(train, dataset.validation, len(preparation.groups), seed, workers, preparation)

    @property
    def names(self) -> list[str]:
        """The user's name for each of `Rows.columns`."""
        return self.preparation.names if self.preparation else []

    @property
    def categories(self) -> tuple[int, ...]:
        return self.preparation.features.categorical if self.preparation else ()

    def toward(
        self, measure: MeasureSettings, applicants: Applicants, min_group_rows: int
    ) -> "Job":
        """Add the goal's settings, for the methods that aim at it."""
        return replace(
            self,
            monotone=self._signs(measure.monotone),
            applicants=applicants,
            approval_rate=measure.approval_rate or applicants.deployed_share,
            criterion=measure.criterion,
            min_group_rows=min_group_rows,
        )

    def grower(self, rounds: int) -> Grower:
        return Grower(rounds, self.categories, self.monotone)

    def listed(self, names: list[str] | None, key: str) -> np.ndarray:
        """Which features the setting `key` lists. None stands for all."""
        positions = [self._position(name, key) for name in (self.names if names is None else names)]
        return np.isin(np.arange(len(self.names)), positions)

    def _position(self, name: str, key: str) -> int:
        positions = {name_key(name): at for at, name in enumerate(self.names)}
        if name_key(name) not in positions:
            raise InputError(
                f"{key} names {name!r}, but the features are {listing(self.names)}."
                + suggestion(name, self.names)
            )
        return positions[name_key(name)]

    def _signs(self, monotone: Mapping[str, str]) -> tuple[int, ...]:
        signs = [0] * len(self.names)
        for name, better in monotone.items():
            at = self._position(name, "measure.monotone")
            if at in self.categories:
                raise InputError(
                    f"measure.monotone names {name!r}, which holds categories and so has no "
                    "order. Take it out, or make it a number in ingest.types."
                )
            signs[at] = 1 if better == "higher" else -1
        return tuple(signs) if monotone else ()

    def each_width(self, fit: Callable[..., list[Fitted]], settings: Penalised) -> list[Fitted]:
        """Fit each width of network as its own piece of work."""
        widths = [
            settings.model_copy(update={"hidden": [h]}) for h in dict.fromkeys(settings.hidden)
        ]
        bound = partial(fit, seed=self.seed, device=self.workers.device)
        return [
            f for fits in self.workers.map(partial(_fit, bound), widths, self.train) for f in fits
        ]


def train_fair(name: str, job: Job, settings: Method) -> list[Fitted]:
    return import_module(FAIR_CLASSIFIERS[name]).train(job, settings)


def load_candidates(work: Path) -> list[Fitted]:
    """Every classifier under a project's data/work."""
    folders = [work / "classify", *(work / "train_fair" / name for name in FAIR_CLASSIFIERS)]
    return [fit for folder in folders for fit in load_fitted(folder)]


def _with_shares(dataset: Dataset) -> Rows:
    """The training rows, with their weights in the estimated groups that are large enough."""
    rows, frame, preparation = dataset.train, dataset.part("train"), dataset.preparation
    estimated = estimates_in(frame)[preparation.attribute]
    shares = training_shares(estimated, frame, rows.inputs("aware"))
    return replace(rows, shares=shares[list(map(estimated.groups.index, preparation.groups))].T)


def _fit(fit: Callable[..., list[Fitted]], settings: Penalised, rows: Rows) -> list[Fitted]:
    return fit(rows, settings)
