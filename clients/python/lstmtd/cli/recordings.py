"""Commands on a lab's own event tables."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import lstmtd
from lstmtd import specs
from lstmtd.cli.session import (
    Everyone,
    Force,
    ModelFiles,
    OnlyLearned,
    cancelled_by_ctrl_c,
    chosen_networks,
    open_lab,
    print_table,
)
from lstmtd.outputs import Outputs
from lstmtd.populations import Population, populations
from lstmtd_model.validation import InputError, parse
from lstmtd_results.recording_schemas import Layout, Mapping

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
        typer.Option(help="A kind that `lstmtd models` lists; repeatable. Default: lstm."),
    ] = None,
    design: Annotated[bool, typer.Option("--design", help="Train on the inferred design.")] = False,
    spec: Annotated[Path | None, typer.Option(help="Or on this spec, such as design.json.")] = None,
    experiment: Annotated[str | None, typer.Option(help="Or use these stored networks.")] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Let copies go on learning.")] = False,
    everyone: Everyone = False,
    learned: OnlyLearned = False,
    unfinished: Annotated[
        bool, typer.Option("--unfinished", help="Take an --experiment that has not succeeded.")
    ] = False,
    trace: Annotated[
        Path | None, typer.Option(help="Your signal: a time and a value column.")
    ] = None,
    trace_unit: Annotated[str | None, typer.Option(help="s or ms, for its times.")] = None,
    sensor_decay_s: Annotated[
        float | None, typer.Option(help="The sensor's time constant.")
    ] = None,
    force: Force = False,
    models: ModelFiles = None,
) -> None:
    """Train networks on an event table, and predict dopamine on its own clock."""
    if design + bool(spec) + bool(experiment) > 1 or (model and experiment):
        raise InputError(
            "", "give only one of --design, --spec and --experiment, which takes no --model"
        )
    folder = out or Path("results") / file.stem
    details = {
        "the table": file,
        "--sheet": sheet or "any",
        "--cue": cue,
        "--reward": reward,
        "--trace": trace,
    }
    outputs = Outputs(folder, "predict", file, force=force, details=details, inputs=[trace, spec])
    if len(set(model or ())) < 2 and not (spec or experiment):  # else each may get a folder
        outputs.check("prediction.csv", "trials.csv")
    request: dict[str, object] = {
        "networks": chosen_networks(everyone, learned),
        "unfinished": unfinished,
        "learn": learn,
        "sensor_decay_s": sensor_decay_s,
    }
    request |= _read_trace(trace, trace_unit) if trace else {}
    with open_lab(models) as lab, cancelled_by_ctrl_c(lab):
        stored = lab.experiment(experiment) if experiment else None
        if stored and stored.status != "succeeded" and not unfinished:
            raise InputError(
                "--experiment",
                f"it is {stored.status} at {stored.info.progress:.0%}; let it finish, or add "
                "--unfinished to use it as it is",
            )
        with _as_options():
            recording = lab.upload_recording(
                file, cue=cue or (), reward=reward or (), paradigm=paradigm, unit=unit,
                time_column=time_column, label_column=label_column, cue_offset=cue_offset,
                cue_duration_s=cue_duration_s, step_s=step_s, sheet=sheet,
            )  # fmt: skip
        _describe(recording, with_step=not (stored or spec))
        if stored:
            chain = [[stored]]
        else:
            document: Any = (
                specs.read_file(spec) if spec else recording.spec("design" if design else "replay")
            )
            if model and isinstance(document, dict):
                document.setdefault("sweep", {})["model.kind"] = list(dict.fromkeys(model))
            chain = lab.submit_chain(document, reuse=True)
            for run in (run for phase in chain for run in phase):
                run.wait()
        every, runs = populations(chain)[-1], {run.id: run for run in chain[-1]}
        used = every if everyone else _worth_predicting(every, learned)
        found = [(item, _folder_of(item, every)) for item in used]
        if found or outputs.is_new():  # a failure leaves an earlier prediction whole
            with outputs.writing(editable=["design.json"]) as scratch:
                _write_design(recording, scratch)
                figures = _write(recording, runs, found, request, scratch)
    if not found:
        raise InputError(
            "",
            "no network learned, so there is no prediction. Try --model value_lstm, which copes "
            "with uncertain and distant rewards; or --design, or another --step-s. --all predicts "
            "with the networks as they are",
        )
    written = ", ".join(str(folder / path.relative_to(scratch)) for path in figures)
    print(f"Wrote {written}, with prediction.csv and trials.csv")


@contextmanager
def _as_options() -> Iterator[None]:
    """The server names its parameters; here they are options."""
    try:
        yield
    except lstmtd.InvalidInput as error:
        field, message = dict(error.problem.errors[0]).values()
        option = field in Mapping.model_fields and field != "filename"
        raise InputError(f"--{field.replace('_', '-')}" if option else field, message) from None


def _describe(recording: lstmtd.Recording, with_step: bool) -> None:
    """Networks that come from elsewhere have a step of their own."""
    info = recording.info
    notes = [note for note in info.notes if with_step or not note.startswith("The step is")]
    cues = ", ".join(f"{len(spans)} × {name}" for name, spans in info.events.cues.items())
    print(f"Read {cues} and {len(info.events.rewards)} rewards.", *notes, sep="\n")
    if info.left_out:
        print("Left out:", ", ".join(f"{name} ({count})" for name, count in info.left_out.items()))


def _worth_predicting(found: list[Population], only_learned: bool) -> list[Population]:
    """A model that did not learn keeps its place beside others, but is no prediction alone."""
    usable = []
    for item in found:
        summary = item.condition
        if summary.learned is not None:
            print(
                f"{item.name}: {summary.learned} of {summary.networks} networks learned "
                f"(experiment {item.run.info.id})."
            )
        usable += [item] if summary.learned != 0 else []
    return usable if only_learned or not usable else found


def _folder_of(item: Population, every: list[Population]) -> str:
    if len(every) == 1:
        return ""
    return f"{item.model.name}-{every.index(item)}" if item.label else item.model.name


def _write_design(recording: lstmtd.Recording, folder: Path) -> None:
    if recording.info.design_spec:
        (folder / "design.json").write_text(json.dumps(recording.spec("design"), indent=2) + "\n")


def _write(
    recording: lstmtd.Recording,
    runs: dict[str, lstmtd.Run],
    found: list[tuple[Population, str]],
    request: dict[str, Any],
    folder: Path,
) -> list[Path]:
    """`found` holds each population and its folder's name. Returns the figures' paths."""
    import pandas as pd

    from lstmtd.results import write_csv, write_figure
    from lstmtd_results.datasets import population_columns

    fits, figures = [], []
    for item, name in found:
        prediction = recording.predict(
            runs[item.run.info.id], condition=item.condition.index, **request
        )
        step_s = item.condition.spec.step_s
        print(f"{item.name}: predicted by {prediction.data.population}, in steps of {step_s:g} s.")
        if note := item.model.note(item.condition.spec.model):
            print(note)
        place = folder / name
        place.mkdir(exist_ok=True)
        write_csv(prediction.to_dataframe(), place / "prediction.csv")
        write_csv(prediction.trials().reset_index(), place / "trials.csv")
        if prediction.data.regressor:
            write_csv(prediction.regressor(), place / "regressor.csv")
        figures.append(write_figure(prediction.plot(), place / "prediction"))
        if prediction.fit:
            about = population_columns(prediction.data)
            learned = {"networks_learned": item.condition.learned}
            fits.append({"model": item.name, **dict(prediction.fit), **about, **learned})
    if fits:
        fits.sort(key=lambda fit: -fit["r_squared"])
        print_table(fits)
        write_csv(pd.DataFrame(fits), folder / "fits.csv")
    return figures


def _read_trace(file: Path, unit: str | None) -> dict[str, object]:
    from lstmtd_results.event_tables.signals import read_signal

    try:
        layout = parse(Layout, {"filename": file.name, "unit": unit})
        times, values = read_signal(file.read_bytes(), layout)
    except InputError as error:
        field, message = error.problems[0]
        raise InputError(
            "--trace-unit" if field == "unit" else f"{file}: {field}", message
        ) from None
    return {"times_s": times, "trace": values}
