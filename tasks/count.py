"""Counts every row, and measures the label and the decision by group."""

import pyarrow.parquet as pq

from reaudit.disparity.snapshot import snapshot_tables
from reaudit.disparity.tally import COUNTS_FORMAT, is_counted, merge, tally_part
from reaudit.tasks.results import write_results
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    file = pq.ParquetFile(stage.input("ingest", "rows.parquet"))
    names = [name for name in file.schema_arrow.names if is_counted(name)]
    parts = (file.read_row_group(index, names) for index in range(file.num_row_groups))
    tally = merge(stage.workers.map(tally_part, parts))
    tables = snapshot_tables(tally, stage.params.columns, stage.params.policy)
    tables["counts"]["format"] = COUNTS_FORMAT
    write_results(stage, None, **tables)
