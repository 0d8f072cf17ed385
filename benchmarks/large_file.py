"""A made-up Parquet snapshot of 20 columns and any length."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

COLUMNS = {
    "label": {"name": "repaid", "favourable": [1]},
    "decision": {"name": "score", "at_least": 0.5},
    "protected": {
        "sex": {"reference": "male"},
        "race": {"reference": "race 0"},
        "age": {"bins": [25, 46]},
    },
    "intersections": [["race", "sex"]],
    "ignore": ["approved", "decile"],
}
_PART = 1_000_000


def write(path: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    parts = (_part(min(_PART, rows - start), random) for start in range(0, rows, _PART))
    first = next(parts)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)


def _part(rows: int, random: np.random.Generator) -> pa.Table:
    def named(names: list[str], codes: np.ndarray) -> pa.Array:
        return pa.array(names).take(codes)

    is_woman = random.integers(0, 2, rows)
    numbers = {
        f"amount_{i}": (random.normal(0, 1, rows) - 0.3 * is_woman).round(2) for i in range(8)
    }
    merit = sum(numbers[f"amount_{i}"] for i in range(3)) / 2
    score = 1 / (1 + np.exp(-merit - random.normal(0, 0.3, rows)))
    race = random.choice(5, rows, p=[0.7, 0.2, 0.08, 0.0199, 0.0001])
    return pa.table(
        {
            "sex": named(["male", "female"], is_woman),
            "race": named([f"race {i}" for i in range(5)], race),
            "age": random.integers(18, 80, rows),
            "repaid": (merit + random.normal(0, 1, rows) > 0).astype(np.int8),
            "score": score,
            "approved": named(["no", "yes"], (score >= 0.5).astype(np.int8)),
            "decile": np.ceil(10 * score).astype(np.int64),
            **numbers,
            **{f"kind_{i}": named(list("abcdefgh"), random.integers(0, 8, rows)) for i in range(5)},
        }
    )
