"""Commands on stored experiments."""

import itertools
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from lstmtd import specs
from lstmtd.cli.session import (
    Everyone,
    ExperimentId,
    Force,
    Limit,
    ModelFiles,
    OnlyLearned,
    SpecFile,
    chosen_networks,
    open_lab,
    print_outcome,
    print_table,
)
from lstmtd.outputs import Outputs, one_file
from lstmtd_model.specs.experiment import Parent
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_model.validation import InputError, parse

app = typer.Typer()


@app.command()
def submit(
    spec: SpecFile,
    start_from: Annotated[
        str | None, typer.Option(metavar="ID", help="Go on training this experiment's networks.")
    ] = None,
    condition: Annotated[int | None, typer.Option(min=0, help="Of that experiment.")] = None,
    models: ModelFiles = None,
) -> None:
    """Queue a spec, print its id, and return at once."""
    chain = specs.load(spec).chain
    if start_from:
        chain.start_from = parse(Parent, {"experiment": start_from, "condition": condition})
    needs_server = not _server_is_running()
    with open_lab(models) as lab:
        for phase in lab.submit_chain(chain):
            print(*(run.id for run in phase), sep="\n")
    if needs_server:
        print("It trains while a server runs; start one with `lstmtd serve`.", file=sys.stderr)


@app.command("list")
def list_experiments(
    limit: Limit = 20,
    tag: Annotated[list[str] | None, typer.Option(help="Only those with this key:value.")] = None,
    owner: Annotated[str | None, typer.Option(help="Only this owner's.")] = None,
) -> None:
    """List experiments, newest first."""
    tags = dict(item.partition(":")[::2] for item in tag or ())
    if len(tags) < len(set(tag or ())):
        raise InputError("--tag", "an experiment has one value for each key; give each key once")
    with open_lab() as lab:
        rows = [
            {
                "id": item.id,
                "status": item.status,
                "progress": f"{item.progress:.0%}",
                "submitted": f"{item.created_at.astimezone():%Y-%m-%d %H:%M}",
                "owner": item.owner,
                "name": item.name,
            }
            for item in itertools.islice(lab.experiments(tags=tags, owner=owner), limit)
        ]
    if rows:
        print_table(rows, limit)
    else:
        print("No experiment was found.")


@app.command()
def show(
    experiment: ExperimentId,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for it to end first.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print all of it, as JSON.")] = False,
    models: ModelFiles = None,
) -> None:
    """Show how many networks have learned, or the capacities that a search has found."""
    with open_lab(models) as lab:
        run = lab.experiment(experiment)
        info = (run.wait() if wait else run).info
        if json:
            print(info.model_dump_json(indent=2))
            return
        print(
            f"{info.name or info.id}: {info.status}, {info.progress:.0%}",
            info.error or info.stalled or "",
        )
        print_outcome(run)


@app.command()
def rank(
    experiment: ExperimentId,
    by: Annotated[
        list[str] | None, typer.Option(help="A swept field to keep; the others are pooled.")
    ] = None,
    heat_map: Annotated[Path | None, typer.Option(help="Also draw this PNG file.")] = None,
    force: Force = False,
) -> None:
    """Rank a sweep's conditions, even while it runs."""
    with open_lab() as lab:
        run = lab.experiment(experiment)
        if all(item.reached_criterion is None for item in run.info.conditions):
            raise InputError("", "conditions are ranked by the criterion, which these models lack")
        print_table(run.ranking(by or ()).to_dict("records"))
        if heat_map and not run.spec.sweep:
            raise InputError("--heat-map", "this experiment sweeps nothing")
        if heat_map:
            with one_file(heat_map, "rank", experiment, force=force) as path:
                run.plot_heat_map(*reversed((by or [])[:2])).savefig(path, dpi=150, format="png")


@app.command()
def probe(
    experiment: ExperimentId,
    trials: Annotated[
        list[str] | None, typer.Argument(help="Named trials, such as normal and omission.")
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A probe's spec, for custom trials.")] = None,
    condition: Annotated[int | None, typer.Option(help="Required if there are several.")] = None,
    everyone: Everyone = False,
    learned: OnlyLearned = False,
    out: Annotated[Path | None, typer.Option(help="Default: results/probe-ID.")] = None,
    force: Force = False,
    models: ModelFiles = None,
) -> None:
    """Probe an experiment's networks, and write a figure and every signal as CSV."""
    request = parse(ProbeSpec, specs.read_file(file) if file else {}).model_dump()
    given = {
        "trials": trials,
        "condition": condition,
        "networks": chosen_networks(everyone, learned),
    }
    request |= {name: value for name, value in given.items() if value not in (None, [])}
    with open_lab(models, draws=True) as lab:
        result = lab.experiment(experiment).probe(**request)
    from lstmtd.results import Results

    folder = out or Path("results") / f"probe-{result.id or experiment}"
    source = f"{experiment} --condition {result.condition}"
    with Outputs(folder, "probe", source, force=force, inputs=[file]).writing() as scratch:
        Results({"probe": result.plot}, {"probe": result.to_csv_table}).write(scratch)
    print(f"Probed {result.population}. Wrote {folder / 'probe.png'} and probe.csv")


@app.command()
def trials(
    experiment: ExperimentId,
    condition: Annotated[int | None, typer.Option(min=0, help="Default: all.")] = None,
    out: Annotated[Path | None, typer.Option(help="Default: results/trials-ID.")] = None,
    force: Force = False,
) -> None:
    """Write an experiment's training trial by trial, as a table and a heat map."""
    with open_lab(draws=True) as lab:
        from lstmtd.results import Results

        run = lab.experiment(experiment)
        figure, table = run.plot_trials(condition), run.trials(condition)
    folder = out or Path("results") / f"trials-{experiment}"
    source = f"{experiment} --condition {'all' if condition is None else condition}"
    with Outputs(folder, "trials", source, force=force).writing() as scratch:
        results = Results()
        results.add("trials", table, figure)
        results.write(scratch)
    print(f"Wrote {folder / 'trials.png'} and trials.csv, with {len(table):,} rows")
    if not table["complete"].all():
        print(f"These are only the first {table['trial'].max():,} trials; see record.each_trial.")


@app.command()
def cancel(experiment: ExperimentId) -> None:
    """Stop training, and keep what is done."""
    with open_lab() as lab:
        print(experiment, lab.experiment(experiment).cancel().status)


@app.command()
def resume(experiment: ExperimentId, models: ModelFiles = None) -> None:
    """Go on from the checkpoints of a cancelled or failed experiment."""
    with open_lab(models) as lab:
        print(experiment, lab.experiment(experiment).resume().status)


@app.command()
def delete(experiment: ExperimentId) -> None:
    """Delete an experiment, with its networks and your own probes and predictions of it."""
    with open_lab() as lab:
        lab.experiment(experiment).delete()
    print(experiment, "deleted")


def _server_is_running() -> bool:
    if os.environ.get("LSTMTD_URL"):
        return True
    from lstmtd import launcher

    return launcher.is_serving()
