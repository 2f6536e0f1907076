"""The `lstmtd` command. Commands import what they need when they run, so that --help is quick."""

import gc
import io
import sys
from typing import Annotated

import typer

from lstmtd.cli import (
    administration,
    comparing,
    experiments,
    models,
    recordings,
    science,
    scorecard,
    stored,
    transfers,
)
from lstmtd.errors import Error, needing_the_full_install
from lstmtd_model.validation import InputError
from lstmtd_model.versions import ENGINE_VERSION, RELEASE

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    science,
    scorecard,
    models,
    recordings,
    comparing,
    experiments,
    stored,
    transfers,
    administration,
):
    app.add_typer(module.app)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"lstmtd {RELEASE}, engine {ENGINE_VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Train and probe the LSTM + TD model of conditioning and dopamine.

    Commands use the server at LSTMTD_URL, or else one on this machine.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # not every terminal can show every name
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with needing_the_full_install("This command"):
            app(prog_name="lstmtd")
    except (Error, InputError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    finally:
        gc.freeze()  # or else leaving would search every library's objects for garbage
