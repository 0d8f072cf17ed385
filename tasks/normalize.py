"""Draws the rows that models see, splits them, and fits their encoding on the training rows."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reaudit.base import rows as schema
from reaudit.disparity.labelling import believed_labels, label_and_decision_rows, who_is_labelled
from reaudit.learning.dataset import (
    CannotApply,
    can_train_on,
    prepare,
    split_unlabelled,
    too_few_to_judge,
)
from reaudit.learning.sampling import Census, sample
from reaudit.learning.summary import Normalized
from reaudit.tasks.normalized import UNLABELLED
from reaudit.tasks.results import write_result
from reaudit.tasks.stage import TRAINING, Stage

Keep = Callable[[pa.Table], np.ndarray]
"""Returns a mask of the rows to keep."""


def run(stage: Stage) -> None:
    settings, seed = stage.params.normalize, stage.params.seed
    snapshots = json.loads(stage.input("ingest", "window.json").read_bytes())
    files = [
        *sorted(stage.input("ingest").glob("earlier-*")),
        stage.input("ingest", "rows.parquet"),
    ]
    total = sum(pq.read_metadata(file).num_rows for file in files)
    outcomes = list(stage.params.columns.outcomes)
    rows = label_and_decision_rows(_tables(files, None, outcomes))
    labelled = who_is_labelled(rows, stage.params.policy)
    has_label = partial(believed_labels, labelled=labelled)
    can_train = _can_train(stage, files, has_label)

    def drawn(keep: Keep | None) -> tuple[Census, pd.DataFrame]:
        groups = [name for name in pq.read_schema(files[-1]).names if name.startswith(schema.GROUP)]
        census = Census.of(_tables(files, keep, [*outcomes, *groups]))
        tables = sample(_tables(files, keep, None, snapshots), census, settings.max_rows, seed=seed)
        return census, pa.concat_tables(tables).to_pandas()

    census, frame = drawn(has_label if can_train else None)
    if not can_train:
        frame = frame.drop(columns=schema.LABEL, errors="ignore")
    try:
        frame, preparation = prepare(
            frame,
            stage.params.columns,
            settings,
            seed=seed,
            min_people=stage.params.report.suppress_below,
        )
    except CannotApply as obstacle:
        stage.skip(str(obstacle))
        return
    frame.to_parquet(stage.out / "rows.parquet", index=False)
    everyone = [frame]
    if census.rows < total:
        _, others = drawn(lambda part: ~has_label(part))
        others = split_unlabelled(others, preparation, stage.params.columns, settings, seed=seed)
        others.to_parquet(stage.out / UNLABELLED, index=False)
        everyone.append(others)
    if reason := too_few_to_judge(everyone, preparation, settings):
        stage.skip(reason, TRAINING)
    (stage.out / "preparation.json").write_text(preparation.model_dump_json(indent=1), "utf-8")
    sizes = census.groups[schema.GROUP + preparation.attribute]
    is_answer = stage.params.columns.protected[preparation.attribute].is_answer
    split = frame[schema.SPLIT].value_counts()
    summary = Normalized(
        rows=len(frame),
        sampled_from=census.rows if census.rows > settings.max_rows else None,
        split={name: split[name] for name in ("train", "validation", "test")},
        has_labels=schema.LABEL in frame,
        unlabelled_left_out=total - census.rows,
        attribute=preparation.attribute,
        groups=preparation.groups,
        groups_left_out={
            g: n for g, n in sorted(sizes.items()) if g not in preparation.groups and is_answer(g)
        },
        snapshots=snapshots,
        features=list(map(schema.source_name, preparation.features.types)),
        encoded_columns=len(preparation.features.sources),
        labelled=labelled,
    )
    write_result(stage.out, summary)


def _can_train(stage: Stage, files: list[Path], has_label: Keep) -> bool:
    if stage.params.columns.label is None:
        return False
    labelled = favourable = 0
    for table in _tables(files, has_label, list(stage.params.columns.outcomes)):
        labelled += len(table)
        favourable += pc.sum(table[schema.LABEL], min_count=0).as_py()
    return can_train_on(labelled, favourable, stage.params.normalize)


def _tables(
    files: list[Path],
    keep: Keep | None,
    columns: list[str] | None,
    snapshots: list[str] | None = None,
) -> Iterator[pa.Table]:
    for position, path in enumerate(files):
        with pq.ParquetFile(path) as file:
            names = columns or schema.without_probabilities(file.schema_arrow.names)
            for group in range(file.num_row_groups):
                table = file.read_row_group(group, names)
                if keep and not (kept := keep(table)).all():
                    table = table.filter(kept)
                if snapshots:
                    name = pa.repeat(snapshots[position], len(table))
                    table = table.append_column(schema.SNAPSHOT, name)
                yield table
