import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from lstmtd_model.kinds import registry
from lstmtd_model.specs import experiment, task
from lstmtd_service.settings import Settings
from rigs import ROOT, code_blocks

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("name", ["quickstart", "client", "recordings"])
def test_the_examples_run(rig, name):
    page = ROOT / f"docs/{name}.md"
    shutil.copytree(ROOT / "examples", rig.folder / "examples")
    rig.serve()
    path = f"{Path(sys.executable).parent}:{rig.env()['PATH']}"
    options = {"cwd": rig.folder, "env": rig.env(PATH=path, MPLBACKEND="agg"), "check": True}
    subprocess.run([sys.executable, "-c", "\n".join(code_blocks(page, "python"))], **options)
    if name == "recordings":
        subprocess.run(["bash", "-ec", "\n".join(code_blocks(page, "sh"))], **options)
        assert (rig.folder / "results/events/trials.csv").read_text().count("\n") == 41
        assert (rig.folder / "results/compared/fits.csv").read_text().count("\n") == 4


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)


def test_every_field_setting_and_route_is_documented(plain_server):
    text = "".join(page.read_text() for page in PAGES)
    models = [
        experiment.Chain,
        experiment.Training,
        experiment.Record,
        experiment.Search,
        task.Task,
    ]
    models += [kind.Parameters for kind in registry.BUILT_IN]
    names = [f"{name}`" for model in models for name in model.model_fields]
    names += [f"LSTMTD_{name.upper()}" for name in Settings.model_fields]
    paths = plain_server.http.get(f"{plain_server.url}/openapi.json").json()["paths"]
    names += [path.removeprefix("/v1").replace("/experiments/{id}/", "…/") for path in paths]
    assert [name for name in names if name not in text] == []
