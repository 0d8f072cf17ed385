"""Gives each group its status, and compares this month with the published ones."""

import pyarrow.parquet as pq

from reaudit.monitoring.memory import Definitions
from reaudit.monitoring.movement import movement_tables
from reaudit.monitoring.review import review_month
from reaudit.monitoring.timeline import Timeline
from reaudit.tasks.results import read_results, write_results
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    params, snapshot, history = stage.params, stage.selection().snapshot, stage.history()
    counts = read_results(stage, "count").tables["counts"]
    definitions = Definitions.of(params.columns, params.ingest)
    timeline = Timeline.of(snapshot.name, snapshot.rows.sha256, counts, definitions, history)
    reviewed = review_month(timeline, definitions, params)

    file = pq.ParquetFile(stage.input("ingest", "rows.parquet"))
    parts = (file.read_row_group(index) for index in range(file.num_row_groups))
    moved = movement_tables(timeline, history, parts, file.metadata.num_rows, params)
    write_results(stage, reviewed.review, **reviewed.tables, **moved)
