"""The inputs.json file and code snippet that run exported trees with only LightGBM and pandas."""

import re
from collections.abc import Collection
from typing import Any

from reaudit.base import rows as schema
from reaudit.base.matching import match_key, name_key
from reaudit.learning.encoding import Encoder
from reaudit.reading.notation import USUAL_MARKERS
from reaudit.settings.ingest import Ingest

TREES, INPUTS = "model.txt", "inputs.json"
SNIPPET = r"""import json
from pathlib import Path

import lightgbm
import pandas as pd


def decide(folder, table):
    inputs = json.loads(Path(folder, "inputs.json").read_bytes())
    columns = []
    for column in inputs["columns"]:
        text = table[column["name"]].astype("string").fillna("").str.strip()
        key = text.str.normalize("NFKC").str.casefold().str.split().str.join(" ")
        key = key.str.replace(r"\.0*$", "", regex=True)
        text = text.mask(key.isin(column["missing"]))
        if column["kind"] == "category":
            values = key.map(column["codes"])
        elif column["kind"] == "date":
            dates = pd.to_datetime(text, format=column["format"]).dt.tz_localize(None)
            values = (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)
        else:
            values = text.replace({"True": "1", "False": "0"})
        values = values.astype("Float64").astype(float)
        columns.append(values if column["fill"] is None else values.fillna(column["fill"]))
    trees = lightgbm.Booster(model_file=Path(folder, "model.txt"))
    score = trees.predict(pd.concat(columns, axis=1).to_numpy()).round(10)
    return pd.DataFrame({"score": score, "decision": score >= inputs["threshold"]}, table.index)
"""


def inputs_of(
    features: Encoder, ingest: Ingest, dates: Collection[str], threshold: float
) -> dict[str, Any]:
    """Build inputs.json, listing the columns in the order that the trees expect."""
    own_markers = {name_key(name): markers for name, markers in ingest.missing_in.items()}
    columns = []
    for part in features.parts:
        name = schema.source_name(part.column)
        column: dict[str, Any] = {"name": name, "kind": "category", "missing": [], "fill": None}
        if part.kind == "number":
            markers = ["", *USUAL_MARKERS, *ingest.missing, *own_markers.get(name_key(name), [])]
            column["missing"] = sorted({key for marker in markers for key in _keys(marker)})
            column["fill"] = None if part.flags_missing else part.median
            column["kind"] = "date" if name in dates else "number"
            if name in dates:
                column["format"] = ingest.date_format or "ISO8601"
        else:
            codes = enumerate(part.categories)
            column["codes"] = {key: code for code, category in codes for key in _keys(category)}
        columns.append(column)
    return {"threshold": threshold, "columns": columns}


def _keys(text: str) -> list[str]:
    """A value's lookup keys, as normalised by the snippet and by reaudit."""
    return [re.sub(r"\.0*$", "", name_key(text)), match_key(text)]
