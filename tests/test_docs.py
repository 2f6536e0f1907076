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


@pytest.mark.parametrize(
    "name",
    [
        "quickstart",
        "client",
        "recordings",
        "own-model",
        "results",
        pytest.param("comparing", marks=pytest.mark.system),
    ],
)
def test_the_examples_run(rig, name):
    page = ROOT / f"docs/{name}.md"
    shutil.copytree(ROOT / "examples", rig.folder / "examples")
    rig.serve()
    path = f"{Path(sys.executable).parent}:{rig.env()['PATH']}"
    options = {"cwd": rig.folder, "env": rig.env(PATH=path, MPLBACKEND="agg")}
    program = "\n".join(code_blocks(page, "python"))
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, **options)
    if name == "quickstart":
        assert printed.split() == "".join(code_blocks(page, "text")).split()
    if name == "own-model":
        examples = sorted(ROOT.glob("examples/models/*.py"))
        assert code_blocks(page, "py") == [path.read_text() for path in examples]
    if name == "recordings":
        subprocess.run(["bash", "-ec", "\n".join(code_blocks(page, "sh"))], check=True, **options)
        assert (rig.folder / "results/events/trials.csv").read_text().count("\n") == 41
    if name == "comparing":
        script = ["bash", "-ec", "\n".join(code_blocks(page, "sh"))]
        assert code_blocks(page, "text")[1] in subprocess.check_output(script, text=True, **options)


def test_the_scorecards_example_is_the_file():
    example = (ROOT / "examples/findings/aversive_cue.py").read_text()
    assert code_blocks(ROOT / "docs/scorecard.md", "py") == [example]


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http)([^)]+)", page.read_text()):
            name, _, anchor = target.partition("#")
            path = page.parent / (name or page.name)
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
                assert anchor in anchors, (page.name, target)


def test_no_table_has_an_empty_cell():
    for page in PAGES:
        assert not re.findall(r".*(?<!\\)\| +\|.*", page.read_text()), page.name


def test_every_field_setting_and_route_is_documented(plain_server):
    text = "".join(page.read_text() for page in PAGES)
    models = [
        experiment.Chain,
        experiment.Training,
        experiment.Record,
        experiment.Search,
        task.Task,
        task.TrialType,
        task.Span,
        task.Reward,
    ]
    models += [kind.Parameters for kind in registry.BUILT_IN]
    names = [f"{name}`" for model in models for name in model.model_fields]
    names += [f"LSTMTD_{name.upper()}" for name in Settings.model_fields]
    paths = plain_server.http.get(f"{plain_server.url}/openapi.json").json()["paths"]
    names += [path.removeprefix("/v1").replace("/experiments/{id}/", "…/") for path in paths]
    assert [name for name in names if name not in text] == []
