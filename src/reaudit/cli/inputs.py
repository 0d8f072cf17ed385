"""Commands on a team's own files: init and split."""

import typer

app = typer.Typer()
