import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from rigs import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


BY_GIT = pytest.param("git", marks=pytest.mark.system)  # each is one more long install


def snapshot(folder):
    """A repository of the files that git would track, as they are now."""
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=0"
    for command in ["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]:
        run("git", *command, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", BY_GIT])
def test_an_installed_copy_runs_the_main_job_outside_the_checkout(tmp_path, source):
    uv, python = (sys.executable, "-m", "uv"), tmp_path / "venv/bin/python"
    checkout = snapshot(tmp_path / "checkout")
    run(*uv, "venv", "--seed", "--python", sys.executable, tmp_path / "venv")
    if source == "wheel":
        run(*uv, "build", "--wheel", "--out-dir", tmp_path, checkout)
        run(*uv, "pip", "install", "--python", python, *tmp_path.glob("*.whl"))
    else:  # uv brings the dependencies, which it has cached, and pip the project
        run(*uv, "pip", "install", "--python", python, "-r", checkout / "pyproject.toml")
        run(python, "-m", "pip", "install", f"git+{checkout.as_uri()}")
    spec = shutil.copy(checkout / "examples/experiment1.toml", tmp_path)
    shutil.rmtree(checkout)
    environment = os.environ | {"LSTMTD_DATA_DIR": str(tmp_path / "data")}
    printed = run(python.parent / "lstmtd", "run", spec, cwd=tmp_path, env=environment)
    assert "extended" in printed
    assert (tmp_path / "results/experiment1/probes.png").exists()


CLIENT_PROGRAM = """
import importlib.util, lstmtd, pandas, xarray
from lstmtd import analyses

for name in "llvmlite", "numba", "fastapi", "sqlalchemy", "lstmtd_service":
    assert not importlib.util.find_spec(name), name
run = lstmtd.connect().submit("examples/experiment1.toml").wait()
probe = run.probe("normal", condition=0)
assert isinstance(probe.to_xarray(), xarray.Dataset)
for table in run.summary(), run.curves(), probe.to_dataframe(), analyses.dopamine_responses(probe):
    assert isinstance(table, pandas.DataFrame) and len(table)
"""


@pytest.mark.parametrize("source", ["clone", BY_GIT])
def test_the_client_alone_uses_a_server(tmp_path, plain_server, source):
    uv, python = (sys.executable, "-m", "uv"), tmp_path / "venv/bin/python"
    checkout = snapshot(tmp_path / "checkout")
    run(*uv, "venv", "--seed", "--python", sys.executable, tmp_path / "venv")
    if source == "clone":
        run(*uv, "pip", "install", "--python", python, checkout / "clients/python")
    else:
        requirements = checkout / "clients/python/pyproject.toml"
        run(*uv, "pip", "install", "--python", python, "-r", requirements)
        run(python, "-m", "pip", "install", f"git+{checkout.as_uri()}#subdirectory=clients/python")
    shutil.move(checkout / "examples", tmp_path)
    shutil.rmtree(checkout)
    options = {"cwd": tmp_path, "env": plain_server.rig.env(url=plain_server.url)}
    if source == "git":
        run(python, "-c", CLIENT_PROGRAM, **options)
        return
    command = python.parent / "lstmtd"
    run(command, "scorecard", "--model", "presence", "--finding", "1", **options)
    assert (tmp_path / "results/scorecard/scorecard.html").exists()
    refused = subprocess.run([command, "serve"], capture_output=True, text=True, **options)
    assert "needs the full install" in refused.stderr


def test_both_installs_bound_their_libraries_alike():
    whole, client = (
        set(
            tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"]["dependencies"]
        )
        for folder in (".", "clients/python")
    )
    assert client < whole
