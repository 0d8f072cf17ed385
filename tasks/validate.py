"""Checks the ingested rows: by their roles, against the last snapshot, and as the user asks."""

import json
from dataclasses import asdict

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from reaudit.base import published
from reaudit.base import rows as schema
from reaudit.reading.account import Ingested
from reaudit.records.history import History
from reaudit.tasks.ingest import require_unchanged
from reaudit.tasks.results import write_result
from reaudit.tasks.stage import LEAKS, Stage
from reaudit.validation import changes
from reaudit.validation.bounded import BoundedRows
from reaudit.validation.engine import run_suite
from reaudit.validation.leaks import check_leaks, leaking_features
from reaudit.validation.own_checks import run_own_checks
from reaudit.validation.profile import ColumnTally, Profile
from reaudit.validation.repeats import SeenIds
from reaudit.validation.results import stop_on_failure
from reaudit.validation.suite import check_row_count, role_suite
from reaudit.validation.summary import Validated, summarise_data

PROFILE = "profile.json"


def run(stage: Stage) -> None:
    columns, settings = stage.params.columns, stage.params.validation
    min_rows = stage.params.report.suppress_below
    delivery, history = stage.selection().snapshot, stage.history()
    file, root = delivery.rows, stage.project.root
    ingested = Ingested.model_validate_json(stage.input("ingest", "ingested.json").read_bytes())
    tally, ids, frame = _read(stage)
    since, before = _last_profile(history)
    profile = tally.profile(ingested, before, min_rows)

    hashes = {month.snapshot: month.sha256 for month in history.months}
    results = [changes.repeated_file(file.sha256, hashes, settings)] if hashes else []
    if before:
        results += changes.check_changes(
            profile, before, tally, ingested, settings, columns, since=since, min_rows=min_rows
        )
    results.append(check_row_count(tally.rows, settings))
    results += run_suite(list(role_suite(list(frame), columns, settings)), frame)
    if columns.id:
        results.append(ids.check(columns.id, settings.repeated_id))
    leaks = leaking_features(frame, settings.not_leaks)
    if columns.label:
        results.append(check_leaks(leaks, settings.label_leak))
    if settings.checks:
        path, reading = root / file.path, stage.params.ingest
        results += run_own_checks(settings.checks, path, tally.rows, columns, reading)
        require_unchanged(delivery, root)
    stop_on_failure(results, file.path)

    summary = summarise_data(ingested.account, results, tally, columns, len(frame), since)
    for warning in summary.warnings:
        stage.progress(f"warning: {warning}")
    write_result(stage.out, Validated(summary, published.CHECKS.of(map(asdict, results))))
    (stage.out / PROFILE).write_text(profile.model_dump_json(indent=1), "utf-8")
    (stage.out / LEAKS).write_text(json.dumps(leaks), "utf-8")
    (stage.out / "passed").write_bytes(b"passed\n")


def _read(stage: Stage) -> tuple[ColumnTally, SeenIds, pd.DataFrame]:
    with pq.ParquetFile(stage.input("ingest", "rows.parquet")) as file:
        names = schema.without_probabilities(file.schema_arrow.names)
        rows, width = file.metadata.num_rows, len(names)
        tally, ids, bounded = ColumnTally(), SeenIds(rows), BoundedRows(rows, width)
        for group in range(file.num_row_groups):
            for batch in file.read_row_group(group, names).to_batches():
                tally.add(batch)
                bounded.add(batch)
                if schema.ID in batch.column_names:
                    ids.add(batch[schema.ID])
    return tally, ids, pa.Table.from_batches(bounded.parts).to_pandas()


def _last_profile(history: History) -> tuple[str, Profile | None]:
    for month in reversed(history.months):
        if PROFILE in month.files:
            return month.snapshot, Profile.model_validate_json(month.files[PROFILE])
    return "", None
