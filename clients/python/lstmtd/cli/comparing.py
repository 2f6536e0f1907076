"""The command that compares models on recorded dopamine."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

import lstmtd
from lstmtd.cli.reading import Options, as_flags, with_options
from lstmtd.cli.session import Force, ModelFiles, open_lab, print_table
from lstmtd.outputs import Outputs
from lstmtd_model.specs.comparison import Estimate
from lstmtd_model.validation import InputError
from lstmtd_results.recording_schemas import Mapping, TraceLayout

app = typer.Typer()
Fitted = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=A,B", help="Values to choose among, as gamma=0.9,0.98. Repeatable."),
]
Naive = Annotated[bool, typer.Option("--naive", help="There was no training before the first day.")]
Trust = Annotated[
    bool, typer.Option("--trust-traces", help="Rank even if traces look inverted or misaligned.")
]
SensorDecay = Annotated[float | None, typer.Option(help="The sensor's decay time, if you know it.")]


@app.command()
@with_options("of_trace", TraceLayout, "trace_")
@with_options("reading", Mapping)
def compare(
    *,
    manifest: Annotated[
        Path, typer.Argument(help="A table of animal, day, events and trace.", metavar="MANIFEST")
    ],
    model: Annotated[
        list[str] | None, typer.Option(help="A kind; repeatable. Default: all.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Default: results/NAME.")] = None,
    naive: Naive = False,
    fit: Fitted = None,
    sensor_decay_s: SensorDecay = None,
    trust_traces: Trust = False,
    seed: Annotated[int, typer.Option(min=0, help="Of the networks' first weights.")] = 0,
    reading: Options,
    of_trace: Options,
    force: Force = False,
    models: ModelFiles = None,
) -> None:
    """Fit models to your animals' dopamine, and rank them beside two nulls."""
    folder, details = (
        out or Path("results") / manifest.stem,
        {f"--{k}": reading.get(k) for k in ("cue", "reward")},
    )
    outputs = Outputs(folder, "compare", manifest, force=force, details=details)
    outputs.check("fits.csv", "comparison.html")
    with open_lab(models) as lab:
        comparison = lab.compare(
            manifest, name=manifest.stem[:200], models=model, naive=naive, seed=seed,
            parameters=parameters(fit), sensor_decay_s=sensor_decay_s, trust_traces=trust_traces,
            **reading,
            **{f"trace_{name}": value for name, value in of_trace.items()},
        )  # fmt: skip
        days: dict[str, list[str]] = {}
        for session in comparison.info.spec.sessions:
            days.setdefault(session.animal, []).append(session.day)
        for order in dict.fromkeys(map(", ".join, days.values())):
            print(f"{', '.join(a for a in days if ', '.join(days[a]) == order)}: day {order}.")
        print(*map(as_flags, comparison.notes), sep="\n", end="\n" * bool(comparison.notes))
        finish(comparison)
        with outputs.writing() as scratch:
            write(comparison, scratch)
    print(f"Wrote {folder / 'comparison.html'}, with fits.csv and other tables")


def parameters(given: list[str] | None) -> dict[str, list[Any]]:
    def value(text: str) -> Any:
        with suppress(ValueError):
            return json.loads(f"0{text}" if text.startswith(".") else text)
        return text

    found = {}
    for name, _, values in (item.partition("=") for item in given or ()):
        if not values or name.strip() in found:
            raise InputError("--fit", "give each name once, with its values, as in gamma=0.9,0.98")
        found[name.strip()] = [value(text.strip()) for text in values.split(",")]
    return found


def finish(comparison: lstmtd.Comparison) -> None:
    """Wait for it, and print its ranking and verdict."""
    try:
        outcome = comparison.wait().outcome
    except KeyboardInterrupt:
        comparison.cancel()
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise typer.Exit(130) from None

    def shown(found: Estimate | None) -> str | None:
        return f"{found.mean:.3f} ({found.low:.3f} to {found.high:.3f})" if found else None

    print(*outcome.notes, sep="\n", end="\n" * bool(outcome.notes))
    if any(fit.problem for fit in outcome.fits) or any("not scored" in n for n in outcome.notes):
        print("--trace-shift-s moves a trace's clock, and --trust-traces scores it as it is.")
    if outcome.ranking:
        print_table(
            [
                {
                    "model": rank.model,
                    "held-out R²": shown(rank.r_squared),
                    "added to the pulses": shown(rank.beyond_pulses),
                    "added to both nulls": shown(rank.beyond_kernel),
                    "": rank.note or ("did not learn" if rank.learned == 0 else ""),
                }
                for rank in outcome.ranking
            ]
        )
    print(outcome.summary)


def write(comparison: lstmtd.Comparison, folder: Path) -> None:
    from lstmtd.results import write_csv

    comparison.save_report(folder / "comparison.html")
    (folder / "comparison.json").write_text(
        comparison.info.model_dump_json(indent=1), encoding="utf-8"
    )
    tables = {
        "fits": comparison.fits, "ranking": comparison.ranking, "similarity": comparison.similarity,
        "mean-trials": comparison.courses, "responses": comparison.trials,
    }  # fmt: skip
    for name, table in tables.items():
        write_csv(table(), folder / f"{name}.csv")
