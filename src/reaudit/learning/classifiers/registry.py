"""The fair classifiers. Each is a module with `train(job, settings) -> list[Fitted]`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

from reaudit.base.workers import Workers
from reaudit.learning.dataset import Dataset, Rows
from reaudit.learning.fitted import Fitted, load_fitted
from reaudit.settings.classify import Penalised
from reaudit.settings.section import Method

FAIR_CLASSIFIERS = {
    "kde": "reaudit.learning.classifiers.kde",
    "mutual_information": "reaudit.learning.classifiers.mutual_information",
    "boosted": "reaudit.learning.classifiers.boosted",
}
"""By their names in params.yaml. Each is imported only when it trains."""

NEEDS_LABELS = "models need enough known outcomes of both kinds, and this snapshot has too few"


@dataclass(frozen=True)
class Job:
    """What a fair classifier may learn from. It holds no test row."""

    train: Rows
    validation: Rows
    groups: int
    sources: list[str]
    """For each encoded feature, the column it came from."""
    seed: int
    approval_rate: float | None = None
    workers: Workers = Workers()  # noqa: RUF009

    @classmethod
    def of(
        cls, dataset: Dataset, seed: int, approval_rate: float | None, workers: Workers
    ) -> "Job":
        preparation = dataset.preparation
        groups, sources = len(preparation.groups), preparation.features.sources
        return cls(dataset.train, dataset.validation, groups, sources, seed, approval_rate, workers)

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


def _fit(fit: Callable[..., list[Fitted]], settings: Penalised, rows: Rows) -> list[Fitted]:
    return fit(rows, settings)
