"""Commands on the kinds of model."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from lstmtd.cli.session import ModelFiles, open_lab, print_table
from lstmtd_model.validation import InputError, nearest
from lstmtd_results.documents import read_json

app = typer.Typer()


@app.command("models")
def list_models(
    kind: Annotated[
        str | None, typer.Argument(help="Show this one's parameters and signals.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print all of it, as JSON.")] = False,
    models: ModelFiles = None,
) -> None:
    """List the kinds of model that the server has."""
    with open_lab(models) as lab:
        every = {item.name: item for item in lab.models()}
    if kind and kind not in every:
        raise InputError("", f"there is no kind {kind!r}; {nearest(kind, every)}")
    shown = [every[kind]] if kind else list(every.values())
    if as_json:
        print(json.dumps([item.model_dump(mode="json") for item in shown], indent=2))
    elif not kind:
        print_table([{"kind": item.name, "is": item.description} for item in shown], len(shown))
    else:
        print(shown[0].description, *shown[0].references, "", sep="\n")
        parameters = shown[0].parameters
        print_table(
            [
                {"parameter": p.name, "default": p.default, "meaning": p.description}
                for p in parameters
            ]
        )
        print()
        print_table(
            [{"signal": s.name, "for each": s.axis, "title": s.title} for s in shown[0].signals]
        )


@app.command("check-model")
def check(
    file: Annotated[Path, typer.Argument(help="A Python file of your own models.")],
    parameters: Annotated[
        str, typer.Option(metavar="JSON", help='In place of the defaults, as {"gamma": 0.9}.')
    ] = "{}",
) -> None:
    """Say what is wrong with the kinds in a file. It needs no server, and stores nothing."""
    from lstmtd_model import ModelError, checking

    if not isinstance(given := read_json(parameters.encode()), dict):
        raise InputError("--parameters", 'must be a table, such as {"gamma": 0.9}')
    try:
        names = checking.check_model(file, given)
    except ModelError as error:
        sys.exit(str(error))
    for name in names:
        print(f"{name} is sound:", *checking.PASSED, sep="\n  - ")
