"""Commands on a lab's own event tables."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

import lstmtd
from lstmtd import specs, uploads
from lstmtd.cli import comparing
from lstmtd.cli.reading import EventFiles, Options, as_flags, command_line, flag, with_options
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
from lstmtd_model.validation import InputError
from lstmtd_results.recording_schemas import Layout, Mapping, TraceLayout

app = typer.Typer()


@app.command()
@with_options("reading", Layout)
def inspect(*, files: EventFiles, reading: Options) -> None:
    """Show what a file of events holds, and the command that reads it."""
    with open_lab() as lab:
        found = lab.inspect(files, **reading)
    print_table([label.model_dump() for label in found.labels])
    guess = (
        f"not stated, likely {found.likely_unit}; give it with --unit"
        if found.likely_unit
        else "not stated"
    )
    print(f"{found.rows:,} rows. Format: {found.format}. Unit: {found.unit or guess}.")
    print(*map(as_flags, found.notes), sep="\n", end="\n" * bool(found.notes))
    options = {"cue": "CUE", "reward": "REWARD"} | reading | found.suggested
    known = {"cue", "reward"} <= found.suggested.keys()
    print(
        "Check these guesses, and run:"
        if known
        else "Fill in CUE and REWARD from the names above, and run:"
    )
    print(" ", command_line(["lstmtd", "predict", *files], options))


@app.command()
@with_options("of_trace", TraceLayout, "trace_")
@with_options("reading", Mapping)
def predict(
    *,
    files: EventFiles,
    out: Annotated[Path | None, typer.Option(help="Default: results/NAME.")] = None,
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
    reading: Options,
    trace: Annotated[
        Path | None, typer.Option(help="Your signal, to compare the models on.")
    ] = None,
    of_trace: Options,
    sensor_decay_s: comparing.SensorDecay = None,
    naive: comparing.Naive = False,
    fit: comparing.Fitted = None,
    trust_traces: comparing.Trust = False,
    force: Force = False,
    models: ModelFiles = None,
) -> None:
    """Train networks on your events, and predict dopamine on their own clock."""
    if design + bool(spec) + bool(experiment) > 1 or (model and experiment):
        raise InputError(
            "", "give only one of --design, --spec and --experiment, which takes no --model"
        )
    as_trained = bool(design or spec or experiment or learn)
    if (of_trace or trust_traces) and not trace:
        raise InputError("--trace", "is needed by the other options for it")
    if (naive or fit) and (as_trained or not trace):
        raise InputError(
            "", "--naive and --fit are for a --trace, with networks that you do not choose"
        )
    folder, tables = out or Path("results") / files[0].stem, uploads.files_of(files)
    details = {
        **{f"the table{f' {k + 1}' * bool(k)}": table for k, table in enumerate(tables)},
        **{flag(name): reading.get(name, "any") for name in ("sheet", "where")},
        **{flag(name): reading.get(name) for name in ("cue", "reward")},
        "--trace": trace,
    }
    outputs = Outputs(
        folder, "predict", files[0], force=force, details=details, inputs=[*tables, trace, spec]
    )
    if len(set(model or ())) < 2 and not (spec or experiment):  # else each may get a folder
        outputs.check("prediction.csv", "trials.csv")
    request: dict[str, Any] = {
        "networks": chosen_networks(everyone, learned),
        "unfinished": unfinished,
        "learn": learn,
        "sensor_decay_s": sensor_decay_s,
    }
    with open_lab(models) as lab, cancelled_by_ctrl_c(lab):
        stored = lab.experiment(experiment) if experiment else None
        if stored and stored.status != "succeeded" and not unfinished:
            raise InputError(
                "--experiment",
                f"it is {stored.status} at {stored.info.progress:.0%}; let it finish, or add "
                "--unfinished to use it as it is",
            )
        recording = lab.upload_recording(files, **reading)
        _describe(recording, with_training=not (stored or spec))
        with uploads.about(str(trace), "trace_"):
            signal = uploads.read_trace(trace, recording.info, of_trace) if trace else None
        chain = [[stored]] if stored else _train(lab, recording, spec, design, model)
        every, runs = populations(chain)[-1], {run.id: run for run in chain[-1]}
        used = every if everyone else _worth_predicting(every, learned)
        found = {_folder_of(item, every): _predict(recording, runs, item, request) for item in used}

        comparison = None
        if trace and signal and (found or not as_trained):
            print(*signal.notes, sep="\n", end="\n" * bool(signal.notes))
            sent = recording.add_trace((signal.times_s, signal.values), filename=trace.name)
            session = {
                "animal": trace.stem[:200],
                "day": "1",
                "recording": recording.id,
                "trace": sent.id,
            }
            which: dict[str, Any] = {
                "models": model or ["lstm"],
                "naive": naive,
                "parameters": comparing.parameters(fit),
            }
            if as_trained:
                which = {"predictions": {k or p.data.model.name: p.id for k, p in found.items()}}
            comparison = lab.submit_comparison(
                which | {"name": session["animal"], "sessions": [session]}
                | {"trust_traces": trust_traces}
                | {"step_s": reading.get("step_s"), "sensor_decay_s": sensor_decay_s}
            )  # fmt: skip
            comparing.finish(comparison)
        if found or comparison or outputs.is_new():  # a failure leaves an earlier prediction whole
            with outputs.writing(editable=["design.json"]) as scratch:
                _write_design(recording, scratch)
                for name, prediction in found.items():
                    _write(prediction, signal.times_s if signal else None, scratch / name)
                if comparison:
                    comparing.write(comparison, scratch)
    if comparison:
        print(f"Wrote {folder / 'comparison.html'}, with fits.csv and other tables")
    if not found:
        advice = (
            "no network learned, so there is no prediction. Try --model value_lstm, which copes "
            "with uncertain and distant rewards; or --design, or another --step-s. --all predicts "
            "with the networks as they are"
        )
        if not comparison:
            raise InputError("", advice)
        print(f"Apart from the comparison, {advice}.")
        return
    written = ", ".join(str(folder / name / "prediction.png") for name in found)
    print(f"Wrote {written}, with prediction.csv and trials.csv")


def _train(
    lab: lstmtd.Lab,
    recording: lstmtd.Recording,
    spec: Path | None,
    design: bool,
    kinds: list[str] | None,
) -> list[list[lstmtd.Run]]:
    document: Any = (
        specs.read_file(spec) if spec else recording.spec("design" if design else "replay")
    )
    if kinds and isinstance(document, dict):
        document.setdefault("sweep", {})["model.kind"] = list(dict.fromkeys(kinds))
    chain = lab.submit_chain(document, reuse=True)
    for run in (run for phase in chain for run in phase):
        run.wait()
    return chain


def _describe(recording: lstmtd.Recording, with_training: bool) -> None:
    """Networks that come from elsewhere have a step of their own, and the note on ours is first."""
    info = recording.info
    notes = [note for k, note in enumerate(info.notes) if with_training or k != info.reading_notes]
    cues = ", ".join(f"{len(spans)} × {name}" for name, spans in info.events.cues.items())
    print(f"Read {cues} and {len(info.events.rewards)} rewards.", *map(as_flags, notes), sep="\n")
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


def _predict(
    recording: lstmtd.Recording,
    runs: dict[str, lstmtd.Run],
    item: Population,
    request: dict[str, Any],
) -> lstmtd.Prediction:
    prediction = recording.predict(
        runs[item.run.info.id], condition=item.condition.index, **request
    )
    step_s = item.condition.spec.step_s
    print(f"{item.name}: predicted by {prediction.data.population}, in steps of {step_s:g} s.")
    if note := item.model.note(item.condition.spec.model):
        print(note)
    return prediction


def _write(prediction: lstmtd.Prediction, times_s: Any, folder: Path) -> None:
    from lstmtd.results import write_csv, write_figure

    folder.mkdir(exist_ok=True)
    write_csv(prediction.to_dataframe(), folder / "prediction.csv")
    write_csv(prediction.trials().reset_index(), folder / "trials.csv")
    if times_s is not None or prediction.data.regressor:
        write_csv(prediction.regressor(times_s), folder / "regressor.csv")
    write_figure(prediction.plot(), folder / "prediction")
