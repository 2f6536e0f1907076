"""Commands on a lab's own event tables."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import lstmtd
from lstmtd import specs
from lstmtd.cli.session import cancelled_by_ctrl_c, open_lab, print_table
from lstmtd_model.validation import InputError, parse
from lstmtd_service.recordings.schemas import Layout, Mapping

if TYPE_CHECKING:
    from lstmtd.drawing import Population

app = typer.Typer()
TableFile = Annotated[
    Path, typer.Argument(help="Events, as CSV, TSV, xlsx or NWB.", metavar="FILE")
]
Unit = Annotated[str | None, typer.Option(help="s or ms, where the file does not say.")]
TimeColumn = Annotated[str | None, typer.Option(help="If its name is an unusual one.")]
Sheet = Annotated[str | None, typer.Option(help="Of a workbook that has several tables.")]
LabelColumn = Annotated[str | None, typer.Option(help="If its name is an unusual one.")]


@app.command()
def inspect(
    file: TableFile,
    unit: Unit = None,
    time_column: TimeColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Show an event table's labels, counts, intervals and likely unit."""
    with open_lab() as lab, _as_options():
        found = lab.inspect(
            file, unit=unit, time_column=time_column, label_column=label_column, sheet=sheet
        )
    print_table([label.model_dump() for label in found.labels])
    guess = f"not stated, likely {found.likely_unit or 's'}; give it with --unit"
    print(f"{found.rows:,} rows. Unit: {found.unit or guess}.")


@app.command()
def predict(
    file: TableFile,
    cue: Annotated[
        list[str] | None, typer.Option(help="A cue's label or column; repeatable.")
    ] = None,
    reward: Annotated[list[str] | None, typer.Option(help="The reward's; repeatable.")] = None,
    paradigm: Annotated[
        str | None, typer.Option(help="delay, trace or extended, if no offsets are logged.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Default: results/NAME.")] = None,
    unit: Unit = None,
    time_column: TimeColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
    cue_offset: Annotated[list[str] | None, typer.Option(help="What ends each cue.")] = None,
    cue_duration_s: Annotated[float | None, typer.Option(help="Or how long cues last.")] = None,
    step_s: Annotated[float | None, typer.Option(help="Default: a tenth of the interval.")] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(help="lstm (default), csc, microstimulus, presence; repeatable."),
    ] = None,
    design: Annotated[bool, typer.Option("--design", help="Train on the inferred design.")] = False,
    spec: Annotated[Path | None, typer.Option(help="Or on this spec, such as design.json.")] = None,
    experiment: Annotated[str | None, typer.Option(help="Or use these stored networks.")] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Let copies go on learning.")] = False,
    everyone: Annotated[bool, typer.Option("--all", help="Use unlearned networks too.")] = False,
    trace: Annotated[
        Path | None, typer.Option(help="Your signal: a time and a value column.")
    ] = None,
    trace_unit: Annotated[str | None, typer.Option(help="s or ms, for its times.")] = None,
    sensor_decay_s: Annotated[
        float | None, typer.Option(help="The sensor's time constant.")
    ] = None,
) -> None:
    """Train networks on an event table, and predict dopamine on its own clock."""
    from lstmtd.drawing import populations

    if design + bool(spec) + bool(experiment) > 1 or (model and experiment):
        raise InputError(
            "", "give only one of --design, --spec and --experiment, which takes no --model"
        )
    folder = out or Path("results") / file.stem
    request = {
        "networks": "all" if everyone else "learned",
        "learn": learn,
        "sensor_decay_s": sensor_decay_s,
    }
    request |= _read_trace(trace, trace_unit) if trace else {}
    runs: list[lstmtd.Run] = []
    with open_lab() as lab, cancelled_by_ctrl_c(runs):
        with _as_options():
            recording = lab.upload_recording(
                file, cue=cue or (), reward=reward or (), paradigm=paradigm, unit=unit,
                time_column=time_column, label_column=label_column, cue_offset=cue_offset,
                cue_duration_s=cue_duration_s, step_s=step_s, sheet=sheet,
            )  # fmt: skip
        _describe(recording, folder)
        if experiment:
            chain = [[lab.experiment(experiment)]]
        else:
            document = (
                specs.read_file(spec) if spec else recording.spec("design" if design else "replay")
            )
            if model and isinstance(document, dict):
                document.setdefault("sweep", {})["model.kind"] = list(dict.fromkeys(model))
            chain = lab.submit_chain(document, reuse=True)
            runs += [run for phase in chain for run in phase]
        for run in runs:
            run.wait()
        _write(recording, populations(chain), request, folder)


@contextmanager
def _as_options() -> Iterator[None]:
    """The server names its parameters; here they are options."""
    try:
        yield
    except lstmtd.InvalidInput as error:
        field, message = dict(error.problem.errors[0]).values()
        option = field in Mapping.model_fields and field != "filename"
        raise InputError(f"--{field.replace('_', '-')}" if option else field, message) from None


def _describe(recording: lstmtd.Recording, folder: Path) -> None:
    info = recording.info
    cues = ", ".join(f"{len(spans)} × {name}" for name, spans in info.events.cues.items())
    print(f"Read {cues} and {len(info.events.rewards)} rewards.", *info.notes, sep="\n")
    if info.left_out:
        print("Left out:", ", ".join(f"{name} ({count})" for name, count in info.left_out.items()))
    folder.mkdir(parents=True, exist_ok=True)
    # The user may have edited an earlier one.
    if info.design_spec and not (folder / "design.json").exists():
        (folder / "design.json").write_text(json.dumps(recording.spec("design"), indent=2) + "\n")


def _write(
    recording: lstmtd.Recording, found: "list[Population]", request: Any, folder: Path
) -> None:
    """Several populations get a folder each."""
    import pandas as pd

    from lstmtd.results import write_csv, write_figure

    fits, written = [], []
    for number, (run, index, model, label, _) in enumerate(found):
        summary = next(item for item in run.info.conditions if item.index == index)
        name = f"{model} {label}".strip()
        if summary.learned is not None:
            print(
                f"{name}: {summary.learned} of {summary.networks} networks learned "
                f"(experiment {run.id})."
            )
        if summary.learned == 0 and request["networks"] == "learned":
            continue
        prediction = recording.predict(run, condition=index, **request)
        place = folder if len(found) == 1 else folder / (f"{model}-{number}" if label else model)
        place.mkdir(exist_ok=True)
        write_csv(prediction.to_dataframe(), place / "prediction.csv")
        write_csv(prediction.trials().reset_index(), place / "trials.csv")
        if prediction.data.regressor:
            write_csv(prediction.regressor(), place / "regressor.csv")
        written.append(write_figure(prediction.plot(), place / "prediction"))
        if prediction.fit:
            fits.append({"model": name, **dict(prediction.fit)})
    if not written:
        if (folder / "prediction.csv").exists():
            print(f"The prediction in {folder} is from an earlier run.")
        raise InputError(
            "",
            "no network learned, so there is no prediction. Try --design, another --step-s, or "
            "--model csc; --all predicts with the networks as they are",
        )
    if fits:
        fits.sort(key=lambda fit: -fit["r_squared"])
        print_table(fits)
        write_csv(pd.DataFrame(fits), folder / "fits.csv")
    print(f"Wrote {', '.join(map(str, written))}, with prediction.csv and trials.csv")


def _read_trace(file: Path, unit: str | None) -> dict[str, Any]:
    from lstmtd_service.recordings.reading import read_signal
    from lstmtd_service.settings import Settings

    try:
        layout = parse(Layout, {"filename": file.name, "unit": unit})
        times, values = read_signal(file.read_bytes(), layout, Settings.read())
    except InputError as error:
        field, message = error.problems[0]
        raise InputError(
            "--trace-unit" if field == "unit" else f"{file}: {field}", message
        ) from None
    return {"times_s": times, "trace": values}
