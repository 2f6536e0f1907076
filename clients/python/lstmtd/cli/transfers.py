"""Commands that take results out, bring them in, and check them."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from lstmtd.cli.session import ExperimentId, Force, ModelFiles, open_lab
from lstmtd.outputs import one_file

app = typer.Typer()
BundleFile = Annotated[Path, typer.Argument(help="A .zip file.", metavar="BUNDLE")]


@app.command()
def export(experiment: ExperimentId, bundle: BundleFile, force: Force = False) -> None:
    """Save a whole experiment as one file, which another server can import."""
    with one_file(bundle, "export", experiment, force=force) as path, open_lab() as lab:
        lab.experiment(experiment).save_bundle(path)
    print(f"Wrote {bundle}")


@app.command("import")
def import_bundle(bundle: BundleFile) -> None:
    """Import a bundle as a new experiment, and print its id."""
    with open_lab() as lab:
        print(lab.import_bundle(bundle).id)


@app.command()
def verify(bundle: BundleFile, models: ModelFiles = None) -> None:
    """Train a bundle's experiment again, and compare every bit.

    Exits with 0 if they agree, 1 if they differ, and 3 if another engine version made the bundle.
    """
    from lstmtd_results.bundles import open_bundle

    with bundle.open("rb") as file, open_bundle(file) as opened:
        engine, claimed = opened.manifest.provenance.engine_version, opened.digests()
    with open_lab(models) as lab, tempfile.TemporaryDirectory() as folder:
        run = lab.import_bundle(bundle, rerun=True)
        try:
            if run.info.engine_version != engine:
                print(
                    f"Cannot compare: engine {engine} made this bundle, and this is engine "
                    f"{run.info.engine_version}, whose bits differ by design."
                )
                raise typer.Exit(3)
            run.wait().save_bundle(again := Path(folder) / "again.zip")
        finally:
            run.delete()
        with again.open("rb") as file, open_bundle(file) as opened:
            actual = opened.digests()
    if differing := sorted({name for name, _ in claimed.items() ^ actual.items()}):
        print(f"Mismatch in {len(differing)} of {len(actual)} arrays, such as {differing[0]!a}.")
        raise typer.Exit(1)
    print(f"Verified: all {len(actual)} arrays have the same bits.")


@app.command()
def download(
    result: Annotated[str, typer.Argument(help="Such as experiments/ID/curves or probes/ID.")],
    file: Annotated[Path, typer.Argument(help="Ending in .csv, .nc, .nwb, .json, .svg or .png.")],
    species: Annotated[str | None, typer.Option(help='For NWB, as "Mus musculus".')] = None,
    force: Force = False,
) -> None:
    """Save one result as a file or a figure."""
    with one_file(file, "download", result, force=force) as path, open_lab() as lab:
        lab.download(result, path, species=species)
    print(f"Wrote {file}")


@app.command()
def methods(experiment: ExperimentId) -> None:
    """Print a paragraph for a paper's methods, with its references."""
    with open_lab() as lab:
        print(lab.experiment(experiment).methods())
