"""Commands that list and delete stored recordings, probes and predictions."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any

import typer

from lstmtd.cli.session import Limit, open_lab, print_table
from lstmtd_results.schemas import StoredResult

app = typer.Typer()
recordings = typer.Typer(no_args_is_help=True, help="List and delete uploaded event tables.")
probes = typer.Typer(no_args_is_help=True, help="List and delete stored probes.")
predictions = typer.Typer(no_args_is_help=True, help="List and delete stored predictions.")
app.add_typer(recordings, name="recordings")
app.add_typer(probes, name="probes")
app.add_typer(predictions, name="predictions")
Id = Annotated[str, typer.Argument(help="As `list` shows it.", metavar="ID")]
Only = Annotated[str | None, typer.Option(metavar="ID", help="Only those made from this one.")]


@recordings.command("list")
def list_recordings(limit: Limit = 20) -> None:
    """List recordings, newest first."""
    with open_lab() as lab:
        _print((item.model_dump() for item in lab.recordings()), limit)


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


def _row(item: StoredResult) -> dict[str, Any]:
    row = item.model_dump(exclude_none=True)
    return row | {"created_at": f"{item.created_at.astimezone():%Y-%m-%d %H:%M}"}


def _print(rows: Iterable[dict[str, Any]], limit: int) -> None:
    if shown := list(islice(rows, limit)):
        print_table(shown, limit)
    else:
        print("None was found.")
