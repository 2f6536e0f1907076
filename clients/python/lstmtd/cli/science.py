"""Commands that go from a question to its figures."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import lstmtd
from lstmtd import specs
from lstmtd.cli.session import (
    Force,
    ModelFiles,
    SpecFile,
    cancelled_by_ctrl_c,
    open_lab,
    print_outcome,
    print_table,
)
from lstmtd.outputs import Outputs, one_file
from lstmtd_model.specs.experiment import Parent
from lstmtd_model.validation import InputError

app = typer.Typer()


@app.command()
def run(
    spec: SpecFile,
    out: Annotated[
        Path | None, typer.Option(help="The folder for results. Default: results/NAME.")
    ] = None,
    force: Force = False,
    models: ModelFiles = None,
) -> None:
    """Train a spec's networks, and write figures and tables.

    Ctrl-C cancels. The same command then goes on from there, or reuses what has finished.
    """
    loaded, folder = specs.load(spec), out or Path("results") / spec.stem
    outputs = Outputs(folder, "run", spec, force=force)
    outputs.check("summary.csv", "networks.csv", "experiments.json")
    with open_lab(models, trains=True, draws=True) as lab, cancelled_by_ctrl_c(lab):
        if not loaded.chain.start_from:  # a mistake in the probe should not wait for training
            from lstmtd_model.measures.probe_trials import resolve_trials

            resolve_trials(loaded.probe, specs.tasks(loaded.chain)[-1][0][1])
        for warning in lab.estimate(loaded.chain).warnings:
            print(f"warning: {warning}", file=sys.stderr)
        chain = lab.submit_chain(loaded.chain, reuse=True)
        # Training has started by now, so this import costs no time.
        from lstmtd.results import fetch_results

        for item in (item for phase in chain for item in phase):
            trained = " was trained before" if item.status == "succeeded" else ""
            source = item.spec.start_from
            after = (
                f", after condition {source.condition} of {source.experiment},"
                if isinstance(source, Parent)
                else ""
            )
            print(f"Experiment {item.id}{after}{trained}".rstrip(","), flush=True)
            print_outcome(item.wait())
        results = fetch_results(chain, loaded.probe)
    with outputs.writing() as scratch:
        figures = [folder / path.name for path in results.write(scratch)]
    print(f"Wrote {''.join(f'{path}, ' for path in figures)}with the data as CSV in {folder}")


@app.command()
def reproduce(
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("results/paper"),
    full: Annotated[bool, typer.Option("--full", help="Run claim 7's whole grid.")] = False,
    claim: Annotated[
        list[int] | None, typer.Option(min=1, max=8, help="Only this claim; may be repeated.")
    ] = None,
    force: Force = False,
) -> None:
    """Test each claim of the 2014 paper, and write report.html and results.json.

    If interrupted, the same command goes on from where it was.
    """
    from lstmtd.paper import RECIPES, Study
    from lstmtd.paper.report import write_report

    numbers = sorted(set(claim or RECIPES))
    # A report of fewer claims, or of less of the grid, must not pass for the same and replace it.
    options = [f"--claim {number}" for number in numbers if claim] + ["--full"] * full
    outputs = Outputs(out, "reproduce", " ".join(options), force=force)
    outputs.check("report.html", "results.json")
    with open_lab(trains=True) as lab:
        study = Study(lab, full=full)
        with cancelled_by_ctrl_c(lab):
            findings = [RECIPES[number](study) for number in numbers]
    with outputs.writing() as scratch:
        path = out / write_report(findings, study, scratch).name
    print_table(
        [
            {"claim": f.number, "verdict": f.verdict, "checks passed": f.score, "about": f.title}
            for f in findings
        ]
    )
    print(f"Wrote {path} and results.json")


@app.command()
def estimate(spec: SpecFile, models: ModelFiles = None) -> None:
    """Show a spec with its defaults filled in, its cost, and any warnings."""
    chain = specs.load(spec).chain
    with open_lab(models) as lab:
        print(lab.estimate(chain).model_dump_json(indent=2, exclude_none=True))


@app.command()
def timeline(
    spec: SpecFile,
    out: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")] = Path("timeline.png"),
    force: Force = False,
) -> None:
    """Draw a spec's trials, without running anything."""
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("--out", "must end in .png, .svg or .pdf")
    figure = lstmtd.timeline(spec)
    with one_file(out, "timeline", spec, force=force) as path:
        figure.savefig(path, dpi=150)
    print(f"Wrote {out}")
