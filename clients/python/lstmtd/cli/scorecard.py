"""The scorecard's command."""

from pathlib import Path
from typing import Annotated

import typer

from lstmtd.cli.session import Force, ModelFiles, cancelled_by_ctrl_c, open_lab, print_table
from lstmtd.outputs import Outputs

app = typer.Typer()
_MARKS = {"pass": "pass", "fail": "fail", "not applicable": "n/a"}


@app.command()
def scorecard(
    model: Annotated[
        list[str] | None, typer.Option(help="A kind; repeatable. Default: all.", metavar="KIND")
    ] = None,
    finding: Annotated[
        list[str] | None,
        typer.Option(help="A number, or a Python file of your own; repeatable. Default: all 20."),
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder to write.")] = Path("results/scorecard"),
    networks: Annotated[
        int, typer.Option(max=1000, help="For each model and design; 8 or more.")
    ] = 16,
    seed: Annotated[int, typer.Option(min=0, help="Of every random draw.")] = 0,
    force: Force = False,
    models: ModelFiles = None,
) -> None:
    """Score models against findings on dopamine, and write scorecard.html and scorecard.json.

    If interrupted, the same command goes on from where it was.
    """
    from lstmtd.scorecard import load, score
    from lstmtd.scorecard.report import write_report

    findings = load(finding or ())
    # A smaller or another table must not pass for the same, and replace it.
    options = [f"--model {name}" for name in sorted(set(model or ()))]
    options += sorted(f"--finding {item.key}" for item in findings if finding)
    options += [f"--networks {networks}", f"--seed {seed}"]
    outputs = Outputs(out, "scorecard", " ".join(options), force=force)
    outputs.check("scorecard.html", "scorecard.json")
    with open_lab(models) as lab, cancelled_by_ctrl_c(lab):
        card = score(lab, model or (), findings, networks=networks, seed=seed)
    with outputs.writing() as scratch:
        path = out / write_report(card, scratch).name

    rows = {
        item.key: {"finding": f"{item.key}. {item.title}{' (contested)' * item.contested}"}
        | {
            name: _MARKS[own[item.key]] + "*" * card.cells[name, item.key].only_unlearned
            for name, own in card.verdicts.items()
        }
        for item in findings
    }
    totals = {name: "{} of {}".format(*card.total(name)) for name in card.verdicts}
    print_table(
        [
            *(rows[item.key] for item in findings if not item.contested),
            {"finding": "Settled findings passed"} | totals,
            *(rows[item.key] for item in findings if item.contested),
        ],
        most=len(findings) + 1,
    )
    if any(cell.only_unlearned for cell in card.cells.values()):
        print("* Its dopamine met the rule, but under half of its networks learned.")
    print(f"Wrote {path} and scorecard.json")
