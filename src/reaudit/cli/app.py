"""`reaudit`: gathers the commands, and turns bad input into a message and exit status 2."""

import sys

import typer

from reaudit.base.environment import collect_seldom
from reaudit.base.errors import InputError
from reaudit.cli import check, inputs, models, overview, pipeline, research

app = typer.Typer(
    help="A reproducible fairness audit for tabular decisions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (inputs, check, pipeline, overview, models, research):
    app.add_typer(commands.app)


def main() -> None:
    collect_seldom()
    try:
        app()
    except (InputError, OSError) as error:
        print(f"reaudit: {error}", file=sys.stderr)
        sys.exit(2)
