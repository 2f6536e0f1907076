"""What the commands share: their server, and how they print."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import lstmtd
from lstmtd_service.naming import describe
from lstmtd_service.schemas import ACTIVE

SpecFile = Annotated[Path, typer.Argument(help="A spec, in JSON, TOML or YAML.", metavar="SPEC")]
ExperimentId = Annotated[str, typer.Argument(help="As `lstmtd list` shows it.", metavar="ID")]
_MOST_ROWS = 40


def open_lab() -> lstmtd.Lab:
    if not os.environ.get("LSTMTD_URL"):
        return lstmtd.local()
    return lstmtd.connect(retry_s=10)


@contextmanager
def cancelled_by_ctrl_c(runs: Sequence[lstmtd.Run]) -> Iterator[None]:
    """`runs` may grow meanwhile."""
    try:
        yield
    except KeyboardInterrupt:
        for run in reversed(runs):  # children first, or they would fail with their parents
            if run.status in ACTIVE:
                run.cancel()
        print("Cancelled. The same command goes on from here.", file=sys.stderr)
        raise typer.Exit(130) from None


def print_table(rows: Sequence[dict[str, Any]], most: int = _MOST_ROWS) -> None:
    from rich.console import Console
    from rich.table import Table

    def cell(value: Any) -> str:
        if value is None or value != value:
            return "-"
        return f"{value:.4g}" if isinstance(value, float) else str(value)

    table = Table(*(rows[0] if rows else ()), box=None, pad_edge=False)
    for row in rows[:most]:
        table.add_row(*map(cell, row.values()))
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)
    if len(rows) > most:
        print(f"… and {len(rows) - most:,} more")


def print_outcome(run: lstmtd.Run) -> None:
    if run.spec.search:
        print_table(run.capacities().rename(columns=str).to_dict("records"))  # type: ignore[arg-type]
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
