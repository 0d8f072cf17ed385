"""`reaudit`: gathers the commands, and turns bad input into a message and exit status 2."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

import reaudit
from reaudit.base.environment import collect_seldom, with_room_for_frames
from reaudit.base.errors import OUT_OF_MEMORY, InputError
from reaudit.cli import check, init, models, overview, pay, pipeline, research, split, units

app = typer.Typer(
    help="A reproducible fairness audit for tabular decisions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (init, split, check, pipeline, overview, units, pay, models, research):
    app.add_typer(commands.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"reaudit {reaudit.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version and exit.")
    ] = False,
) -> None:
    pass


@with_room_for_frames
def main() -> None:
    collect_seldom()
    # Python would otherwise walk every object once more as it exits.
    atexit.register(gc.freeze)
    # A pipe on Windows, or under an ASCII locale, would otherwise have no minus sign.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except (InputError, OSError) as error:
        print(f"reaudit: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError:
        print(f"reaudit: {OUT_OF_MEMORY}", file=sys.stderr)
        sys.exit(2)
