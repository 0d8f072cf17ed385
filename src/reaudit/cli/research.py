"""The command that reruns the papers."""

import typer

app = typer.Typer()
