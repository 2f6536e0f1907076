"""Programs that follow the manual of a release keep working."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import lstmtd
from lstmtd import analyses
from rigs import ROOT, code_blocks

MANUAL = ROOT / "tests/released/0.1.0/manual.md"
NAMES = {
    lstmtd: "local connect overlay timeline Error ApiError InvalidInput NotAllowed NotFound "
    "Conflict Unreachable ExperimentFailed Spec",
    lstmtd.Lab: "submit submit_chain estimate experiments experiment network probe_network "
    "stored_probe inspect upload_recording recording upload_weights import_bundle download share "
    "revoke",
    lstmtd.Run: "wait refresh cancel resume delete status spec summary networks curves traces "
    "ranking capacities condition probe plot plot_curves plot_heat_map plot_capacity methods "
    "save_bundle",
    analyses: "ramps leading_cells expected_time keeps_time offset_locking second_reward "
    "dopamine_responses dopamine_matrix",
}


def test_its_programs_run(rig):
    shutil.copytree(ROOT / "examples", rig.folder / "examples")
    lab = rig.serve().lab
    path = os.pathsep.join([str(Path(sys.executable).parent), rig.env()["PATH"]])
    options = {"cwd": rig.folder, "env": rig.env(PATH=path, MPLBACKEND="agg"), "check": True}
    subprocess.run([sys.executable, "-c", "\n".join(code_blocks(MANUAL, "python"))], **options)
    subprocess.run(["bash", "-ec", "\n".join(code_blocks(MANUAL, "sh"))], **options)
    fits = (rig.folder / "results/compared/fits.csv").read_text()
    assert fits.count("\n") == 6  # a header, its three models and the two nulls
    for language in "toml", "yaml":
        for text in code_blocks(MANUAL, language):
            (rig.folder / f"spec.{language}").write_text(text)
            assert lab.estimate(rig.folder / f"spec.{language}").network_steps


def test_its_names_are_there():
    missing = [
        name for home, names in NAMES.items() for name in names.split() if not hasattr(home, name)
    ]
    assert missing == []
