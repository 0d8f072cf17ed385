"""Writes and reads a stage's summary and tables."""

import json

import pandas as pd
from pydantic import BaseModel

from reaudit.results import Results
from reaudit.tasks.stage import Stage


def write_results(stage: Stage, summary: BaseModel | None, **tables: pd.DataFrame) -> None:
    """NaN in the summary becomes null. A table without a `note` column gets an empty one."""
    if summary is not None:
        (stage.out / "summary.json").write_text(summary.model_dump_json(indent=1), "utf-8")
    (stage.out / "tables").mkdir(exist_ok=True)
    for name, table in tables.items():
        noted = table if "note" in table else table.assign(note="")
        noted.to_parquet(stage.out / "tables" / f"{name}.parquet", index=False)


def read_results(stage: Stage, name: str) -> Results:
    summary = stage.input(name, "summary.json")
    tables = sorted(stage.input(name, "tables").glob("*.parquet"))
    return Results(
        summary=json.loads(summary.read_bytes()) if summary.exists() else {},
        tables={path.stem: pd.read_parquet(path) for path in tables},
        skipped=stage.skipped(name),
    )
