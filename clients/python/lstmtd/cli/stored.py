"""Commands that list and delete stored recordings, comparisons, probes and predictions."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

import typer
from pydantic import BaseModel

from lstmtd.cli.session import Limit, open_lab, print_table

app = typer.Typer()
recordings = typer.Typer(no_args_is_help=True, help="List and delete uploaded event tables.")
probes = typer.Typer(no_args_is_help=True, help="List and delete stored probes.")
predictions = typer.Typer(no_args_is_help=True, help="List and delete stored predictions.")
comparisons = typer.Typer(no_args_is_help=True, help="List and delete stored comparisons.")
app.add_typer(comparisons, name="comparisons")
app.add_typer(recordings, name="recordings")
app.add_typer(probes, name="probes")
app.add_typer(predictions, name="predictions")
Id = Annotated[str, typer.Argument(help="As `list` shows it.", metavar="ID")]
Only = Annotated[str | None, typer.Option(metavar="ID", help="Only those made from this one.")]


@recordings.command("list")
def list_recordings(limit: Limit = 20) -> None:
    """List recordings, newest first."""
    with open_lab() as lab:
        _print(map(_row, lab.recordings()), limit)


@comparisons.command("list")
def list_comparisons(limit: Limit = 20) -> None:
    """List comparisons, newest first."""
    with open_lab() as lab:
        _print((_row(item, "id", "name", "owner", "status") for item in lab.comparisons()), limit)


@comparisons.command("delete")
def delete_comparison(comparison: Id) -> None:
    """Delete a comparison. Its recordings stay."""
    with open_lab() as lab:
        lab.comparison(comparison).delete()
    print(comparison, "deleted")


@probes.command("list")
def list_probes(experiment: Only = None, limit: Limit = 20) -> None:
    """List probes, newest first."""
    with open_lab() as lab:
        _print(map(_row, lab.probes(experiment=experiment)), limit)


@predictions.command("list")
def list_predictions(experiment: Only = None, recording: Only = None, limit: Limit = 20) -> None:
    """List predictions, newest first."""
    with open_lab() as lab:
        _print(map(_row, lab.predictions(experiment=experiment, recording=recording)), limit)


@recordings.command("delete")
def delete_recording(recording: Id) -> None:
    """Delete a recording, with your own predictions of it."""
    with open_lab() as lab:
        lab.recording(recording).delete()
    print(recording, "deleted")


@probes.command("delete")
def delete_probe(probe: Id) -> None:
    """Delete a probe."""
    with open_lab() as lab:
        lab.delete_probe(probe)
    print(probe, "deleted")


@predictions.command("delete")
def delete_prediction(prediction: Id) -> None:
    """Delete a prediction."""
    with open_lab() as lab:
        lab.delete_prediction(prediction)
    print(prediction, "deleted")


def _row(item: BaseModel, *only: str) -> dict[str, Any]:
    row = item.model_dump(exclude_none=not only, include={*only, "created_at"} if only else None)
    return row | {"created_at": f"{row['created_at'].astimezone():%Y-%m-%d %H:%M}"}


def _print(rows: Iterable[dict[str, Any]], limit: int) -> None:
    if shown := list(islice(rows, limit)):
        print_table(shown, limit)
    else:
        print("None was found.")
