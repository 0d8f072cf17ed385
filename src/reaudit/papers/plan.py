"""The reproduction's plan: its data sets, experiments and published figures, read from YAML."""

from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import pandas as pd
import yaml

from reaudit.base.errors import InputError
from reaudit.learning.representations.registry import REPRESENTATIONS
from reaudit.papers.protocol import Entrant
from reaudit.reading.snapshot import SnapshotReader
from reaudit.settings.columns import Columns
from reaudit.settings.ingest import Ingest
from reaudit.settings.normalize import Normalize
from reaudit.settings.represent import Represent
from reaudit.settings.section import Section


class PublicData(Section):
    files: list[str]
    columns: dict[str, Any]
    ingest: Ingest = Ingest()

    def require(self, folder: Path) -> None:
        if missing := [name for name in self.files if not (folder / name).is_file()]:
            raise InputError(
                f"{folder} lacks {', '.join(missing)}. Put it there as published, "
                "or choose other experiments with --only."
            )

    def read(self, folder: Path, **roles: Any) -> tuple[pd.DataFrame, Columns]:
        """All the files as one frame. `roles` adds to `columns`, and must give `protected`."""
        columns = Columns.model_validate(self.columns | roles)
        frames = [SnapshotReader(folder / f, columns, self.ingest).frame() for f in self.files]
        return pd.concat(frames, ignore_index=True), columns


class Published(Section):
    source: str
    method: str
    metric: str
    value: float | dict[str, float]
    """One figure, or one for each group."""
    why: str = "We have no explanation."


class Classifier(Section):
    max_ddp: float
    settings: dict[str, Any]


class Experiment(Section):
    title: str
    about: str
    data: str
    protected: dict[str, Any]
    published: list[Published]
    normalize: Normalize = Normalize()
    stands_in: bool = False
    repeats: int = 3
    c: float = 0.01
    methods: dict[str, dict[str, Any]] = {}
    """Representations to compare under the paper's protocol: `method`, and its settings."""
    pictures: str = ""
    flipping: str = ""
    """Which of the methods to draw, and which to restore flipped labels with."""
    classifiers: dict[str, Classifier] = {}
    recoded: list[str] = []
    """The methods to run again under every coding of the categories."""

    @property
    def entrants(self) -> dict[str, Entrant]:
        return {name: _entrant(**values) for name, values in self.methods.items()}


class Test(Section):
    """A check that `lower` is below `higher`. Each is a number or an experiment.method.metric."""

    lower: float | str
    higher: float | str
    allowance: float = 0
    """How far `lower` may exceed `higher` without failing the check."""

    @property
    def experiments(self) -> list[str]:
        return [
            side.partition(".")[0] for side in (self.lower, self.higher) if isinstance(side, str)
        ]


class Claim(Section):
    claim: str
    source: str
    tests: list[Test]


class ReproductionPlan(Section):
    tolerances: dict[str, float]
    """The allowed difference from a published figure, by metric. Other metrics are not compared."""
    claims: list[Claim]
    data: dict[str, PublicData]
    experiments: dict[str, Experiment]

    @classmethod
    def packaged(cls) -> Self:
        text = files("reaudit.papers").joinpath("reproduction.yaml").read_bytes()
        return cls.model_validate(yaml.safe_load(text))

    def choose(self, names: list[str]) -> dict[str, Experiment]:
        if unknown := [name for name in names if name not in self.experiments]:
            known = ", ".join(self.experiments)
            raise InputError(f"There is no experiment {unknown[0]!r}. Choose from: {known}.")
        return {name: self.experiments[name] for name in names or self.experiments}


def _entrant(method: str, **settings: Any) -> Entrant:
    if stage := REPRESENTATIONS[method].stage:
        return Entrant(method, getattr(Represent.model_validate({stage: settings}), stage))
    return Entrant(method)
