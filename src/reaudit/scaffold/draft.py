"""Params in the making: values, and the comments that go above them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from reaudit.base.matching import listing


@dataclass
class Draft:
    values: dict[str, Any] = field(default_factory=lambda: {"columns": {}, "ingest": {}})
    comments: dict[str, str] = field(default_factory=dict)

    def put(self, key: str, value: Any) -> None:
        section, name = key.split(".")
        self.values[section][name] = value

    def remark(self, key: str, sentence: str) -> None:
        self.comments[key] = f"{self.comments.get(key, '')}\n{sentence}".strip()


def quoted(names: Iterable[str]) -> str:
    return listing(names, limit=100)


def spellings(values: pd.Series) -> list[str]:
    """A column's distinct values, as params would give them."""
    return [f"{v:.15g}" if isinstance(v, float) else v for v in values.dropna().unique()]
