"""Commands that go from a question to its figures."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import lstmtd
from lstmtd import specs
from lstmtd.cli.session import (
    SpecFile,
    cancelled_by_ctrl_c,
    open_lab,
    print_outcome,
    print_table,
)
from lstmtd_model.spec import Parent
from lstmtd_model.validation import InputError

app = typer.Typer()


@app.command()
def run(
    spec: SpecFile,
    out: Annotated[
        Path | None, typer.Option(help="The folder for results. Default: results/NAME.")
    ] = None,
) -> None:
    """Train a spec's networks, and write figures and tables.

    Ctrl-C cancels. The same command then goes on from there, and never trains the same spec twice.
    """
    loaded, folder = specs.load(spec), out or Path("results") / spec.stem
    if not loaded.phases[0].start_from:  # a mistake in a late phase should not wait for training
        from lstmtd_model.probes import Probe

        Probe.of(loaded.probe, specs.first_conditions(loaded)[-1])
    runs: list[lstmtd.Run] = []
    with open_lab() as lab, cancelled_by_ctrl_c(runs):
        for warning in lab.estimate(loaded.phases[0]).warnings:
            print(f"warning: {warning}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        chain = lab.submit_chain(spec, reuse=True)
        runs += [item for phase in chain for item in phase]
        # The workers have started by now, so this import costs no time.
        from lstmtd.results import write_results

        for item in runs:
            trained = " was trained before" if item.status == "succeeded" else ""
            source = item.spec.start_from
            after = (
                f", after condition {source.condition} of {source.experiment},"
                if isinstance(source, Parent)
                else ""
            )
            print(f"Experiment {item.id}{after}{trained}".rstrip(","))
            print_outcome(item.wait())
        figures = write_results(chain, loaded.probe, folder)
    print(f"Wrote {''.join(f'{path}, ' for path in figures)}with the data as CSV in {folder}")


@app.command()
def reproduce(
    out: Annotated[Path, typer.Option(help="The folder for the report.")] = Path("results/paper"),
    full: Annotated[bool, typer.Option("--full", help="Run claim 7's whole grid.")] = False,
    claim: Annotated[
        list[int] | None, typer.Option(min=1, max=8, help="Only this claim; may be repeated.")
    ] = None,
) -> None:
    """Test each claim of the 2014 paper, and write report.html and results.json.

    If interrupted, the same command goes on from where it was.
    """
    from lstmtd.paper import RECIPES, Study
    from lstmtd.paper.report import write_report

    out.mkdir(parents=True, exist_ok=True)
    with open_lab() as lab:
        study = Study(lab, full=full)
        with cancelled_by_ctrl_c(study.runs):
            findings = [RECIPES[number](study) for number in sorted(set(claim or RECIPES))]
    path = write_report(findings, study, out)
    print_table(
        [
            {"claim": f.number, "verdict": f.verdict, "checks passed": f.score, "about": f.title}
            for f in findings
        ]
    )
    print(f"Wrote {path} and results.json")


@app.command()
def estimate(spec: SpecFile) -> None:
    """Show a spec with its defaults filled in, its cost, and any warnings."""
    first, *later = specs.load(spec).phases
    with open_lab() as lab:
        print(lab.estimate(first).model_dump_json(indent=2, exclude_none=True))
    if later:
        print("This is the first phase of the chain alone.", file=sys.stderr)


@app.command()
def timeline(
    spec: SpecFile,
    out: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")] = Path("timeline.png"),
) -> None:
    """Draw a spec's trials, without running anything."""
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("--out", "must end in .png, .svg or .pdf")
    lstmtd.timeline(spec).savefig(out, dpi=150)
    print(f"Wrote {out}")
