"""Picks a model or representation out of a finished audit, and writes it to a folder."""

import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq

from reaudit.alternatives.comparison import Alternatives
from reaudit.alternatives.exported import CARD, Exported, Manifest
from reaudit.alternatives.reasons import with_passing
from reaudit.base import rows as schema
from reaudit.base.errors import InputError
from reaudit.base.tables import Row
from reaudit.learning.classifiers.points import ScoreScale, with_own_features
from reaudit.learning.classifiers.registry import load_candidates
from reaudit.learning.classifiers.trees import standalone
from reaudit.learning.dataset import Preparation
from reaudit.learning.fitted import Fitted
from reaudit.learning.representations.registry import load_all
from reaudit.proxies.dropping import Probed
from reaudit.records.selection import Selection
from reaudit.report.context import Context
from reaudit.report.files import model_card
from reaudit.report.sentences.alternatives import search_result
from reaudit.settings.params import Params
from reaudit.settings.protected import Protected
from reaudit.tasks.results import read_result


def pick_model(
    work: Path, selection: Selection, params: Params, method: str | None, setting: str | None
) -> tuple[Exported, str]:
    """The model and its card. With no method, the one that is recommended or needs a trial."""
    found = read_result(work / "measure", Alternatives)
    models = found.models[found.models["model"] != "deployed"]
    headline = search_result(found, Context(selection.snapshot.name, params))
    if models.empty:
        raise InputError(f"There is no model to export. {headline}")
    if method is None and setting is None:
        if found.proposed is None:
            raise InputError(
                f"No model is recommended. {headline} To export one all the same, "
                "name it as models.csv does: reaudit export MODEL --setting SETTING"
            )
        method, setting = found.proposed["model"], found.proposed["setting"]
    row = _one_row(_one_of(models, "model", method), setting)
    fit = next(
        f for f in load_candidates(work) if (f.method, f.setting) == (method, row["setting"])
    )
    fit = replace(standalone(fit), threshold=row["threshold"], flaw=row["flaw"])
    exported = _bundle(fit, "model", work, selection, params)
    if fit.form == "points":
        exported = _as_adjustment(exported, params)
    if exported.stands_alone:
        only = [(schema.SPLIT, "==", "validation")]
        path = work / "normalize" / "rows.parquet"
        frame = pd.read_parquet(
            path, filters=only, columns=schema.without_probabilities(pq.read_schema(path).names)
        )
        rows = exported.manifest.preparation.encode(frame)
        exported = replace(exported, fit=with_passing(fit, rows))
    return exported, model_card.of_model(exported, row, found, params)


def _as_adjustment(exported: Exported, params: Params) -> Exported:
    """Make it read the deployed score, with its codes for no score, and the adjusted features."""
    decision, ingest = params.columns.decision, params.ingest
    assert decision is not None
    fit, preparation = with_own_features(exported.fit, exported.manifest.preparation)
    # models.csv gives the threshold on the side of the user's own score.
    fit = replace(fit, threshold=ScoreScale.of(fit.weights).sign * fit.threshold)
    blanks = {decision.name: [*ingest.missing_in.get(decision.name, []), *decision.unknown]}
    changed = {
        "preparation": preparation,
        "score": decision.name,
        "ingest": ingest.model_copy(update={"missing_in": ingest.missing_in | blanks}),
    }
    return Exported(exported.manifest.model_copy(update=changed), fit)


def pick_representation(
    work: Path, selection: Selection, params: Params, method: str | None
) -> tuple[Exported, str]:
    """The representation and its card."""
    fits = {fit.method: fit for fit in load_all(work / "represent") if fit.weights}
    if method not in fits:
        raise InputError(
            f"Name a representation that this audit fitted: {', '.join(fits) or 'none'}."
        )
    figures = read_result(work / "probe", Probed).representations
    row = _one_of(figures, "method", method).to_dict("records")[0]
    exported = _bundle(fits[method], "representation", work, selection, params)
    return exported, model_card.of_representation(exported, row)


def write_export(exported: Exported, card_text: str, folder: Path) -> None:
    """The folder appears whole or not at all, and never replaces anything."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} exists already. Remove it, or give another folder with --out.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".export-") as scratch:
        draft = Path(scratch, "export")
        draft.mkdir()
        exported.save(draft)
        (draft / CARD).write_text(card_text, "utf-8")
        draft.rename(folder)


def _one_of(table: pd.DataFrame, column: str, value: str | None) -> pd.DataFrame:
    rows = table[table[column] == value]
    if rows.empty:
        names = ", ".join(f'"{name}"' for name in table[column].unique())
        given = f"Name a {column}" if value is None else f'This audit has no {column} "{value}"'
        raise InputError(f"{given}. Choose from: {names}.")
    return rows


def _one_row(rows: pd.DataFrame, setting: str | None) -> Row:
    if setting is not None or len(rows) > 1:
        rows = _one_of(rows, "setting", setting)
    return rows.to_dict("records")[0]


def _bundle(fit: Fitted, kind: Any, work: Path, selection: Selection, params: Params) -> Exported:
    stored = work / "normalize" / "preparation.json"
    preparation = Preparation.model_validate_json(stored.read_bytes())
    grouping = params.columns.protected[preparation.attribute]
    manifest = Manifest(
        kind=kind,
        reaudit_version=version("reaudit"),
        trained_on={d.name: d.rows.sha256 for d in (*selection.earlier, selection.snapshot)},
        preparation=preparation,
        ingest=params.ingest,
        id=params.columns.id,
        dates=preparation.dates,
        grouping=Protected() if preparation.is_estimated else grouping,
        protected={
            name: given
            for name, given in params.columns.protected.items()
            if schema.PROTECTED + name in preparation.protected.types
            and name != preparation.attribute
        },
    )
    return Exported(manifest, fit)
