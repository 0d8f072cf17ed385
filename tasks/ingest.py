"""Reads the snapshot, and the earlier ones that models learn from, into Parquet."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from reaudit.base.errors import InputError
from reaudit.reading.account import Account
from reaudit.reading.parquet import origin_of
from reaudit.reading.snapshot import SnapshotReader
from reaudit.records.hashing import sha256_of
from reaudit.records.selection import Delivery
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    selection = stage.selection()
    reader = _ingest(stage, selection.snapshot, stage.out / "rows.parquet", like=None)
    _note_origins(selection.snapshot, stage.project.root, reader.account)
    (stage.out / "ingested.json").write_text(reader.ingested().model_dump_json(indent=1), "utf-8")
    stage.progress(f"{reader.account.rows_audited:,} of {reader.account.rows_read:,} rows kept")
    for aside in reader.account.asides:
        stage.progress(aside)
    for position, delivery in enumerate(selection.earlier):
        _ingest(stage, delivery, stage.out / f"earlier-{position:03}.parquet", like=reader)
    names = [delivery.name for delivery in (*selection.earlier, selection.snapshot)]
    (stage.out / "window.json").write_text(json.dumps(names if selection.earlier else []))


def _ingest(
    stage: Stage, delivery: Delivery, target: Path, *, like: SnapshotReader | None
) -> SnapshotReader:
    root = stage.project.root
    try:
        reader = SnapshotReader(
            root / delivery.rows.path,
            stage.params.columns,
            stage.params.ingest,
            labels=root / delivery.labels.path if delivery.labels else None,
            decisions=root / delivery.decisions.path if delivery.decisions else None,
            like=like,
        )
        _write(reader, target)
    except InputError:
        # A file that is still being copied also looks damaged, and that is the truer message.
        require_unchanged(delivery, root)
        raise
    require_unchanged(delivery, root)
    return reader


def _note_origins(delivery: Delivery, root: Path, account: Account) -> None:
    for role, file in {"rows": delivery.rows, "labels": delivery.labels}.items():
        if file and (origin := origin_of(root / file.path)):
            account.origins[role] = origin
            account.notes += [f"When the {role} were pulled: {note}" for note in origin.notes]


def _write(tables: Iterable[pa.Table], target: Path) -> None:
    """Write the batches to Parquet, with one row group for each."""
    with ExitStack() as stack:
        writer = None
        for table in tables:
            if writer is None:
                coded = [field.name for field in table.schema if pa.types.is_dictionary(field.type)]
                writer = pq.ParquetWriter(target, table.schema, use_dictionary=coded)
                stack.enter_context(writer)
            writer.write_table(table)


def require_unchanged(delivery: Delivery, root: Path) -> None:
    for file in filter(None, (delivery.rows, delivery.labels, delivery.decisions)):
        path = root / file.path
        if not path.exists() or sha256_of(path) != file.sha256:
            raise InputError(
                f"{file.path} changed while it was being audited. "
                "If it is still being copied, let that finish, then run again."
            )
