"""What the commands share: their server, and how they print."""

import os
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import lstmtd
from lstmtd.lab import start_local
from lstmtd_model.specs.probe import Networks
from lstmtd_model.starting import loading
from lstmtd_model.validation import InputError
from lstmtd_results.naming import describe

SpecFile = Annotated[Path, typer.Argument(help="A spec, in JSON, TOML or YAML.", metavar="SPEC")]
ExperimentId = Annotated[str, typer.Argument(help="As `lstmtd list` shows it.", metavar="ID")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that it did not write itself.")]
Everyone = Annotated[bool, typer.Option("--all", help="Use every network, learned or not.")]
OnlyLearned = Annotated[
    bool, typer.Option("--learned", help="Use those that learned, however few.")
]
Limit = Annotated[int, typer.Option(min=1, help="How many.")]
_MOST_ROWS = 40


def _add_models(files: list[Path] | None) -> list[Path] | None:
    """The option sets the variable, which whatever server this command starts then reads."""
    if files:
        listed = [os.environ.get("LSTMTD_MODELS", ""), *map(str, files)]
        os.environ["LSTMTD_MODELS"] = os.pathsep.join(filter(None, listed))
    return files


ModelFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--models", metavar="FILE", callback=_add_models, help="A Python file of your own models."
    ),
]


@contextmanager
def open_lab(
    models: list[Path] | None = None, *, trains: bool = False, draws: bool = False
) -> Iterator[lstmtd.Lab]:
    """What the command will do is prepared while a server starts, and goes on while it stops."""
    if not os.environ.get("LSTMTD_URL"):
        lab = start_local(trains=trains, meanwhile=_load_figures if draws else None)
    elif models:
        raise InputError(
            "--models",
            "a server loads models only from its own settings; ask its admin, or unset LSTMTD_URL",
        )
    else:
        lab = lstmtd.connect(retry_s=10)
    try:
        yield lab
    finally:
        threading.Thread(target=lab.close).start()  # the process waits for it as it ends


def _load_figures() -> None:
    with loading():
        from lstmtd import results

        results.load_writers()


@contextmanager
def cancelled_by_ctrl_c(lab: lstmtd.Lab) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        lab.interrupt()
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise typer.Exit(130) from None


def chosen_networks(everyone: bool, learned: bool) -> Networks | None:
    if everyone and learned:
        raise InputError("", "give only one of --all and --learned")
    return "all" if everyone else "learned" if learned else None


def print_table(rows: Sequence[Mapping[Any, object]], most: int = _MOST_ROWS) -> None:
    from rich.console import Console
    from rich.table import Table

    def cell(value: object) -> str:
        if value is None or value != value:
            return "-"
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    table = Table(*(rows[0] if rows else ()), box=None, pad_edge=False)
    for row in rows[:most]:
        table.add_row(*map(cell, row.values()))
    with (
        console := Console(markup=False, emoji=False, highlight=False, width=1000)
    ).capture() as text:
        console.print(table)
    print(*map(str.rstrip, text.get().splitlines()), sep="\n")
    if len(rows) > most:
        print(f"… and {len(rows) - most:,} more")


def print_outcome(run: lstmtd.Run) -> None:
    if run.spec.search:
        rows = [{str(k): v for k, v in row.items()} for row in run.capacities().to_dict("records")]
        for row in rows:
            if row["ended_by"] != "failures" and (row["capacity_s"] or 0) > 0:
                row["capacity_s"] = f"at least {row['capacity_s']:g}"
        print_table(rows)
        return

    def share(count: int | None, total: int) -> str | None:
        return None if count is None else f"{count} of {total}"

    print_table(
        [
            {
                "condition": f"{item.index}  {describe(item.values)}".strip(),
                "learned": share(item.learned, item.networks),
                "met criterion": share(item.reached_criterion, item.networks),
                "median blocks": item.median_blocks_to_criterion,
                "diverged": item.diverged,
            }
            for item in run.info.conditions
        ]
    )
    for note in run.info.notes:
        print(note)
