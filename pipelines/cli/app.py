"""Gathers the commands, and turns errors into one line and an exit status."""

import io
import sys

import typer

from lakehouse.errors import InputError, LakeError
from pipelines.cli import (
    electropen,
    ingest,
    lake,
    learning,
    lots,
    outbreak,
    process,
    report,
    run,
    watch,
)
from pipelines.cli.terminal import note

app = typer.Typer(
    help="A data lake for the roughness of prepreg tape.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # A traceback with local variables could show credentials.
    pretty_exceptions_enable=False,
)
for commands in (ingest, run, learning, lots, process, watch, report, lake):
    app.add_typer(commands.app)
app.add_typer(outbreak.app, name="outbreak")
app.add_typer(electropen.app, name="electropen")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal that lacks µ, or a letter of some name, must not stop the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="tapelake")
    except InputError as error:
        note(str(error))
        sys.exit(2)
    except (LakeError, OSError) as error:
        note(str(error))
        sys.exit(1)
