"""What can be shown without a card: the PTX, and the same source on numba's simulator."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from lstmtd_model.kernel.rounds import Networks, Round
from lstmtd_model.kernel.tallies import TrainingTally, TrialTally
from lstmtd_model.tasks.schedule import Purpose, Schedule
from model_rigs import condition
from rigs import fingerprint, train

pytestmark = pytest.mark.system


STAND_IN = (Path(__file__).parent / "gpu_stand_in.py").read_text()
QUICK = {
    "task": {"paradigm": "delay", "iti_s": [0.5, 1]},
    "model": {"memory_blocks": 1},
    "networks": 40,
    "training": {"blocks": 3, "block_s": 10},
    "record": {"networks": 2},
}


@pytest.mark.parametrize(
    ("size", "precision", "learn"),
    [(1, "float64", True), (2, "float32", True), (1, "float32", False)],
)
def test_the_kernel_compiles_to_ptx_without_fusion_or_approximation(
    size, precision, learn, monkeypatch
):
    from numba import cuda, typeof

    from lstmtd_model.kernel import gpu

    card = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)
    made = condition("delay", precision=precision, model={"memory_blocks": size})

    def array(axes, dtype=precision):
        return np.zeros([2] * axes, dtype)

    one = array(1, int)
    tables = Schedule([made.design]).stimuli(one, one, one, Purpose.TEST, 1).tables
    networks = Networks(array(2), array(2), array(2, int))
    kept = Round(array(3, "f4" if learn else precision), array(3))
    buffers = array(2), array(3, float), array(3, "u1"), array(3), array(2, "i4")
    arguments = 0, one, networks, kept, *buffers, array(2, int), 0, tables
    kernel = gpu.kernel(made.program(learn=learn, tally=TrainingTally if learn else TrialTally))
    ptx, _ = cuda.compile_ptx(kernel.py_func, tuple(map(typeof, arguments)), cc=(9, 0))
    assert len(re.findall(rf"div\.rn\.f{precision[-2:]}", ptx)) >= 5 * size + 1
    assert not re.findall(r"\bfma\.|\bmad\.\w*\.?f|\.approx|\.ftz|div\.full", ptx)


def test_each_program_has_its_own_cache_file_in_every_process():
    code = """
from lstmtd_model.kernel import gpu, tallies
from model_rigs import condition
for size in 1, 2:
    made = condition("delay", model={"memory_blocks": size})
    kernel = gpu.kernel(made.program(learn=True, tally=tallies.TrainingTally))
    print(kernel._cache._impl.filename_base)
"""
    command, folder = [sys.executable, "-c", code], Path(__file__).parents[1]
    first, second = (subprocess.check_output(command, cwd=folder).split() for _ in range(2))
    assert first == second
    assert len(set(first)) == 2


def serve(rig, fault=""):
    settings = {"gpu": 1, "gpu_min_networks": 40, "workers": 1, "NUMBA_ENABLE_CUDASIM": 1}
    return rig.serve(unit_attempts=1, **settings, **rig.patched(STAND_IN + fault))


def units_on_card(server, plain_lab, spec):
    """It must give the bits of a server without one."""

    def count():
        return float(
            re.search(r"^lstmtd_gpu_units_total (.*)", server.http.get("metrics").text, re.M)[1]
        )

    before = count()
    ours, theirs = (fingerprint(lab, train(lab, spec)) for lab in (server.lab, plain_lab))
    assert ours == theirs
    return count() - before


def test_only_many_small_networks_go_to_the_card(rig, plain_lab):
    (server := serve(rig)).says("a GPU worker is ready")
    by_trials = {"training": {"trials": 7, "block_s": 6}}
    by_trials["task"] = QUICK["task"] | {"background_rewards_per_s": 0.5}
    for change in {}, by_trials:
        assert units_on_card(server, plain_lab, QUICK | change)
    for change in {"networks": 39}, {"model": {"memory_blocks": 5}}, {"model": {"kind": "belief"}}:
        assert not units_on_card(server, plain_lab, QUICK | change)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("lambda a, b: a * b * 1.000001", "differed from the CPU"), ("None", "TypeError")],
)
def test_a_card_that_fails_its_trial_gets_no_work(rig, plain_lab, fault, cause):
    (server := serve(rig, f"libdevice.fmul_rn = {fault}")).says(f"no GPU can be used.*{cause}")
    assert not units_on_card(server, plain_lab, QUICK)


def test_a_unit_that_fails_on_the_card_goes_to_a_cpu(rig, plain_lab):
    (server := serve(rig, "libdevice.dmul_rn = None")).says("a GPU worker is ready")
    assert not units_on_card(server, plain_lab, QUICK | {"precision": "float64"})
    server.says("(?s)CPUs take over.*a GPU worker is ready")
    assert units_on_card(server, plain_lab, QUICK)


def test_without_a_card_the_cpu_trains_everything(rig):
    server = rig.serve(gpu=1, gpu_min_networks=1, CUDA_VISIBLE_DEVICES="")
    server.says("no GPU")
    assert train(server.lab, {"task": {"paradigm": "delay"}}).info.conditions[0].learned
