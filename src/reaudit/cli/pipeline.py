"""Commands that run and keep audits."""

import typer

app = typer.Typer()
