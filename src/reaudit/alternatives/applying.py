"""Applies an export to a new file, a batch at a time."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from reaudit.alternatives.exported import BATCH_ROWS, Exported
from reaudit.alternatives.reasons import PASSING, main_reasons
from reaudit.base import rows as schema
from reaudit.base.errors import InputError
from reaudit.reading.account import Account
from reaudit.reading.features import read_features
from reaudit.reading.formats import Data
from reaudit.reading.source import Source
from reaudit.settings.ingest import Ingest

_PLAIN_LAYOUT = {"names": None, "separator": None, "skip_lines": 0}


def apply_to(
    exported: Exported,
    data: Data,
    ingest: Ingest | None = None,
    unfamiliar: Counter[str] | None = None,
    reasons: int = 0,
) -> Iterator[pd.DataFrame]:
    """Yield each row's position and id, with its score and decision or its coordinates z1, z2, …

    The counts of `Exported.unfamiliar` are added to `unfamiliar`. Each refusal gets up to `reasons`
    reasons.
    """
    manifest = exported.manifest
    if reasons and PASSING not in exported.fit.weights:
        raise InputError(
            f"{exported.fit.name} can give no reasons: they come from blind trees, such as "
            "kde_trees or boosted. Export one, or leave out --reasons."
        )
    score, table = f"{schema.SCORE}:{manifest.score}", exported.points_table
    dates = {schema.FEATURE + name for name in manifest.dates}
    types = {name: "date" if name in dates else kind for name, kind in exported.types.items()}
    tables = read_features(
        data,
        types | ({score: "number"} if manifest.score else {}),
        ingest or _reading_of(exported, data),
        id=manifest.id,
        groups=exported.groups,
        protected=exported.protected,
    )
    for batch in (batch for part in tables for batch in part.to_batches(BATCH_ROWS)):
        frame = batch.to_pandas().rename(columns={score: schema.SCORE})
        if unfamiliar is not None:
            unfamiliar.update(exported.unfamiliar(frame))
        keys, values = frame.filter([schema.ROW, schema.ID]), exported.apply(frame)
        if manifest.kind == "model":
            is_favoured = values >= exported.fit.threshold
            shown = table.scale.sign * values if table else values
            decided = keys.assign(score=shown, decision=exported.decide(values))
            yield (
                decided.join(_reasons(exported, frame[~is_favoured], reasons))
                if reasons
                else decided
            )
        else:
            names = [f"z{index + 1}" for index in range(values.shape[1])]
            yield keys.join(pd.DataFrame(values, columns=names))


def _reasons(exported: Exported, refused: pd.DataFrame, count: int) -> pd.DataFrame:
    features = exported.manifest.preparation.features
    names = list(map(schema.source_name, features.types))
    found = main_reasons(exported.fit, features.raw(refused), names, count)
    return pd.DataFrame(found, refused.index, [f"reason_{rank + 1}" for rank in range(count)])


def _reading_of(exported: Exported, data: Data) -> Ingest:
    """The settings for reading a new file: those of training, unless its layout is plain.

    The layout counts as plain if the file has a header that names every input.
    """
    trained = exported.manifest.ingest
    headed = trained.model_copy(update=_PLAIN_LAYOUT)
    if headed == trained:
        return trained
    try:
        header = Source(data, headed, exported.inputs, Account()).header
        return headed if all(map(header.find, exported.inputs)) else trained
    except InputError:
        return trained
