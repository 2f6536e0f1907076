import os
import shutil
import subprocess
import sys

import pytest

from rigs import ROOT


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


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


@pytest.mark.parametrize("source", ["wheel", "git"])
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
