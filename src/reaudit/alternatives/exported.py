"""An exported model or representation: a folder of text and safetensors, with no code in it."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel
from safetensors import SafetensorError

from reaudit.alternatives import standalone
from reaudit.alternatives.points_table import POINTS, PointsTable
from reaudit.alternatives.sql import SQL, sql_of
from reaudit.base import rows as schema
from reaudit.base.errors import InputError
from reaudit.base.tables import to_csv
from reaudit.learning.classifiers.scoring import Scorer
from reaudit.learning.classifiers.trees import text_of
from reaudit.learning.dataset import UNKNOWN, Preparation, Rows
from reaudit.learning.encoding import positions_among
from reaudit.learning.fitted import Fitted, load_fitted, save_fitted
from reaudit.reading.features import source_columns
from reaudit.records.hashing import sha256_of
from reaudit.settings.ingest import Ingest
from reaudit.settings.protected import Protected

FORMAT = 3
"""Format 1 had no LightGBM trees, and format 2 no adjusted scores. All are read in the same way."""
MANIFEST = "model.json"
BATCH_ROWS = 16_384
"""The rows to score at once. Encoded rows can be thousands of columns wide."""
CARD = "README.md"
FITTED_FILES = ("fitted.json", "weights.safetensors")


class Manifest(BaseModel):
    format: int = FORMAT
    kind: Literal["model", "representation"]
    reaudit_version: str
    trained_on: dict[str, str]
    """Each snapshot's name and SHA-256."""
    preparation: Preparation
    ingest: Ingest
    """The settings used to read the training file, and by default new files."""
    id: str | None
    grouping: Protected
    """How the mitigated column is cut into groups."""
    protected: dict[str, Protected] = {}
    """How the other protected columns are grouped, for a model that reads them."""
    dates: list[str] = []
    """The features that were dates."""
    score: str | None = None
    """The column of the deployed score, for a model that adjusts it."""
    files: dict[str, str] = {}
    """The SHA-256 of each file except the model card."""


@dataclass(frozen=True)
class Exported:
    manifest: Manifest
    fit: Fitted

    def save(self, folder: Path) -> None:
        save_fitted([self.fit], folder)
        manifest, names = self.manifest, [*FITTED_FILES]
        if self.stands_alone:
            features, cut = manifest.preparation.features, self.fit.threshold
            inputs = standalone.inputs_of(features, manifest.ingest, manifest.dates, cut)
            (folder / standalone.INPUTS).write_text(json.dumps(inputs, indent=1), "utf-8")
            (folder / standalone.TREES).write_bytes(text_of(self.fit.weights).encode())
            names += [standalone.INPUTS, standalone.TREES]
        if table := self.points_table:
            (folder / POINTS).write_bytes(to_csv(table.frame()).encode())
            (folder / SQL).write_bytes(sql_of(table, manifest.ingest).encode())
            names += [POINTS, SQL]
        files = {name: sha256_of(folder / name) for name in names}
        manifest = manifest.model_copy(update={"files": files})
        (folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), "utf-8")

    @classmethod
    def load(cls, folder: Path, kind: str) -> Self:
        remedy = "Give a folder that `reaudit export` wrote."
        try:
            values = json.loads((folder / MANIFEST).read_bytes())
            if values["format"] not in range(1, FORMAT + 1):
                raise InputError(
                    f"{folder} is in format {values['format']}, and this reaudit reads formats "
                    f"up to {FORMAT}. Upgrade reaudit, or export the model again."
                )
            manifest = Manifest.model_validate(values)
            known = (standalone.INPUTS, standalone.TREES, POINTS, SQL)
            for name in (*FITTED_FILES, *(name for name in known if name in manifest.files)):
                if sha256_of(folder / name) != manifest.files[name]:
                    raise InputError(f"{folder / name} has changed since it was exported. {remedy}")
            (fit,) = load_fitted(folder)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise InputError(f"{folder} holds no readable export ({error}). {remedy}") from error
        if manifest.kind != kind:
            command = "predict" if manifest.kind == "model" else "transform"
            raise InputError(
                f"{folder} holds a {manifest.kind}, not a {kind}. It is for `reaudit {command}`."
            )
        return cls(manifest, fit)

    @property
    def stands_alone(self) -> bool:
        """Whether it is plain LightGBM trees with no protected input, which run without reaudit."""
        return self.fit.form == "lightgbm"

    @property
    def points_table(self) -> PointsTable | None:
        name = self.manifest.score
        return PointsTable.of(self.fit, self.manifest.preparation, name) if name else None

    @property
    def reads_group(self) -> bool:
        return self.fit.form == "rule" and self.fit.access == "aware"

    @property
    def reads_protected(self) -> bool:
        return self.fit.access == "aware" and not self.reads_group

    @property
    def types(self) -> dict[str, str]:
        """The ingested columns that it needs, each mapped to "number" or "category"."""
        preparation = self.manifest.preparation
        return preparation.features.types | (
            preparation.protected.types if self.reads_protected else {}
        )

    @property
    def groups(self) -> list[str]:
        """The protected column whose groups it needs, if any."""
        return [self.manifest.preparation.attribute] if self.reads_group else []

    @property
    def protected(self) -> dict[str, Protected]:
        manifest = self.manifest
        return manifest.protected | {manifest.preparation.attribute: manifest.grouping}

    @property
    def inputs(self) -> list[str]:
        """The columns it needs, as the user's file names them."""
        groups = (schema.GROUP + name for name in self.groups)
        score = filter(None, [self.manifest.score])
        return [*score, *source_columns([*self.types, *groups], self.protected)]

    def unfamiliar(self, frame: pd.DataFrame) -> Counter[str]:
        """Count, by column, the rows with a missing value or category never seen in training."""
        found: Counter[str] = Counter()
        for part in self.manifest.preparation.features.parts:
            values, name = frame[part.column], schema.source_name(part.column)
            if part.kind == "number":
                found[name] = 0 if part.flags_missing else int(values.isna().sum())
            elif not part.has_other:
                found[name] = int((positions_among(part.categories, values) < 0).sum())
        return +found

    def apply(self, frame: pd.DataFrame) -> np.ndarray:
        """A model's scores, or a representation's coordinates, for ingested rows."""
        preparation, count = self.manifest.preparation, len(frame)
        unknown = np.full(count, UNKNOWN)
        rows = Rows(
            preparation.features.transform(frame),
            preparation.protected.transform(frame)
            if self.reads_protected
            else np.empty((count, 0)),
            positions_among(preparation.groups, frame[schema.GROUP + preparation.attribute])
            if self.reads_group
            else unknown,
            label=unknown,
            weight=np.ones(count),
            raw=preparation.features.raw(frame),
            deployed=frame[schema.SCORE].to_numpy(float) if self.manifest.score else None,
        )
        return Scorer(rows).score(self.fit)

    def decide(self, scores: np.ndarray) -> pd.arrays.IntegerArray:
        """1 where a score from `apply` is favourable, and 0 where not. A blank one has neither."""
        return pd.arrays.IntegerArray(
            (scores >= self.fit.threshold).astype(np.int8), np.isnan(scores)
        )
