"""A progress bar, for terminals and notebooks."""

import html
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module


@contextmanager
def progress_bar(label: str, shown: bool) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the fraction done."""
    if shown and os.environ.get("LSTMTD_PROGRESS") == "lines":  # for a program to read
        yield lambda done: print(f"{label} {done:.3f}", file=sys.stderr, flush=True)
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if shown and console.is_jupyter:  # where Rich's own bar would need ipywidgets
        display = import_module("IPython.display")
        handle = display.display(display.HTML(""), display_id=True)
        bar = '{} <progress value="{fraction}"></progress> {fraction:.0%}'
        yield lambda done: handle.update(
            display.HTML(bar.format(html.escape(label), fraction=done))
        )
        return
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console, disable=not shown) as bars:
        task = bars.add_task(label, total=1)
        yield lambda done: bars.update(task, completed=done)
