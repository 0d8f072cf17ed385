"""Gathers every stage's results into the folder that `publish` copies."""

import json
from pathlib import Path

from reaudit.base.tables import to_csv
from reaudit.records.record import Record
from reaudit.report.audit_page import render_audit
from reaudit.report.context import Context
from reaudit.report.exports import experiment_metrics, frontier_points, published_tables, summary
from reaudit.report.inputs import AuditResults
from reaudit.tasks.results import read_results
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    results = AuditResults(**{name: read_results(stage, name) for name in AuditResults.stages()})
    context = Context(stage.selection().snapshot.name, stage.params)
    record = Record.of(
        stage.selection(),
        stage.history(),
        stage.plan(),
        rows_read=results.validate.summary["rows_read"],
        rows_excluded=results.validate.summary["excluded"],
    )
    memory = results.review.memory.model_copy(update={"champion": results.champion})
    files = {
        "report.html": render_audit(results, record, stage.history(), context),
        "summary.json": _json(summary(results, context)),
        "record.json": record.model_dump_json(indent=1),
        "memory.json": memory.model_dump_json(indent=1),
        "profile.json": stage.input("validate", "profile.json").read_text("utf-8"),
        **{f"{name}.csv": to_csv(table) for name, table in published_tables(results).items()},
    }
    (stage.out / "published").mkdir()
    for name, text in files.items():
        _write(stage.out / "published" / name, text)
    _write(stage.out / "metrics.json", _json(experiment_metrics(results)))
    _write(stage.out / "frontier.json", _json(frontier_points(results)))


def _json(value: object) -> str:
    return json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="")
