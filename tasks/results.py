"""Stores a stage's result, which is a dataclass: its tables as Parquet, and the rest as JSON."""

import json
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import pandas as pd
from pydantic import TypeAdapter

Result = TypeVar("Result")
SUMMARY = "summary.json"


def write_result(folder: Path, result: object) -> None:
    summary = {}
    (folder / "tables").mkdir()
    for name, kind in get_type_hints(type(result)).items():
        value = getattr(result, name)
        if isinstance(value, pd.DataFrame):
            value.to_parquet(folder / "tables" / f"{name}.parquet", index=False)
        elif value is not None:
            summary[name] = TypeAdapter(kind).dump_python(value)
        else:
            summary[name] = None
    (folder / SUMMARY).write_text(json.dumps(summary, indent=1), "utf-8")


def read_result(folder: Path, kind: type[Result]) -> Result:
    types = get_type_hints(kind)
    values: dict[str, Any] = {
        name: None if value is None else TypeAdapter(types[name]).validate_python(value)
        for name, value in json.loads((folder / SUMMARY).read_bytes()).items()
    }
    tables = {path.stem: pd.read_parquet(path) for path in folder.glob("tables/*.parquet")}
    return kind(**values, **tables)
