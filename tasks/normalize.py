"""Draws the rows that models see, splits them, and fits their encoding on the training rows."""

import json
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from reaudit.base import rows as schema
from reaudit.learning.dataset import CannotApply, can_train_on, prepare
from reaudit.learning.sampling import Census, sample
from reaudit.learning.summary import Normalized
from reaudit.tasks.results import write_result
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    settings, seed = stage.params.normalize, stage.params.seed
    snapshots = json.loads(stage.input("ingest", "window.json").read_bytes())
    files = [
        *sorted(stage.input("ingest").glob("earlier-*")),
        stage.input("ingest", "rows.parquet"),
    ]
    total = sum(pq.read_metadata(file).num_rows for file in files)
    labelled = _has_usable_labels(stage, files)
    groups = [schema.GROUP + name for name in stage.params.columns.protected]
    census = Census.of(_tables(files, labelled=labelled, columns=groups))
    tables = _tables(files, labelled=labelled, snapshots=snapshots)
    frame = pa.concat_tables(sample(tables, census, settings.max_rows, seed=seed)).to_pandas()
    try:
        frame, preparation = prepare(frame, stage.params.columns, settings, seed=seed)
    except CannotApply as reason:
        stage.skip(str(reason))
        return
    frame.to_parquet(stage.out / "rows.parquet", index=False)
    (stage.out / "preparation.json").write_text(preparation.model_dump_json(indent=1), "utf-8")
    sizes = census.groups[schema.GROUP + preparation.attribute]
    split = frame[schema.SPLIT].value_counts()
    summary = Normalized(
        rows=len(frame),
        sampled_from=census.rows if census.rows > settings.max_rows else None,
        split={name: split[name] for name in ("train", "validation", "test")},
        has_labels=schema.LABEL in frame,
        unlabelled_left_out=total - census.rows,
        attribute=preparation.attribute,
        groups=preparation.groups,
        groups_left_out={g: n for g, n in sorted(sizes.items()) if g not in preparation.groups},
        snapshots=snapshots,
        features=list(map(schema.source_name, preparation.features.types)),
        encoded_columns=len(preparation.features.sources),
    )
    write_result(stage.out, summary)


def _has_usable_labels(stage: Stage, files: list[Path]) -> bool:
    if stage.params.columns.label is None:
        return False
    labelled = favourable = 0
    for table in _tables(files, labelled=True, columns=[]):
        labelled += len(table)
        favourable += pc.sum(table[schema.LABEL], min_count=0).as_py()
    return can_train_on(labelled, favourable, stage.params.normalize)


def _tables(
    files: list[Path],
    *,
    labelled: bool,
    columns: list[str] | None = None,
    snapshots: list[str] | None = None,
) -> Iterator[pa.Table]:
    if labelled and columns is not None:
        columns = [schema.LABEL, *columns]
    for position, path in enumerate(files):
        with pq.ParquetFile(path) as file:
            for group in range(file.num_row_groups):
                table = file.read_row_group(group, columns)
                if labelled and table[schema.LABEL].null_count:
                    table = table.filter(table[schema.LABEL].is_valid())
                if snapshots:
                    name = pa.repeat(snapshots[position], len(table))
                    table = table.append_column(schema.SNAPSHOT, name)
                yield table
