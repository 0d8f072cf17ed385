"""The quick look at one file, with no DVC and no training."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reaudit.base.metrics import IMPACT_RATIO, METRICS
from reaudit.base.periods import date_in
from reaudit.base.project import Project

app = typer.Typer()


class Format(StrEnum):
    text = "text"
    csv = "csv"


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help="A snapshot, in any format that reaudit reads.")],
    format: Annotated[
        Format, typer.Option(help="text gives the findings; csv gives groups.csv.")
    ] = Format.text,
    params: Annotated[
        Path | None, typer.Option(help="A params file. Default: the project's.")
    ] = None,
) -> None:
    """Measure one file's outcomes by group, without history. Writes nothing."""
    from reaudit.base.tables import to_csv
    from reaudit.disparity.snapshot import measure_snapshot
    from reaudit.quick_audit import account_sentences, audit_alone
    from reaudit.reading.names import snapshot_name
    from reaudit.reading.snapshot import SnapshotReader
    from reaudit.records.inbox import Inbox
    from reaudit.settings.loading import load_params

    project = Project(params.resolve().parent) if params else Project.find()
    name, settings = snapshot_name(file), load_params(params or project.params)
    # A file under trial, such as export.csv, has no date and takes the latest rules.
    settings = settings.at(name if date_in(name) or name in Inbox(project).names else None)
    labels, decisions = Inbox(project).joined(name)
    reader = SnapshotReader(
        file, settings.columns, settings.ingest, labels=labels, decisions=decisions, features=False
    )
    measured = measure_snapshot(reader, settings)
    for sentence in account_sentences(reader.account):
        print(sentence, file=sys.stderr)
    if format is Format.csv:
        sys.stdout.buffer.write(to_csv(measured.groups).encode())
        return
    audit = audit_alone(name, measured, settings, notes=[])
    usual = {"subject": settings.columns.subject, "metric": IMPACT_RATIO.name, "stratum": ""}
    varying = [column for column, value in usual.items() if (audit.findings[column] != value).any()]
    figures = ["n", "rate", "value", "low", "high", "status", "reference"]
    findings = audit.findings[["attribute", "group", *varying, *figures]]
    are_ratios = audit.findings["metric"].isin(METRICS).all()
    print(
        findings.rename(columns={"value": "ratio"} if are_ratios else {"rate": "level"}).to_string(
            index=False, na_rep="", float_format="{:.3f}".format
        )
    )
    print("", *audit.headline, sep="\n")
    if audit.details:
        print("", "In detail:", *(f"- {sentence}" for sentence in audit.details), sep="\n")
