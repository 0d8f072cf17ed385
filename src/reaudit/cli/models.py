"""Commands that hand a model over: export, predict and transform."""

import typer

app = typer.Typer()
