"""Commands that hand a model over: export, predict and transform."""

import shutil
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from reaudit.base.errors import InputError
from reaudit.base.places import refuse_if_shared
from reaudit.base.project import Project

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(help="A folder that `reaudit export` wrote.")]
File = Annotated[Path, typer.Argument(help="The new rows, with the columns that the export uses.")]
Out = Annotated[Path | None, typer.Option(help="The CSV file to write. Default: print it.")]
ParamsFile = Annotated[
    Path | None,
    typer.Option(
        help="A params file whose ingest section says how to read FILE. Default: as in training."
    ),
]


@app.command()
def export(
    model: Annotated[
        str | None,
        typer.Argument(help="The model's name in models.csv. Default: the proposed model."),
    ] = None,
    setting: Annotated[
        str | None, typer.Option(help="The model's setting in models.csv, if it has several.")
    ] = None,
    representation: Annotated[
        bool,
        typer.Option(
            "--representation",
            help="Export the representation named MODEL, instead of a classifier.",
        ),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="The folder to create. Default: models/SNAPSHOT-MODEL.")
    ] = None,
) -> None:
    """Export a model from the latest audit. It comes with its preprocessing and a model card."""
    from reaudit.flows.current import UP_TO_MEASURE, current_audit
    from reaudit.records.backlog import Backlog
    from reaudit.tasks.handover import pick_model, pick_representation, write_export
    from reaudit.tasks.select import params_for

    if representation and setting is not None:
        raise InputError("An audit fits each representation once. Leave out --setting.")
    project = Project.find()
    stages = (*UP_TO_MEASURE, "probe") if representation else UP_TO_MEASURE
    with current_audit(project, stages) as selection:
        params, _ = params_for(Backlog(project), selection.snapshot.name)
        exported, card = (
            pick_representation(project.work, selection, params, model)
            if representation
            else pick_model(project.work, selection, params, model, setting)
        )
    suffix = "-representation" if representation else ""
    name = f"{selection.snapshot.name}-{exported.fit.method}{suffix}"
    folder = out or project.root / "models" / name
    write_export(exported, card, folder)
    if exported.fit.flaw:
        print(f"reaudit: this export is not fit for use: {exported.fit.flaw}", file=sys.stderr)
    print(folder)


@app.command()
def predict(
    folder: Folder,
    file: File,
    out: Out = None,
    params: ParamsFile = None,
    reasons: Annotated[
        int,
        typer.Option(
            min=0, max=20, help="List up to this many features as reasons for each refusal."
        ),
    ] = 0,
) -> None:
    """Score a file with an exported model. A decision of 1 is favourable."""
    _apply("model", folder, file, out, params, reasons)


@app.command()
def transform(folder: Folder, file: File, out: Out = None, params: ParamsFile = None) -> None:
    """Encode a file's rows with an exported representation."""
    _apply("representation", folder, file, out, params)


def _apply(
    kind: str, folder: Path, file: Path, out: Path | None, params: Path | None, reasons: int = 0
) -> None:
    """Apply an export to a file. Nothing is written until the whole file has been read."""
    from reaudit.alternatives.applying import apply_to
    from reaudit.alternatives.exported import Exported
    from reaudit.base.tables import to_csv
    from reaudit.settings.loading import load_ingest

    if out and out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"--out would overwrite {file}. Give another file.")
    if out:
        refuse_if_shared(out)
    exported = Exported.load(folder, kind)
    unfamiliar: Counter[str] = Counter()
    with tempfile.TemporaryFile() as spool:
        ingest = load_ingest(params) if params else None
        for frame in apply_to(exported, file, ingest, unfamiliar, reasons):
            text = to_csv(frame)
            spool.write((text.partition("\n")[2] if spool.tell() else text).encode())
        if not spool.tell():
            raise InputError(f"{file.name} has no rows.")
        spool.seek(0)
        with out.open("wb") if out else nullcontext(sys.stdout.buffer) as target:
            shutil.copyfileobj(spool, target)
    for column, rows in unfamiliar.items():
        print(
            f"warning: '{column}' has a gap or a category that training never saw, in {rows:,} "
            "of the rows. Their results are less sure.",
            file=sys.stderr,
        )
